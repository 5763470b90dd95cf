"""Admins see that tasks run and can abort them. What a task is about stays with its owner."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from approvals.access import is_admin
from approvals.base.admin import ListedFiltersOnly, ReadOnly
from approvals.base.money import money
from sandbox import actions as task_actions
from sandbox.models import Task

LISTED = ("user", "status", "host", "created_at", "ended_at", "tokens_used", "spent")


@admin.register(Task)
class TaskAdmin(ReadOnly, ListedFiltersOnly):
    list_display = ["short_id", *LISTED]
    fields = ["id", *LISTED, "seconds_worked", "connections", "refusals"]
    list_filter = ["status"]
    list_select_related = ["user"]
    search_fields = ["user__username", "=name"]
    ordering = ["-created_at"]
    actions = ["abort"]

    @admin.display(description=_("Task"))
    def short_id(self, task: Task) -> str:
        return str(task.pk)[:8]

    @admin.display(description=_("Cost"), ordering="cost")
    def spent(self, task: Task) -> str:
        return money(task.cost)

    @admin.action(description=_("Abort the selected tasks"), permissions=["view"])
    def abort(self, request: HttpRequest, tasks: QuerySet[Task]) -> None:
        count = sum(task_actions.abort(task, request.user) for task in tasks)
        self.message_user(
            request, ngettext("Aborted %(count)d task.", "Aborted %(count)d tasks.", count) % {"count": count}
        )

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_admin(request.user)

"""Coding tasks, in the list of what is outstanding."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from approvals.base.errors import Conflict
from approvals.card import wording
from approvals.outstanding import Description, Source
from approvals.waiting import Wait
from sandbox import actions
from sandbox.models import Task


def _describe(task: Task) -> Description:
    return Description(_("Coding task"), task.title, _wait(task), task.get_absolute_url(), withdrawable=not task.ending)


def _wait(task: Task) -> Wait:
    if task.ending:
        return Wait("nothing", _("It is ending."))
    if not task.host:
        return Wait("turn", _("Waiting for a free sandbox."))
    for decision in task.open_decisions():
        if decision.approval and decision.approval.is_open:
            return wording.wait_of(decision.approval)
    return Wait("nothing", _("It is running. Withdrawing stops it, and keeps what it has made so far."))


def _withdraw(user: Any, id: UUID) -> None:
    if not actions.abort(get_object_or_404(Task, pk=id, user=user), user):
        raise Conflict(actions.ENDED, code="already_settled")


SOURCE = Source("tasks", lambda user: Task.objects.unfinished().filter(user=user), _describe, _withdraw)

from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from approvals import access
from approvals.audit import actions as audit
from approvals.audit import export
from approvals.audit.admin_pages import CustomPages
from approvals.base.admin import ListedFiltersOnly, RefusesStaleForms
from approvals.base.money import money
from assistant.chat.models import Usage
from assistant.identity.models import User
from assistant.spending import actions, budgets
from assistant.spending.models import Budget
from assistant.spending.report import Report

ROWS = 100


@admin.register(Budget)
class BudgetAdmin(ListedFiltersOnly, RefusesStaleForms):
    list_display = ["whose", "monthly"]
    list_select_related = ["user", "group"]
    ordering = ["scope", "group__name", "user__username"]
    fields = ["scope", "user", "group", "amount"]
    change_list_template = "spending/budgets.html"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.is_admin(request.user)

    has_module_permission = has_add_permission = has_change_permission = has_delete_permission = has_view_permission

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change, **options)
        for name, order in (("user", "username"), ("group", "name")):
            field = form.base_fields[name]
            field.queryset = field.queryset.order_by(order)
            field.widget.can_add_related = field.widget.can_change_related = field.widget.can_view_related = False
        form.base_fields["user"].label_from_instance = lambda user: f"{user.username} ({user})"
        return form

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        standings = budgets.of_everyone()
        shown = [each for place, each in enumerate(standings) if place < 20 or each.low or each.budget.is_shared]
        return super().changelist_view(request, {"standings": shown, "unpriced": actions.unpriced_warning()})

    def save_model(self, request: HttpRequest, obj: Budget, form: Any, change: bool) -> None:
        actions.save_budget(obj, cast(User, request.user))

    def delete_model(self, request: HttpRequest, obj: Budget) -> None:
        actions.remove_budget(obj, cast(User, request.user))

    @audit.atomic()
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Budget]) -> None:
        for budget in queryset:
            self.delete_model(request, budget)

    @admin.display(description=_("applies to"))
    def whose(self, budget: Budget) -> str:
        return str(budget)

    @admin.display(description=_("amount for a month"), ordering="amount")
    def monthly(self, budget: Budget) -> str:
        return money(budget.amount)


@admin.register(Usage)
class UsageAdmin(CustomPages):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.is_admin(request.user)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.table, "changelist"), self.route("export.<str:format>", self.export, "export")]

    def table(self, request: HttpRequest) -> HttpResponse:
        form, found = _report(request), {}
        if form.is_valid():
            by, rows = form.cleaned_data["by"], form.rows()
            shown = [row | {"label": row.get("name") or row[by]} for row in rows[:ROWS]]
            found = {"by": by, "rows": shown, "more": len(rows) - len(shown), "total": form.total()}
        return self.show(request, "spending/usage.html", title=_("Usage"), form=form, **found)

    def export(self, request: HttpRequest, format: str) -> HttpResponseBase:
        if format not in export.CONTENT_TYPES:
            raise Http404
        if not (form := _report(request)).is_valid():
            return self.table(request)
        return export.download(
            request, f"usage-by-{form.cleaned_data['by']}", form.export(format, request.user), format
        )


def _report(request: HttpRequest) -> Report:
    return Report({"by": "person", "since": budgets.month().isoformat()} | request.GET.dict())

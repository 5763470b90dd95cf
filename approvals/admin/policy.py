"""Rules and switches. Only admins change them, and every change goes through an audited action."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.timesince import timesince
from django.utils.translation import gettext_lazy as _

from approvals import access, actions, owners, quorum, rules
from approvals.audit import actions as audit
from approvals.audit.admin_pages import CustomPages
from approvals.base.admin import RefusesStaleForms
from approvals.models import Decider, Rule, Switches

SWITCHES = {"stopped": actions.set_stopped, "self_approval": actions.set_self_approval}


@admin.register(Rule)
class RuleAdmin(RefusesStaleForms):
    list_display = ["pattern", "mark", "who", "expiry", "fault"]
    list_select_related = ["group"]
    change_list_template = "approvals/admin/rules.html"

    def has_module_permission(self, request: HttpRequest) -> bool:
        return access.oversees(request.user)

    def has_view_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return access.oversees(request.user)

    def has_change_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return access.is_admin(request.user)

    has_add_permission = has_delete_permission = has_change_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        guarded = [action for action in owners.declared_actions() if action.guarded]
        return super().changelist_view(request, {"guarded": guarded})

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        hint = _("An action’s name, in which * stands for anything (github_*); or kind: and a kind of action.")
        return super().get_form(request, obj, change, help_texts={"pattern": hint}, **options)

    def save_model(self, request: HttpRequest, obj: Rule, form: Any, change: bool) -> None:
        actions.save_rule(obj, request.user)
        if warning := rules.warning(obj):
            messages.warning(request, warning)

    def delete_model(self, request: HttpRequest, obj: Rule) -> None:
        actions.remove_rule(obj, request.user)

    @audit.atomic()
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Rule]) -> None:
        for rule in queryset:
            actions.remove_rule(rule, request.user)

    @admin.display(description=_("who decides"))
    def who(self, rule: Rule) -> str:
        name = rule.group.name if rule.group else rule.get_decider_display()
        return _("%(who)s (%(count)d of them)") % {"who": name, "count": rule.quorum} if rule.quorum > 1 else name

    @admin.display(description=_("expires after"))
    def expiry(self, rule: Rule) -> str | None:
        if rule.decider == Decider.DENY:
            return None
        if rule.expires_seconds % 60:
            return _("%(count)d s") % {"count": rule.expires_seconds}
        start = datetime(2001, 1, 1, tzinfo=UTC)
        return timesince(start, start + timedelta(seconds=rule.expires_seconds))

    @admin.display(description=_("warning"))
    def fault(self, rule: Rule) -> str | None:
        return rules.warning(rule) or None


@admin.register(Switches)
class SwitchesAdmin(CustomPages):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.is_admin(request.user)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.switches, "changelist", methods=("GET", "HEAD", "POST"))]

    def switches(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            context = {"switches": Switches.current(), "admins": quorum.admins().count()}
            return self.show(request, "approvals/admin/switches.html", title=_("Switches"), **context)
        switch, state = request.POST.get("switch", ""), request.POST.get("state")
        if switch not in SWITCHES or state not in ("on", "off"):
            raise BadRequest("There is no such switch or state.")
        SWITCHES[switch](state == "on", request.user)
        return redirect(request.path)

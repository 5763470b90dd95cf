"""Rules and switches. Only admins change them, and every change goes through an audited action."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.utils.timesince import timesince
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from approvals import access, actions, owners, quorum, rules, trial
from approvals.audit import actions as audit
from approvals.audit.admin_pages import CustomPages
from approvals.base.admin import RefusesStaleForms
from approvals.models import KIND, Decider, Rule, Switches

SWITCHES = {"stopped": actions.set_stopped, "self_approval": actions.set_self_approval}


def _nameable() -> dict[str, Any]:
    kinds = [pattern for pattern in owners.patterns() if pattern.startswith(KIND)]
    return {"guarded": [action for action in owners.declared_actions() if action.guarded], "kinds": kinds}


@admin.register(Rule)
class RuleAdmin(RefusesStaleForms):
    list_display = ["pattern", "name", "mark", "for_group", "who", "expiry", "fault"]
    list_select_related = ["group", "for_group"]
    change_list_template = "approvals/admin/rules.html"
    change_form_template = "approvals/admin/rule.html"

    def has_module_permission(self, request: HttpRequest) -> bool:
        return access.oversees(request.user)

    def has_view_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return access.oversees(request.user)

    def has_change_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return access.is_admin(request.user)

    has_add_permission = has_delete_permission = has_change_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, _nameable())

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **options: Any) -> HttpResponse:
        return super().render_change_form(request, {**context, **_nameable()}, *args, **options)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_safe(self.trial_view))
        return [path("trial/", view, name="approvals_rule_trial"), *super().get_urls()]

    def trial_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        stored = self.get_object(request, request.GET.get("rule", ""))
        form = self.get_form(request, stored)(request.GET, instance=stored)
        if form.is_valid():
            context = {"trial": trial.of(form.instance), "warning": rules.warning(form.instance)}
        else:
            context = {"lacking": " ".join([*form.errors.get("group", []), *form.errors.get("quorum", [])])}
        return render(request, "approvals/admin/trial.html", context)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        hint = _("An action’s name, in which * stands for anything (github_*); or kind: and a kind of action.")
        widgets = {"pattern": forms.TextInput({"list": "actions", "autocomplete": "off"})}
        return super().get_form(request, obj, change, help_texts={"pattern": hint}, widgets=widgets, **options)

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

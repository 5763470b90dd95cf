"""Standing permissions: which actions people may permit, and everyone's permissions."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals import access, actions, standing
from approvals.base.admin import ListedFiltersOnly, ReadOnly
from approvals.card import permission as wording
from approvals.models import StandingPermission, StandingRule


@admin.register(StandingRule)
class StandingRuleAdmin(ReadOnly):
    """A rule is not edited, as its age counts. Adding its pattern again replaces it."""

    list_display = ["pattern", "allowed", "longest_seconds", "most_uses", "fault"]
    actions = None

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.oversees(request.user)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.is_admin(request.user)

    has_delete_permission = has_add_permission

    def save_model(self, request: HttpRequest, obj: StandingRule, form: Any, change: bool) -> None:
        actions.save_standing_rule(obj, request.user)
        if warning := standing.warning(obj):
            messages.warning(request, warning)

    def delete_model(self, request: HttpRequest, obj: StandingRule) -> None:
        actions.remove_standing_rule(obj, request.user)

    @admin.display(description=_("warning"))
    def fault(self, rule: StandingRule) -> str | None:
        return standing.warning(rule) or None


@admin.register(StandingPermission)
class StandingPermissionAdmin(ReadOnly, ListedFiltersOnly):
    list_display = ["user", "action", "bounds", "terms", "created_at"]
    list_display_links = None
    list_filter = ["action"]
    list_select_related = ["user"]
    search_fields = ["user__username"]
    fields = ["user", "action", "bounds", "terms", "created_at"]
    actions = ["revoke"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.oversees(request.user)

    def has_revoke_permission(self, request: HttpRequest) -> bool:
        return access.is_admin(request.user)

    @admin.display(description=_("limit"))
    def bounds(self, permission: StandingPermission) -> str:
        return wording.limit(permission.title, permission.limit)

    @admin.display(description=_("state"))
    def terms(self, permission: StandingPermission) -> str:
        return wording.terms(permission)

    @admin.action(description=_("Revoke"), permissions=["revoke"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[StandingPermission]) -> None:
        for permission in queryset:
            actions.revoke_permission(permission, request.user)

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from approvals.audit.apps import AUDITORS
from approvals.base.admin import RefusesStaleForms
from approvals.base.errors import Problem
from assistant.identity import groups
from assistant.identity.admin.base import ForAdmins, PeopleField
from assistant.identity.models import GroupProfile, User

KEPT_BY = {"scim": _("The directory (SCIM)"), "claim": _("The groups claim, at each sign-in"), "hand": _("Admins")}


class GroupForm(forms.ModelForm):
    role = forms.ChoiceField(
        label=_("Grants the role"),
        choices=[("", _("No role")), *GroupProfile.Role.choices],
        required=False,
        help_text=_("Whoever can add members to this group, here or in Entra, can then give that role."),
    )
    object_id = forms.UUIDField(
        label=_("Entra object id"),
        required=False,
        help_text=_("Without SCIM: at each sign-in, people join or leave as the groups claim of their token says."),
    )
    members = PeopleField(
        User.objects.order_by("first_name", "last_name", "username"),
        label=_("Members by hand"),
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "people"}),
        help_text=_("The directory never removes these."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        group, profile = self.instance, groups.profile_of(self.instance)
        members = groups.members_by_hand(group) if group.pk else []
        self.initial.update(role=profile.role, object_id=profile.object_id, members=members)
        self.fields["role"].disabled = group.name == AUDITORS
        self.fields["object_id"].disabled = group.name == AUDITORS or bool(profile.scim_id)
        if profile.scim_id:
            self.fields["object_id"].help_text = ""
        field: Any = self.fields["members"]
        is_member = Q(pk__in=[member.pk for member in members])
        listed = field.queryset.filter(is_member | Q(is_active=True)).annotate(is_member=is_member)
        field.queryset = listed.order_by("-is_member", *field.queryset.query.order_by)

    def clean_name(self) -> str:
        try:
            return groups.free_name(self.cleaned_data["name"])
        except Problem as problem:
            raise forms.ValidationError(problem.detail) from None

    def clean_object_id(self) -> Any:
        try:
            groups.require_free_object_id(self.cleaned_data["object_id"], self.instance)
        except Problem as problem:
            raise forms.ValidationError(problem.detail) from None
        return self.cleaned_data["object_id"]


@admin.register(Group)
class GroupAdmin(ForAdmins, RefusesStaleForms):
    """Scripts and the audit log name groups, so one is never renamed or deleted here."""

    form = GroupForm
    list_display = ["name", "size", "grants", "kept_by"]
    search_fields = ["name"]
    ordering = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return super().get_queryset(request).select_related("profile")

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Group], search_term: str) -> Any:
        """Counted only for the list: a row that is counted cannot be locked."""
        counted = queryset.annotate(active=Count("user", Q(user__is_active=True)))
        return super().get_search_results(request, counted, search_term)

    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        return ["name", "kept_by", "inherited"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: Group | None = None) -> Any:
        return [
            (None, {"fields": ["name", "role", "object_id"]}),
            (_("Members"), {"fields": ["kept_by", "inherited", "members"] if obj else ["members"]}),
        ]

    def changeform_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Problem as problem:  # Whether an admin would be left shows only once the change is worked out.
            self.message_user(request, _("Nothing was saved. %(why)s") % {"why": problem.detail}, messages.ERROR)
            return redirect(request.get_full_path())

    def save_model(self, request: Any, obj: Group, form: Any, change: bool) -> None:
        if not change:
            obj.pk = groups.add(obj.name, request.user).pk
        given = {field: form.cleaned_data[field] for field in ("role", "object_id", "members")}
        groups.change(Group.objects.get(pk=obj.pk), **given, by=request.user)

    @admin.display(description=_("Members"))
    def size(self, group: Any) -> int:
        return group.active

    @admin.display(description=_("Grants the role"))
    def grants(self, group: Group) -> str:
        return groups.profile_of(group).get_role_display()

    @admin.display(description=_("Kept by"))
    def kept_by(self, group: Group) -> str:
        return str(KEPT_BY[groups.profile_of(group).kept_by])

    @admin.display(description=_("From the directory, or through a group"))
    def inherited(self, group: Group) -> str:
        members = User.objects.filter(groups=group, is_active=True).order_by("first_name", "last_name")
        listed = set(members.filter(listed_in__group=group))
        return ", ".join(str(user) for user in members if user in listed or group.pk in user.inherited_groups) or "-"

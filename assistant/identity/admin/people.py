from collections.abc import Callable
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext, pgettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from approvals.audit.apps import AUDITORS
from approvals.base.admin import RefusesStaleForms
from approvals.base.errors import Problem
from assistant.identity import actions, links, provisioning, roles
from assistant.identity import groups as group_actions
from assistant.identity.admin.base import ForAdmins, PersonField
from assistant.identity.forms import zone_choices
from assistant.identity.models import User
from assistant.identity.sign_in.actions import free_methods


class UserForm(forms.ModelForm):
    name = forms.CharField(label=pgettext_lazy("person", "Name"), max_length=150, required=False)
    timezone = forms.ChoiceField(
        label=_("Time zone"), choices=lambda: [("", _("From their browser")), *zone_choices()], required=False
    )
    manager = PersonField(
        User.objects.order_by("first_name", "last_name", "username"),
        label=_("Manager"),
        required=False,
        help_text=_("A rule can ask the requester's manager."),
    )
    is_superuser = forms.BooleanField(
        label=pgettext_lazy("person", "Admin"),
        required=False,
        help_text=_("Changes rules and people, and decides what waits for the admins."),
    )
    auditor = forms.BooleanField(
        label=_("Auditor"), required=False, help_text=_("Reads the audit log and every approval, and changes nothing.")
    )
    groups = forms.ModelMultipleChoiceField(
        Group.objects.exclude(name=AUDITORS).order_by("name"),
        label=_("Groups"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("A rule can name a group as its decider."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["name"] = self.instance.get_full_name()
            hand = roles.by_hand(self.instance)
            self.initial["is_superuser"] = hand.admin
            self.initial["auditor"] = any(group.name == AUDITORS for group in hand.groups)
            self.initial["groups"] = [group for group in hand.groups if group.name != AUDITORS]

    def clean_username(self) -> str:
        if User.objects.filter(username__iexact=self.cleaned_data["username"]).exists():
            raise forms.ValidationError(_("That username is taken."))
        return self.cleaned_data["username"]

    def clean_manager(self) -> User | None:
        if self.cleaned_data["manager"] == self.instance:
            raise forms.ValidationError(_("Nobody can be their own manager."))
        return self.cleaned_data["manager"]

    def clean(self) -> None:
        given, admins = self.cleaned_data, User.objects.filter(is_superuser=True, is_active=True)
        if list(admins) == [self.instance] and not self.instance.kept_admin and "groups" in given:
            hand = roles.Roles(given["is_superuser"], frozenset(given["groups"]))
            if not roles.resulting(self.instance, hand).admin:
                self.add_error("is_superuser", roles.last_admin().detail)


class AdminFilter(admin.BooleanFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title = pgettext_lazy("person", "Admin")  # Django's own word is "superuser status".


@admin.register(User)
class UserAdmin(ForAdmins, RefusesStaleForms):
    form = UserForm
    list_display = ["username", "full_name", "email", "is_active", "is_admin", "group_names", "last_login"]
    list_filter = ["is_active", ("is_superuser", AdminFilter), "groups"]
    search_fields = ["username", "first_name", "last_name", "email"]
    ordering = ["username"]
    actions = ["invite", "offboard", "reinstate", "free"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).select_related("provisioned").prefetch_related("groups")

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # The audit log knows people by their username.
        return (
            ["username", "inherited", "standing", "directory", "signs_in_with", "last_login", "date_joined"]
            if obj
            else []
        )

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        return [
            (None, {"fields": ["username", "name", "email", "timezone", "manager"]}),
            (_("Roles"), {"fields": ["is_superuser", "auditor", "groups", *(["inherited"] if obj else [])]}),
            *([(_("Access"), {"fields": self.get_readonly_fields(request, obj)[2:]})] if obj else []),
        ]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if (user := kwargs.get("obj")) and not user.is_active:
            context["subtitle"] = f"{user} · {self.standing(user)}"
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: Any, obj: User, form: Any, change: bool) -> None:
        given, by = form.cleaned_data, request.user
        profile = {field: given[field] for field in ("name", "email", "timezone")}
        if change:
            actions.update_profile(obj, **profile, by=by)
        else:
            obj.pk = actions.add_user(given["username"], **profile, by=by).pk
        actions.set_manager(obj, given["manager"], by=by)
        groups = [*given["groups"], *([group_actions.named(AUDITORS)] if given["auditor"] else [])]
        actions.set_roles(User.objects.get(pk=obj.pk), admin=given["is_superuser"], groups=groups, by=by)

    def save_related(self, *args: Any, **kwargs: Any) -> None:
        """`save_model` has set the groups."""

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: str | None = None) -> HttpResponse:
        return self.invite(request, User.objects.filter(pk=obj.pk))

    @admin.display(description=pgettext_lazy("person", "Name"), ordering="first_name")
    def full_name(self, user: User) -> str:
        return user.get_full_name()

    @admin.display(description=pgettext_lazy("person", "Admin"), boolean=True, ordering="is_superuser")
    def is_admin(self, user: User) -> bool:
        return user.is_superuser

    @admin.display(description=_("Groups"))
    def group_names(self, user: User) -> str:
        return ", ".join(sorted(group.name for group in user.groups.all()))

    @admin.display(description=_("Standing"))
    def standing(self, user: User) -> str:
        if user.is_active:
            return gettext("Active. To end their access, choose Offboard in the list of users.")
        if user.disabled_in_directory:
            return gettext("Offboarded, because the directory disabled them")
        return gettext("Offboarded")

    @admin.display(description=_("From the directory, or through a group"))
    def inherited(self, user: User) -> str:
        held = sorted(group.name for group in user.groups.all() if group.pk in user.inherited_groups)
        if user.kept_admin:
            held.insert(0, gettext("Admin, until there is another"))
        elif user.inherited_admin:
            held.insert(0, pgettext("person", "Admin"))
        return ", ".join(held) or "-"

    @admin.display(description=_("In the directory"))
    def directory(self, user: User) -> str:
        if not user.is_provisioned:
            return gettext("Deleted there") if hasattr(user, "provisioned") else gettext("Not provisioned")
        known_as = f"{user.provisioned.attributes['userName']} ({user.provisioned.object_id or '-'})"
        if provisioning.unmatched().filter(user=user).exists():
            known_as += " " + gettext("That is not their object id. In Entra, map objectId to externalId.")
        return known_as

    @admin.display(description=_("Signs in with"))
    def signs_in_with(self, user: User) -> str:
        accounts = SocialAccount.objects.filter(user=user)
        named = (f"{account.provider}: {account.extra_data.get('account', account.uid)}" for account in accounts)
        if not accounts and user.is_provisioned and user.provisioned.object_id:
            return gettext("Microsoft, from their first sign-in on")
        return ", ".join(named) or gettext("One-time links only")

    @admin.action(description=_("Make invitation links"), permissions=["change"])
    def invite(self, request: Any, people: QuerySet[User]) -> HttpResponse:
        rows = [(user, links.invitation_link(user, by=request.user)) for user in people]
        return self._page(request, "identity/admin/invitations.html", title=_("Invitation links"), rows=rows)

    @admin.action(description=_("Offboard"), permissions=["change"])
    def offboard(self, request: Any, people: QuerySet[User]) -> HttpResponse | None:
        if people.filter(pk=request.user.pk).exists():
            self.message_user(request, _("Another admin has to offboard you. Nobody was offboarded."), messages.ERROR)
            return None

        def offboard_one(user: User) -> None:
            names = {"name": user, "services": ", ".join(actions.shut_out(user, by=request.user))}
            self.message_user(request, _("%(name)s is offboarded.") % names)
            if names["services"]:
                text = _("Their tokens are deleted here, but were not revoked at: %(services)s.")
                self.message_user(request, text % names, messages.WARNING)

        effect = _(
            "Their sessions and API keys end, their open work and unperformed actions are cancelled, "
            "and their tokens are deleted. Their history stays."
        )
        question = {"title": _("Offboard these people?"), "effect": effect, "verb": _("Offboard")}
        return self._confirm(request, people, offboard_one, **question)

    @admin.action(description=_("Let back in"), permissions=["change"])
    def reinstate(self, request: Any, people: QuerySet[User]) -> None:
        def reinstate_one(user: User) -> None:
            actions.reinstate(user, by=request.user)
            self.message_user(request, _("%(name)s can sign in again.") % {"name": user})

        self._each(request, people, reinstate_one)

    @admin.action(description=_("Free sign-in methods"), permissions=["change"])
    def free(self, request: Any, people: QuerySet[User]) -> HttpResponse | None:
        def free_one(user: User) -> None:
            free_methods(user, by=request.user)
            self.message_user(request, _("The sign-in methods of %(name)s are free.") % {"name": user})

        effect = _(
            "Their Microsoft and GitHub accounts can then be added to another user. Do not do this for a leaver: "
            "whoever your organisation still vouches for can sign in again, and gets a new user."
        )
        question = {"title": _("Free these sign-in methods?"), "effect": effect, "verb": _("Free sign-in methods")}
        return self._confirm(request, people, free_one, **question)

    def _confirm(
        self, request: HttpRequest, people: QuerySet[User], change: Callable[[User], None], **question: Any
    ) -> HttpResponse | None:
        if "confirmed" not in request.POST:
            action = request.POST["action"]
            return self._page(request, "identity/admin/confirm.html", people=people, action=action, **question)
        self._each(request, people, change)
        return None

    def _each(self, request: HttpRequest, people: QuerySet[User], change: Callable[[User], None]) -> None:
        for user in people:
            try:
                change(user)
            except Problem as problem:
                self.message_user(request, problem.detail, messages.ERROR)

    def _page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        return TemplateResponse(
            request, template, {**self.admin_site.each_context(request), "opts": self.opts, **context}
        )

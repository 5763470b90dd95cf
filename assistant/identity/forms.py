from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from approvals.base.scopes import SCIM
from assistant.identity import actions
from assistant.identity.models import User


def zone_choices() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in actions.time_zones().values()]


class Form(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class FirstAdminForm(Form):
    name = forms.CharField(
        label=_("Your name"),
        max_length=150,
        required=False,
        widget=forms.TextInput({"autocomplete": "name", "autofocus": True}),
    )
    username = forms.CharField(
        label=_("Username"),
        help_text=_("How commands and the audit log refer to you."),
        max_length=150,
        initial="admin",
        required=False,
        validators=[UnicodeUsernameValidator()],
    )

    def clean_username(self) -> str:
        username = self.cleaned_data["username"] or actions.free_username("admin")
        if User.objects.filter(username__iexact=username).exists():
            raise forms.ValidationError(_("That username is taken."))
        return username


class ProfileForm(Form):
    name = forms.CharField(label=pgettext_lazy("person", "Name"), max_length=150, required=False)
    timezone = forms.ChoiceField(
        label=_("Time zone"), choices=zone_choices, help_text=_("What “today” and “9:00” mean when you ask.")
    )
    language = forms.ChoiceField(
        label=_("Language"),
        choices=[("", _("Same as the browser")), *settings.LANGUAGES],
        required=False,
        help_text=_("Also used for mails and Feishu cards."),
    )
    signature = forms.CharField(
        label=_("Signature"),
        max_length=1000,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text=_("Put under the mails that Deputy writes for you. It cannot read the one in Outlook."),
    )

    def clean_signature(self) -> str:
        return self.cleaned_data["signature"].replace("\r\n", "\n")


class KeyForm(Form):
    name = forms.CharField(
        label=_("What is it for?"), max_length=80, widget=forms.TextInput({"placeholder": _("My laptop")})
    )
    scopes = forms.MultipleChoiceField(
        label=_("It may"),
        choices=[
            ("chat", _("Chat, and read your conversations")),
            ("tasks", _("Run coding tasks")),
            ("approve", _("Approve and reject actions as you")),
        ],
        initial=["chat"],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one.")},
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, prefix="key", **kwargs)
        scopes: Any = self.fields["scopes"]
        if user.is_superuser:
            scopes.choices = [*scopes.choices, (SCIM, _("Provision people and groups (SCIM)"))]

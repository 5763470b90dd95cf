from typing import Any, cast

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals.base.admin import RefusesStaleForms
from assistant.identity.models import User
from assistant.integrations.huaweicloud import actions
from assistant.integrations.huaweicloud.models import Agency
from assistant.integrations.huaweicloud.signer import Key


def _key_field(label: Any, pattern: str, help_text: Any = "") -> forms.RegexField:
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password", "class": "vTextField"})
    return forms.RegexField(
        pattern, label=label, help_text=help_text, widget=widget, required=False, strip=True, max_length=200
    )


class AgencyForm(forms.ModelForm):
    access_key = _key_field(_("Access key (AK)"), r"^[A-Za-z0-9]+\Z")
    secret_key = _key_field(
        _("Secret key (SK)"),
        r"^[!-~]+\Z",
        _("The key is kept in the vault and never shown. Leave both fields empty to keep the stored one."),
    )

    class Meta:
        model = Agency
        fields = ["urn", "region", "group"]

    def clean(self) -> None:
        super().clean()
        parts = ("access_key", "secret_key")
        if self.instance.pk is None or any(self.cleaned_data.get(part) for part in parts):
            for part in parts:
                if self.cleaned_data.get(part) == "":
                    self.add_error(part, _("Enter both the access key and the secret key."))


@admin.register(Agency)
class AgencyAdmin(RefusesStaleForms):
    form = AgencyForm
    list_display = ["urn", "region", "group", "updated_at"]
    actions = None

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not Agency.objects.exists()

    def save_model(self, request: HttpRequest, obj: Agency, form: AgencyForm, change: bool) -> None:
        access, secret = form.cleaned_data["access_key"], form.cleaned_data["secret_key"]
        actions.configure(obj, Key(access, secret) if secret else None, cast(User, request.user))

    def delete_model(self, request: HttpRequest, obj: Agency) -> None:
        actions.remove(cast(User, request.user))

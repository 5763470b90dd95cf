"""A URL that an admin enters, with a secret in the vault that may go to that URL and to no other."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.base import addresses, phrases
from approvals.base.phrases import phrase
from assistant.identity import client, secrets
from assistant.identity.client import Api
from assistant.identity.models import Secret
from assistant.tools import ToolError


class Endpoint(models.Model):
    """Subclasses have the fields `url` and `header`, with help texts of their own."""

    url: Any
    header: Any
    secret_prefix: str

    class Meta:
        abstract = True

    def clean(self) -> None:
        if self.url and (fault := addresses.fault(self.url)):
            raise ValidationError({"url": _("The URL %(fault)s") % {"fault": phrases.translated(fault)}})

    @property
    def label(self) -> str:
        return str(self)

    @property
    def secret_name(self) -> str:
        return f"{self.secret_prefix}:{self.pk}"

    @property
    def has_secret(self) -> bool:
        """Without opening it: an admin must reach the form for a new one when the vault's key is lost."""
        return Secret.objects.filter(name=self.secret_name).exists()

    @property
    def moved(self) -> bool:
        """Whether the stored row has another URL than this copy."""
        return self._stored().exclude(url=self.url).exists()

    def _stored(self) -> models.QuerySet[Any]:
        return type(self)._default_manager.filter(pk=self.pk)

    def store_secret(self, secret: str, *, clear: bool) -> str:
        """Gives the audit log's word for what became of it."""
        if secret:
            secrets.put(self.secret_name, secret)
        elif clear:
            secrets.delete(self.secret_name)
        return "set" if secret else "cleared" if clear else "unchanged"

    def signed_in(self) -> Api:
        prefix = "Bearer " if self.header.lower() == "authorization" else ""
        api = client.with_secret(self.url, self.secret_name, self.header, prefix)
        # Read after the secret: one that was saved with a new URL must not go to the old one.
        if not self._stored().filter(url=self.url).exists():
            raise ToolError(phrase("%(label)s was changed just now. Try again.", label=self.label))
        return api


def secret_field() -> forms.Field:
    return forms.RegexField(
        r"\A[ -~]*\Z",
        strip=True,
        label=_("Secret"),
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password", "class": "vTextField"}),
        help_text=_("Kept in the vault and never shown. Leave it empty to keep it; changing the URL clears it."),
    )

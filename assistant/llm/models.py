import re
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from approvals.base import addresses, phrases
from assistant.llm import profiles

DEFAULT = "default"  # The name of the environment's model, and of the first one from the set-up page.
SMALLEST_CONTEXT, LARGEST_CONTEXT = 1000, 100_000_000
LONGEST_INSTRUCTIONS = 4000
KEY = re.compile(r"\A[!-~]*\Z")  # It goes into a header.


def _price(label: Any) -> "models.DecimalField[Any, Any]":
    return models.DecimalField(
        label, max_digits=11, decimal_places=6, null=True, blank=True, validators=[MinValueValidator(Decimal(0))]
    )


class LanguageModel(models.Model):
    """A model that an admin has added. Its key is in the vault."""

    name = models.CharField(
        _("name"),
        max_length=50,
        validators=[RegexValidator(r"\A\w[\w.:-]*\Z", _("Use letters, digits, dots and hyphens, with no spaces."))],
        help_text=_("What people see when they pick a model."),
    )
    profile = models.CharField(
        _("provider"),
        max_length=20,
        blank=True,
        choices=[("", _("Tell from the address")), *((name, each.label) for name, each in profiles.PROFILES.items())],
    )
    url = models.CharField(
        _("address"), max_length=500, help_text=_("The base URL of an OpenAI-compatible server. It often ends in /v1.")
    )
    model = models.CharField(_("model"), max_length=200, help_text=_("Its name at that server. It must call tools."))
    api = models.CharField(
        "API", max_length=10, blank=True, choices=[("", _("The provider’s usual one")), *profiles.APIS.items()]
    )
    context = models.PositiveIntegerField(
        _("context size"),
        null=True,
        blank=True,
        validators=[MinValueValidator(SMALLEST_CONTEXT), MaxValueValidator(LARGEST_CONTEXT)],
        help_text=_("In tokens. Left empty, the server is asked, or the provider’s usual size is taken."),
    )
    input_price = _price(_("input price for a million tokens"))
    cached_price = _price(_("cached input price for a million tokens"))
    output_price = _price(_("output price for a million tokens"))
    group = models.ForeignKey(
        "auth.Group",
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name=_("group"),
        help_text=_("Only its members can pick this model."),
    )
    is_default = models.BooleanField(_("used for new chats"), default=False)
    extra = models.JSONField(
        _("extra request fields"), null=True, blank=True, help_text=_("A JSON object that is merged into each request.")
    )
    secret = models.CharField(max_length=50, blank=True, editable=False)  # The key's name in the vault.

    class Meta:
        verbose_name, verbose_name_plural = _("model"), _("models")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="one_model_per_name", violation_error_message=_("A model has this name already.")
            ),
            models.UniqueConstraint(fields=["is_default"], condition=Q(is_default=True), name="one_default_model"),
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.url = profiles.base_url(self.url)
        if self.url and (fault := addresses.fault(self.url)):
            raise ValidationError({"url": _("The address %(fault)s") % {"fault": phrases.translated(fault)}})
        if not isinstance(self.extra, dict | None):
            raise ValidationError({"extra": _("This must be a JSON object.")})

    def validate_constraints(self, exclude: Any = None) -> None:
        super().validate_constraints({*(exclude or ()), "is_default"})  # Saving a new default unseats the old one.


class Instructions(models.Model):
    """What an admin tells the model about the company: one row at most."""

    text = models.TextField(max_length=LONGEST_INSTRUCTIONS, blank=True)

    def __str__(self) -> str:
        return self.text

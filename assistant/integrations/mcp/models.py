import hashlib
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.base import addresses, phrases
from assistant.identity import providers
from assistant.identity.transport import same_origin
from assistant.integrations.endpoints import Endpoint

PREFIX = "mcp_"
OAUTH = "oauth"  # As a server's `provider`: it has a sign-in of its own.
PROVIDER_PREFIX = "mcp-"


class Server(Endpoint):
    secret_prefix = "mcp"

    # With no underscore in a server's name, the tools of two servers cannot get the same name.
    name = models.CharField(
        _("name"),
        max_length=20,
        unique=True,
        validators=[RegexValidator(r"\A[a-z][a-z0-9-]*\Z", _("Use lower-case letters, digits and hyphens."))],
        help_text=_("Rules and coding tasks know the server by this name, so it cannot be changed later."),
    )
    url = models.CharField(
        _("URL"),
        max_length=500,
        help_text=_(
            "A streamable HTTP endpoint. "
            "Changing it clears the secret, every read-only mark and people's connections to it."
        ),
    )
    enabled = models.BooleanField(_("enabled"), default=True)
    group = models.ForeignKey(
        "auth.Group",
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name=_("only for the group"),
        help_text=_("Empty offers its tools to everyone."),
    )
    provider = models.CharField(_("signs in with"), max_length=50, blank=True)
    scopes = models.CharField(
        _("scopes"),
        max_length=500,
        blank=True,
        help_text=_(
            "What a person's own connection needs, such as repo. "
            "With the server's own OAuth, all that Deputy may ask for; empty leaves that to the server."
        ),
    )
    issuer = models.CharField(
        _("issuer"),
        max_length=500,
        blank=True,
        help_text=_(
            "Where people sign in. Left empty, it is asked of the server once. "
            "Changing it clears the secret and people's connections."
        ),
    )
    client_id = models.CharField(
        _("client id"),
        max_length=500,
        blank=True,
        help_text=_(
            "Only if you had to register Deputy there by hand. Enter the client's secret, if any, as the secret above."
        ),
    )
    suggested_scopes = models.JSONField(default=list, editable=False)  # Asked for when a person first connects.
    further_scopes = models.JSONField(default=list, editable=False)  # Those that the server has since demanded.
    header = models.CharField(
        _("header for the secret"),
        max_length=100,
        default="Authorization",
        validators=[RegexValidator(r"\A[A-Za-z0-9-]+\Z", _("Use letters, digits and hyphens."))],
        help_text=_("In Authorization, the secret follows the word Bearer."),
    )
    # A server that takes personal tokens shows its tools to nobody else, so one admin's connection reads the list.
    listed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    listed_at = models.DateTimeField(_("tools last read"), null=True, editable=False)
    fault = models.TextField(_("problem"), blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("MCP server")
        verbose_name_plural = _("MCP servers")

    def __str__(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        return f"The MCP server {self.name}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def has_oauth(self) -> bool:
        return self.provider == OAUTH

    @property
    def binding(self) -> str:
        """What a sign-in is good for. A digest, because approvers can read it, and some servers' URLs hold a key."""
        return hashlib.sha256(f"{self.pk} {self.url} {self.issuer}".encode()).hexdigest()

    @property
    def connects_to(self) -> str:
        """The provider of the personal connection that its calls use, or ""."""
        return PROVIDER_PREFIX + self.name if self.has_oauth else self.provider

    def clean(self) -> None:
        super().clean()
        if self.issuer and (fault := addresses.fault(self.issuer)):
            raise ValidationError({"issuer": _("The URL %(fault)s") % {"fault": phrases.translated(fault)}})
        if self.url and self.provider and not self.has_oauth:
            self._check_provider(providers.get(self.provider))

    def _check_provider(self, provider: providers.Provider) -> None:
        if not any(same_origin(self.url, origin) for origin in provider.origins):
            message = _("People's %(provider)s tokens go only to the addresses that the environment names: %(origins)s")
            raise ValidationError(
                {"url": message % {"provider": provider.label, "origins": " ".join(provider.origins)}}
            )
        if not set(provider.parse_scopes(self.scopes)) <= set(provider.scopes):
            raise ValidationError({"scopes": _("Choose from: %(scopes)s") % {"scopes": " ".join(provider.scopes)}})


class ServerTool(models.Model):
    server = models.ForeignKey(Server, models.CASCADE, related_name="tools")
    name = models.CharField(max_length=128)  # At the server.
    action = models.CharField(max_length=64, unique=True)  # For the model, the rules and the audit log.
    definition = models.JSONField()
    digest = models.CharField(max_length=64)
    read_only = models.BooleanField(_("read-only"), default=False)
    offered = models.BooleanField(_("offered"), default=True)

    class Meta:
        ordering = ["action"]
        verbose_name = _("tool")
        verbose_name_plural = _("tools")

    def __str__(self) -> str:
        return self.action

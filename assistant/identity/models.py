import uuid
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import AbstractUser, Group
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy


class User(AbstractUser):
    """A person. An admin is an active superuser."""

    timezone = models.CharField(_("time zone"), max_length=64, blank=True)
    # The language of the last page that they opened, for where there is no browser to ask.
    language = models.CharField(_("language"), max_length=16, blank=True)
    signature = models.TextField(blank=True, editable=False)  # Put under their mails.
    chosen_language = models.CharField(max_length=16, blank=True, editable=False)  # Empty: follow the browser.
    # The provider whose tenant or organisation let them in, which each sign-in there checks again. Empty if invited.
    admitted_by = models.CharField(max_length=32, blank=True, editable=False)
    manager = models.ForeignKey(
        "self", on_delete=models.SET_NULL, null=True, blank=True, related_name="reports", verbose_name=_("manager")
    )
    # The part of `is_superuser` and `groups` that nobody set by hand. See roles.py.
    inherited_admin = models.BooleanField(default=False, editable=False)
    inherited_groups = models.JSONField(default=list, editable=False)
    kept_admin = models.BooleanField(default=False, editable=False)  # An admin only because they were the last.
    disabled_in_directory = models.BooleanField(default=False, editable=False)  # Then the directory may undo it.
    offboarding = models.BooleanField(default=False, editable=False)  # Shut out, but their work has not all ended yet.

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    @property
    def is_provisioned(self) -> bool:
        """Whether SCIM keeps this person."""
        return hasattr(self, "provisioned") and self.provisioned.scim_id is not None

    @property
    def last_language(self) -> str:
        return self.language or settings.LANGUAGE_CODE

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")


class ScimRecord(models.Model):
    """What the directory has sent about a person or a group."""

    scim_id = models.UUIDField(null=True, unique=True, editable=False)  # Null unless SCIM keeps it now.
    object_id = models.UUIDField(null=True, unique=True)  # Entra's.
    attributes = models.JSONField(default=dict, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True


class ProvisionedPerson(ScimRecord):
    """It outlives a deletion in the directory, so that the object id still leads to the offboarded account."""

    user = models.OneToOneField(User, on_delete=models.CASCADE, related_name="provisioned")
    folded_name = models.TextField(db_index=True)  # SCIM's userName, in the form in which names are compared.

    def __str__(self) -> str:
        return self.folded_name


class GroupProfile(ScimRecord):
    """What Django's group has no column for."""

    class Role(models.TextChoices):
        ADMIN = "admin", pgettext_lazy("person", "Admin")
        AUDITOR = "auditor", _("Auditor")

    group = models.OneToOneField(Group, on_delete=models.CASCADE, related_name="profile")
    role = models.CharField(max_length=16, choices=Role, blank=True)
    listed = models.ManyToManyField(User, related_name="listed_in")  # Its members, according to the directory.

    def __str__(self) -> str:
        return self.group.name

    @property
    def kept_by(self) -> str:
        return "scim" if self.scim_id else "claim" if self.object_id else "hand"


class ApiKey(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="api_keys", verbose_name=_("user"))
    name = models.CharField(_("name"), max_length=80, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(_("ends in"), max_length=4, editable=False)
    scopes = models.JSONField(_("scopes"))
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    last_used_at = models.DateTimeField(_("last used"), null=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True)

    class Meta:
        ordering = ["created_at"]
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return f"{self.name} …{self.hint}".strip()


class Link(models.Model):
    """A one-time sign-in link. One without a user creates the first admin."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, null=True, related_name="links")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()
    # Made by an admin, who has seen it. It works only while there is nothing in the account to take.
    invitation = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Link {self.pk}"


class Connection(models.Model):
    """A person's account at a provider, as tools use it."""

    class Source(models.TextChoices):
        OAUTH = "oauth", _("Authorised in the browser")
        PASTED = "pasted", _("Pasted token")
        IMPORTED = "imported", _("Imported by an admin")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="connections", verbose_name=_("user"))
    provider = models.CharField(_("service"), max_length=32)
    # Both are empty until first use for a token that was imported when it had already expired.
    account_id = models.CharField(max_length=255, blank=True)
    account = models.CharField(_("account"), max_length=255, blank=True)
    # Null where the provider does not say, as with a fine-grained token: it then judges each request itself.
    scopes = models.JSONField(_("scopes"), null=True)
    source = models.CharField(_("source"), max_length=16, choices=Source)
    sealed = models.TextField(editable=False)
    expires_at = models.DateTimeField(null=True)
    # Counts changes of the tokens. Rotation changes the ciphertext but not this, so it cannot undo a refresh.
    version = models.PositiveIntegerField(default=0)
    lease = models.UUIDField(null=True)  # Of the worker that refreshes it.
    refreshing_until = models.DateTimeField(null=True)
    dead = models.BooleanField(_("needs reconnecting"), default=False)
    refusal = models.CharField(max_length=32, blank=True, editable=False)  # The provider's code for why it is dead.
    connected_at = models.DateTimeField(_("connected"))
    last_used_at = models.DateTimeField(_("last used"), null=True)

    class Meta:
        ordering = ["provider"]
        verbose_name = _("connection")
        verbose_name_plural = _("connections")
        constraints = [models.UniqueConstraint(fields=["user", "provider"], name="one_connection_per_provider")]

    def __str__(self) -> str:
        return f"{self.provider}: {self.account}"

    @property
    def binding(self) -> str:
        return f"connection:{self.user_id}:{self.provider}"


class Secret(models.Model):
    """One of the installation's own secrets."""

    name = models.CharField(max_length=255, primary_key=True)
    sealed = models.TextField(editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def binding(self) -> str:
        return f"secret:{self.name}"

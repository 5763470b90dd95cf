"""What people arrange beforehand: a stand-in, and standing permissions."""

import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class StandInQuerySet(models.QuerySet["StandIn"]):
    def unended(self) -> "StandInQuerySet":
        return self.filter(ends_at__gt=timezone.now(), approver__is_active=True, person__is_active=True)

    def current(self) -> "StandInQuerySet":
        return self.unended().filter(starts_at__lte=timezone.now())


class StandIn(models.Model):
    """For a period, `person` may vote wherever `approver` could, on the requests of anyone but those two."""

    approver = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    objects = StandInQuerySet.as_manager()

    class Meta:
        default_permissions = []
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.person} for {self.approver}"


class StandingPermissionQuerySet(models.QuerySet["StandingPermission"]):
    def unexpired(self) -> "StandingPermissionQuerySet":
        return self.filter(revoked_at=None, expires_at__gt=timezone.now())

    def live(self) -> "StandingPermissionQuerySet":
        return self.unexpired().filter(used__lt=models.F("most_uses"))


class StandingPermission(models.Model):
    """A person's own vote, given beforehand for one action within a limit that was derived from a card."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("user"))
    action = models.TextField(_("action"))
    title = models.TextField()  # The card's: a message id.
    limit = models.JSONField()  # See approvals/standing.py.
    most_uses = models.PositiveIntegerField()
    used = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    expires_at = models.DateTimeField(_("expires"))
    revoked_at = models.DateTimeField(_("revoked"), null=True)

    objects = StandingPermissionQuerySet.as_manager()

    class Meta:
        verbose_name = _("standing permission")
        verbose_name_plural = _("standing permissions")
        default_permissions = []
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(condition=models.Q(used__lte=models.F("most_uses")), name="never_overspent")
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("permission", args=[self.pk])

    @property
    def uses_left(self) -> int:
        return self.most_uses - self.used

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now() and self.uses_left > 0

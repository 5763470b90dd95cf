"""A request for approval, with who must decide it, their votes and the notices to them."""

import uuid

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from approvals.audit import chain
from approvals.base.phrase_field import PhraseField
from approvals.models.policy import Decider
from approvals.preview import ItemState, Preview


class Status(models.TextChoices):
    PENDING = "pending", _("Waiting")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")


class Outcome(models.TextChoices):
    RUNNING = "running", _("Running")
    SUCCEEDED = "succeeded", _("Done")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Outcome unknown")


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def open(self) -> "ApprovalQuerySet":
        """Those that may still be performed: pending, or approved and unclaimed."""
        return self.filter(status__in=[Status.PENDING, Status.APPROVED], outcome=None)


class Approval(models.Model):
    """A frozen request. Its content never changes: an edit makes a new row that `replaces` this one."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    requester = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="approvals", db_index=False)
    owner = models.CharField(max_length=40)
    action = models.TextField()
    arguments = models.JSONField()
    preview = models.JSONField()
    marks = models.JSONField(default=list)
    digest = models.CharField(max_length=64)
    # If it was open when the audit key was rotated: its digest under the new key. Votes stay bound to the first.
    renewed_digest = models.CharField(max_length=64, blank=True)

    # What the owner asked for, kept so that the rules can be applied again.
    default_decider = models.TextField(default=Decider.REQUESTER)
    escalated = models.BooleanField(default=False)
    expires_in = models.DurationField(null=True)
    rules = models.JSONField(null=True)  # The `summary` of each rule that matched when it was made, with its id.

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    confirmed = models.BooleanField(default=False)
    outcome = models.CharField(max_length=10, choices=Outcome, null=True)  # noqa: DJ001 - null until it is claimed
    outcome_detail = PhraseField(blank=True)
    item_outcomes = models.JSONField(default=list)  # For each item of its card: a "state", and what undoing it needs
    reason = PhraseField(blank=True)
    replaces = models.OneToOneField("self", models.SET_NULL, null=True, related_name="replaced_by")

    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    remind_at = models.DateTimeField(null=True)  # when its approvers get their one reminder
    settled_at = models.DateTimeField(null=True)
    lease = models.UUIDField(null=True)  # of the worker that checks, performs or reconciles it
    claimed_until = models.DateTimeField(null=True)  # the end of that lease, or of a sweep's patience with the queue
    not_before = models.DateTimeField(null=True)  # when a service that asked Deputy to wait may be tried again
    checked_at = models.DateTimeField(null=True)  # when an admin noted what came of an unknown outcome

    objects = ApprovalQuerySet.as_manager()

    class Meta:
        verbose_name = _("approval")
        verbose_name_plural = _("approvals")
        default_permissions = []
        indexes = [
            models.Index(fields=["status", "outcome", "expires_at"], name="approval_by_expiry"),
            models.Index(fields=["outcome", "claimed_until"], name="approval_by_lease"),
            models.Index(fields=["requester"], condition=models.Q(lease__isnull=False), name="approval_held"),
            models.Index(fields=["requester", "status", "created_at", "id"], name="approval_by_own_status"),
            models.Index(fields=["created_at", "id"], name="approval_by_time"),
            models.Index(fields=["requester", "created_at", "id"], name="approval_by_requester"),
            models.Index(fields=["status", "created_at", "id"], name="approval_by_status"),
            models.Index(fields=["outcome", "created_at", "id"], name="approval_by_outcome"),
            models.Index(fields=["action", "created_at", "id"], name="approval_by_action"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(outcome=None) | models.Q(status="approved"), name="only_approved_has_outcome"
            )
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("approval", args=[self.pk])

    @property
    def link(self) -> str:
        return settings.DEPUTY_BASE_URL + self.get_absolute_url()

    @property
    def card(self) -> Preview:
        return Preview.model_validate(self.preview)

    @property
    def is_open(self) -> bool:
        return self.status in (Status.PENDING, Status.APPROVED) and self.outcome is None

    @property
    def is_overdue(self) -> bool:
        return self.is_open and self.expires_at <= timezone.now()

    @property
    def can_be_undone(self) -> bool:
        ended = self.outcome in (Outcome.SUCCEEDED, Outcome.UNKNOWN)
        return ended and any(outcome["state"] == ItemState.DONE for outcome in self.item_outcomes)

    @property
    def needs_checking(self) -> bool:
        return self.outcome == Outcome.UNKNOWN and self.checked_at is None

    @property
    def awaiting(self) -> str:
        """For programs written against the first release. Deputy itself calls `quorum.awaiting`."""
        return str(import_string("approvals.quorum.awaiting")(self))

    def is_intact(self, key: str = "") -> bool:
        """Under that audit key; by default, under the one in force."""
        return self.compute_digest(key) in (self.digest, self.renewed_digest)

    def compute_digest(self, key: str = "") -> str:
        # Keyed, so that it cannot be made to fit a changed row, and tells nothing about a guessable text.
        content = [self.requester_id, self.owner, self.action, self.arguments, self.preview, self.marks]
        return chain.sign("approval", [*content, self.default_decider, self.escalated], key)


class Requirement(models.Model):
    """People other than the requester who must approve, as the rules stood when the request was made."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="requirements")
    decider = models.CharField(max_length=10, choices=Decider)
    group = models.ForeignKey(Group, models.SET_NULL, null=True, related_name="+")
    group_name = models.CharField(max_length=150, blank=True)
    quorum = models.PositiveSmallIntegerField(default=1)

    class Meta:
        default_permissions = []
        ordering = ["id"]

    def __str__(self) -> str:
        return self.describe(self.quorum)

    def describe(self, count: int) -> str:
        if self.decider == Decider.MANAGER:
            return "the manager"
        who = "the admins" if self.decider == Decider.ADMINS else f"the group {self.group_name}"
        return who if self.quorum == 1 else f"{count} of {who}"


class Vote(models.Model):
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="votes", db_index=False)
    voter = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="votes", db_index=False)
    in_place_of = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    approve = models.BooleanField()
    revise = models.BooleanField(default=False)  # A rejection that asks for the changes in its comment.
    comment = models.TextField(blank=True)
    via = models.CharField(max_length=20)
    digest = models.CharField(max_length=64)  # of what the voter was shown
    # The standing permission that cast it, if the voter did not click; and whether it has cost one of its uses yet.
    permission = models.ForeignKey("StandingPermission", models.PROTECT, null=True, related_name="votes")
    spent = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []
        ordering = ["id"]
        indexes = [models.Index(fields=["voter", "id"], name="vote_by_voter")]
        constraints = [models.UniqueConstraint(fields=["approval", "voter"], name="one_vote_each")]

    def __str__(self) -> str:
        place = f" in the place of {self.in_place_of}" if self.in_place_of else ""
        return f"{self.voter} {'approved' if self.approve else 'rejected'}{place}"


class Notice(models.Model):
    """A mail or webhook call that is still to be made. It is written with the vote, so no broker can lose it."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="notices")
    recipient = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")  # or webhook
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    reminder = models.BooleanField(default=False)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"notice to {self.recipient or 'the webhook'}"

import uuid
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from approvals.audit import chain
from approvals.base.phrase_field import PhraseField
from approvals.preview import ItemState, Mark, Preview

DEFAULT_EXPIRY = timedelta(hours=24)
LONGEST_EXPIRY = timedelta(days=365)
KIND = "kind:"  # A pattern that starts with this names a kind of action.
MARKS = [
    (Mark.EXTERNAL.value, _("External")),
    (Mark.UNTRUSTED.value, _("Untrusted")),
    (Mark.DESTRUCTIVE.value, _("Destructive")),
]
LONGEST_PERMISSION = timedelta(days=30)
USES_OF_A_PERMISSION = 50


def names(pattern: str, action: str, kind: str = "") -> bool:
    """Whether a rule's pattern names this action, or its kind."""
    if pattern.lower().startswith(KIND):
        return bool(kind) and fnmatchcase(KIND + kind.lower(), pattern.lower())
    return fnmatchcase(action.lower(), pattern.lower())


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


class Decider(models.TextChoices):
    REQUESTER = "requester", _("The requester")
    ADMINS = "admins", _("The admins")
    GROUP = "group", _("A group")
    MANAGER = "manager", _("The requester’s manager")
    DENY = "deny", _("Nobody: always refuse")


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


class Rule(models.Model):
    pattern = models.CharField(
        _("action"),
        max_length=200,
        validators=[RegexValidator(r"^[^\s,]+\Z", _("A pattern has no spaces or commas. Add one rule for each."))],
        help_text=_("An action's name, such as send_email. * stands for anything: github_*, sandbox.tool.*"),
    )
    mark = models.CharField(
        _("only when marked"),
        max_length=20,
        blank=True,
        choices=MARKS,
        help_text=_("Leave empty to match every request for the action."),
    )
    for_group = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("only for the group"),
        help_text=_("Leave empty to match everyone’s requests."),
    )
    decider = models.CharField(_("who decides"), max_length=10, choices=Decider, default=Decider.ADMINS)
    group = models.ForeignKey(Group, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("group"))
    quorum = models.PositiveSmallIntegerField(
        _("approvals needed"),
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text=_("The requester confirms first, and is never one of these."),
    )
    expires_seconds = models.PositiveIntegerField(
        _("expires after (seconds)"),
        default=int(DEFAULT_EXPIRY.total_seconds()),
        validators=[MinValueValidator(1), MaxValueValidator(int(LONGEST_EXPIRY.total_seconds()))],
        help_text=_("3600 is an hour, 86400 a day. A request that expires is refused."),
    )
    name = models.CharField(
        _("name"), max_length=80, blank=True, help_text=_("Optional. Cards show it, to say which rule is asking.")
    )

    class Meta:
        verbose_name = _("rule")
        verbose_name_plural = _("rules")
        default_permissions = []
        ordering = ["id"]

    def __str__(self) -> str:
        when = (f" when {self.mark}" if self.mark else "") + (f" for {self.for_group}" if self.for_group else "")
        return f"{self.pattern}{when}: {f'{self.quorum} of ' if self.quorum > 1 else ''}{self.decider_name}"

    @property
    def decider_name(self) -> str:
        return f"group:{self.group.name}" if self.group else self.decider

    def covers(self, action: str, kind: str = "") -> bool:
        return names(self.pattern, action, kind)

    def summary(self) -> dict[str, Any]:
        """In the words of the `policy` command."""
        words = {"pattern": self.pattern, "when": self.mark, "decider": self.decider_name}
        words |= {"for": self.for_group.name if self.for_group else "", "name": self.name}
        return {**words, "quorum": self.quorum, "expires": self.expires_seconds}

    def clean(self) -> None:
        if self.decider == Decider.GROUP and not self.group_id:
            raise ValidationError({"group": _("Choose the group that decides.")})
        if self.decider != Decider.GROUP and self.group_id:
            raise ValidationError({"group": _("Leave the group empty unless a group decides.")})
        if self.decider not in (Decider.ADMINS, Decider.GROUP) and (self.quorum or 1) > 1:
            raise ValidationError({"quorum": _("More than one approval needs the admins or a group as decider.")})


class StandingRule(models.Model):
    """Which actions people may permit beforehand. Of the rules that name an action, the newest holds."""

    pattern = models.CharField(
        _("action"),
        max_length=200,
        validators=[RegexValidator(r"^[^\s,]+\Z", _("A pattern has no spaces or commas. Add one rule for each."))],
        help_text=_("Such as organize_emails or send_email. Of the rules that name an action, the newest holds."),
    )
    allowed = models.BooleanField(_("people may permit it"), default=True)
    longest_seconds = models.PositiveIntegerField(
        _("for at most (seconds)"),
        default=int(LONGEST_PERMISSION.total_seconds()),
        validators=[MinValueValidator(1), MaxValueValidator(int(LONGEST_PERMISSION.total_seconds()))],
        help_text=_("86400 is a day, 604800 a week, and 2592000 the most: 30 days."),
    )
    most_uses = models.PositiveIntegerField(
        _("uses of one permission"),
        default=USES_OF_A_PERMISSION,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
    )

    class Meta:
        verbose_name = _("rule for standing permissions")
        verbose_name_plural = _("rules for standing permissions")
        default_permissions = []
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.pattern}: {'allowed' if self.allowed else 'denied'}"

    def summary(self) -> dict[str, Any]:
        limits = {"max": self.longest_seconds, "uses": self.most_uses}
        return {"pattern": self.pattern, "allowed": self.allowed} | {
            name: limit if self.allowed else None for name, limit in limits.items()
        }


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


class Switches(models.Model):
    """The installation's two switches, in one row."""

    stopped = models.BooleanField(default=False)
    self_approval = models.BooleanField(default=False)

    class Meta:
        verbose_name = verbose_name_plural = _("switches")
        default_permissions = []

    def __str__(self) -> str:
        return "switches"

    @classmethod
    def current(cls) -> "Switches":
        return cls.objects.filter(pk=1).first() or cls(pk=1)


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

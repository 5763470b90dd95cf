"""A task, what happened in it, what was decided and what it left."""

import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.base.phrase_field import PhraseField
from sandbox.spec import Spec


class Status(models.TextChoices):
    QUEUED = "queued", _("Queued")
    PREPARING_WORKSPACE = "preparing_workspace", _("Preparing the workspace")
    STARTING_CONTAINER = "starting_container", _("Starting the sandbox")
    STARTING_OPENCODE = "starting_opencode", _("Starting the agent")
    PLANNING = "planning", _("Planning")
    AWAITING_HUMAN = "awaiting_human", _("Waiting for a decision")
    REVISING = "revising", _("Revising the plan")
    EXECUTING = "executing", _("Working")
    COLLECTING_ARTIFACTS = "collecting_artifacts", _("Collecting the results")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")
    ABORTED = "aborted", _("Aborted")
    TIMED_OUT = "timed_out", _("Timed out")


class TaskQuerySet(models.QuerySet["Task"]):
    def unfinished(self) -> "TaskQuerySet":
        return self.filter(ended_at=None)

    def queued(self) -> "TaskQuerySet":
        return self.unfinished().filter(host="")

    def running(self) -> "TaskQuerySet":
        return self.unfinished().exclude(host="")


class Task(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="coding_tasks", verbose_name=_("user")
    )
    name = models.CharField(max_length=128)  # The API's `task_id`, which the caller may choose.
    title = models.CharField(max_length=200)
    request = models.JSONField()
    model_name = models.TextField(blank=True)  # The request holds its server's name for it.
    source = models.CharField(max_length=200, blank=True)  # An uploaded workspace's name in the storage.
    origin = models.CharField(max_length=100, blank=True)  # For the provider: what waits for this task.
    reported = models.BooleanField(default=False)
    base_commit = models.CharField(max_length=64, blank=True)  # Of a repository, once it has been fetched.
    # A follow-up goes on from an earlier task's files. It keeps the id of the first of them, whichever are deleted.
    follows = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="follow_ups")
    first_id = models.UUIDField(null=True, blank=True)

    status = models.CharField(_("status"), max_length=24, choices=Status, default=Status.QUEUED)
    # The status that it will end with. Anyone may set it, once; the task's worker then winds it up.
    ending = models.CharField(max_length=24, choices=Status, blank=True)
    reason = PhraseField(blank=True)
    created_at = models.DateTimeField(_("submitted"), default=timezone.now)
    ended_at = models.DateTimeField(_("ended"), null=True, blank=True)

    host = models.CharField(_("host"), max_length=255, blank=True)
    lease = models.UUIDField(null=True, blank=True)
    # Without a lease: until when its message is taken to be in the queue.
    leased_until = models.DateTimeField(null=True, blank=True)
    seconds_worked = models.FloatField(_("seconds worked"), default=0)
    token_hash = models.CharField(max_length=64, blank=True, db_index=True)
    tokens_used = models.BigIntegerField(_("tokens used"), default=0)
    cost = models.DecimalField(_("cost"), max_digits=18, decimal_places=8, default=0)
    connections = models.PositiveIntegerField(_("connections opened"), default=0)
    refusals = models.PositiveIntegerField(_("connections refused"), default=0)
    notes = models.TextField(blank=True)  # The start of the log artifact.

    # The conversation with opencode: each turn is one prompt, given to the planner or the builder.
    plugin = models.BooleanField(default=False)
    session = models.CharField(max_length=100, blank=True)
    phase = models.CharField(max_length=24, choices=Status, blank=True)  # planning, revising or executing
    turn = models.PositiveIntegerField(default=0)
    prompt = models.TextField(blank=True)
    plan = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    last_event = models.PositiveIntegerField(default=0)

    objects = TaskQuerySet.as_manager()

    class Meta:
        verbose_name = _("coding task")
        verbose_name_plural = _("coding tasks")
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="task_name_per_user")]
        indexes = [
            models.Index(fields=["reported", "ended_at"]),
            models.Index(fields=["ended_at"]),
            models.Index(fields=["user", "-created_at"]),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @cached_property
    def spec(self) -> Spec:
        return Spec.model_validate(self.request)

    @property
    def model_choice(self) -> str:
        """A task from before models had names knows only the server's."""
        return self.model_name or self.spec.opencode_profile.model

    @property
    def downloads(self) -> "models.QuerySet[Artifact]":
        return self.artifacts.exclude(type=Artifact.Type.BASE)

    def open_decisions(self) -> list["Decision"]:
        if self.ending:
            return []
        return list(self.decisions.filter(verdict=Verdict.OPEN, approval__isnull=False).select_related("approval"))

    def needs_a_worker(self) -> bool:
        """Whether there is anything to do but wait for people."""
        if self.ended_at or self.ending:
            return not self.ended_at
        verdicts = set(self.decisions.filter(delivered=False).values_list("verdict", flat=True))
        return Verdict.OPEN not in verdicts or bool(verdicts & {Verdict.APPROVED, Verdict.ALLOWED})


class Event(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="events")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=32)
    payload = models.JSONField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="event_number_per_task")]

    def __str__(self) -> str:
        return f"{self.number} {self.kind}"


class Native(models.Model):
    """See `sandbox.natives`."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="natives")
    call = models.CharField(max_length=300)
    fields = models.JSONField()
    size = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.call


class Kind(models.TextChoices):
    PLAN = "plan_approval"
    TOOL = "tool_permission"
    EGRESS = "broker_egress"


class Verdict(models.TextChoices):
    OPEN = "open"
    APPROVED = "approved"  # by people, and not yet claimed
    ALLOWED = "allowed"
    REFUSED = "refused"
    REVISE = "revise"
    VOID = "void"  # asked again in another decision, or no longer needed


class Decision(models.Model):
    """One question that the task could not go on without. People answer it through its approval."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="decisions")
    approval = models.OneToOneField("approvals.Approval", models.SET_NULL, null=True, blank=True, related_name="+")
    kind = models.CharField(max_length=24, choices=Kind)
    key = models.CharField(max_length=300)  # The turn, opencode's request id, or host:port.
    call = models.CharField(max_length=300, blank=True)  # The tool call that waits.
    summary = models.TextField()
    verdict = models.CharField(max_length=12, choices=Verdict, default=Verdict.OPEN)
    feedback = models.TextField(blank=True)
    delivered = models.BooleanField(default=False)
    # As sent to the API, where a rejection with feedback is no request to revise.
    choice = models.CharField(max_length=12, blank=True)
    idempotency_key = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"

    @property
    def options(self) -> list[str]:
        return ["approve", "reject", "revise", "abort"] if self.kind == Kind.PLAN else ["approve", "reject", "abort"]


class Artifact(models.Model):
    class Type(models.TextChoices):
        DIFF = "diff", _("Patch")
        PLAN = "plan", _("Plan")
        TRANSCRIPT = "transcript", _("Transcript")
        LOG = "log", _("Log")
        SNAPSHOT = "workspace_snapshot", _("Workspace")
        BASE = "base", _("Starting point")  # Files that cannot be fetched again, kept only for a follow-up.

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="artifacts")
    type = models.CharField(max_length=24, choices=Type)
    filename = models.CharField(max_length=100)
    file = models.FileField(max_length=200)
    size = models.BigIntegerField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["type"]
        constraints = [models.UniqueConstraint(fields=["task", "type"], name="artifact_type_per_task")]

    def __str__(self) -> str:
        return self.filename


class Host(models.Model):
    """A machine whose worker serves the sandbox queue, as it last described itself."""

    name = models.CharField(max_length=255, primary_key=True)
    seen_at = models.DateTimeField()
    problem = PhraseField(blank=True)

    def __str__(self) -> str:
        return self.name


class Installation(models.Model):
    """One row. Its label tells our containers from others' on a shared engine, and locking it orders admissions."""

    label = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return self.label.hex

    @classmethod
    def get(cls) -> "Installation":
        return cls.objects.get_or_create(pk=1)[0]

    @classmethod
    def lock(cls) -> None:
        cls.objects.select_for_update().get_or_create(pk=1)

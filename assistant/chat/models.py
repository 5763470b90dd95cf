import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.base import phrases
from approvals.base.phrase_field import PhraseField
from assistant.chat.states import ACTIVE, OPEN, CallStatus, RunStatus, Wait


class Conversation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="conversations")
    title = models.CharField(max_length=200, blank=True)
    archived = models.BooleanField(default=False)
    unread = models.BooleanField(default=False)  # A schedule started it, and its person has not opened it yet.
    channel = models.CharField(max_length=20, default="chat")  # The way in that started it.
    model = models.CharField(max_length=50, blank=True)  # The name of the one that was picked; "" for the default.
    last_seq = models.PositiveBigIntegerField(default=0)  # Grows with every change to its items or runs.
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["user", "archived", "-updated_at"])]

    def __str__(self) -> str:
        return f"Conversation {self.pk}"


class Run(models.Model):
    """The work that answers one message or notice; or, with a `parent_call`, a sub-agent's part of it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="runs")
    client_message_id = models.CharField(max_length=200, blank=True)
    agent = models.CharField(max_length=64, default="main")
    direct = models.BooleanField(default=False)  # It makes the calls that it was given and ends, asking no model.
    may_act = models.BooleanField(default=True)  # False while it only answers again, having had its actions.
    parent_call = models.OneToOneField("ToolCall", models.CASCADE, null=True, related_name="child")
    root = models.ForeignKey("self", models.CASCADE, null=True, related_name="descendants")

    status = models.CharField(max_length=12, choices=RunStatus, default=RunStatus.QUEUED)
    note = PhraseField(blank=True)  # What holds it up just now, such as a retry.
    error = models.TextField(blank=True)
    lease = models.UUIDField(null=True)
    # When a sweep should step in: the end of the lease while running, and of its patience while in the queue.
    # A queued run has none while it waits for its turn.
    due_at = models.DateTimeField(null=True)

    # A sub-agent's steps and work count on its root. Tokens count on the run that used them.
    steps = models.PositiveIntegerField(default=0)
    work_seconds = models.FloatField(default=0)
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    cached_tokens = models.PositiveBigIntegerField(default=0)  # A part of the prompt's.
    completion_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.DecimalField(max_digits=18, decimal_places=8, default=0)
    model = models.CharField(max_length=50, blank=True)  # The name of the one that it last asked.

    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(root=None, ended_at=None), name="one_active_root_run"
            ),
            models.UniqueConstraint(
                fields=["user", "client_message_id"], condition=~Q(client_message_id=""), name="one_run_per_message"
            ),
        ]
        indexes = [
            models.Index(fields=["conversation", "-created_at"]),
            models.Index(fields=["due_at"]),
            models.Index(fields=["user"], condition=Q(ended_at=None), name="active_runs"),
            models.Index(fields=["user"], condition=Q(lease__isnull=False), name="held_runs"),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def may_have_calls(self) -> bool:
        """False until it has taken a step, or was given calls. It spares a new run queries."""
        return self.direct or self.steps > 0 or self.completion_tokens > 0


class Kind(models.TextChoices):
    USER = "user"
    ASSISTANT = "assistant"  # Its text is empty when the model only called tools.
    CALL = "call"  # See `item.call`.
    BRIEF = "brief"  # The task that a sub-agent was given. A model wrote it, not the user.
    NOTICE = "notice"  # The late outcome of a call whose run went on without it.
    ERROR = "error"
    COMPACTION = "compaction"  # From here on the model is sent less of what came before.


class State(models.TextChoices):
    STREAMING = "streaming"
    DONE = "done"
    INTERRUPTED = "interrupted"  # The user stopped it; the text is what had come by then.
    DISCARDED = "discarded"  # Replaced by a retry. Readers remove it.


class Item(models.Model):
    """One entry of a transcript. `position` is its place for good; `seq` is new after every change."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="items", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="items")  # None: a notice no run has seen.
    position = models.PositiveBigIntegerField()
    seq = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    state = models.CharField(max_length=12, choices=State, default=State.DONE)
    text = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)
    native = models.JSONField(null=True)  # What only the model that wrote it understands.
    # Deputy's own words on it: an answer's `sources` and `notes`, what a compaction leaves out, or a message's
    # `files`, whether it was `scheduled`, and its `untyped` parts.
    details = models.JSONField(default=dict)
    about = models.ForeignKey("ToolCall", models.CASCADE, null=True, related_name="notices")  # For a notice.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["conversation", "position"], name="one_item_per_position")]
        indexes = [
            models.Index(fields=["conversation", "seq"]),
            models.Index(fields=["conversation"], condition=Q(run=None), name="unseen_notices"),
        ]

    def __str__(self) -> str:
        return f"Item {self.pk}"

    @property
    def error(self) -> str:
        """Of an error item, in the reader's language."""
        return phrases.translated(phrases.from_json(self.details.get("phrase", self.text)))


class ToolCall(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="calls")
    item = models.OneToOneField(Item, models.CASCADE, related_name="call")
    message = models.ForeignKey(Item, models.CASCADE, related_name="calls")  # The assistant item that made the call.
    name = models.CharField(max_length=200)
    arguments = models.TextField()  # As the model wrote them, which may not be JSON.

    status = models.CharField(max_length=12, choices=CallStatus, default=CallStatus.PENDING)
    topic = models.CharField(max_length=300, blank=True)  # What it is about, such as the subject of the mail it reads.
    progress = models.TextField(blank=True)
    wait = models.CharField(max_length=12, choices=Wait, blank=True)
    approval = models.OneToOneField("approvals.Approval", models.SET_NULL, null=True, related_name="call")
    need = models.JSONField(default=dict)  # While it waits for a connection: provider, scopes, reason, account_id.
    reference = models.CharField(max_length=100, blank=True)  # The coding task or child run that it started.
    detached = models.BooleanField(default=False)  # The model was told "submitted, not finished".

    result = PhraseField(blank=True)  # What the model is told.
    sources = models.JSONField(default=list)  # Who wrote which part of the result: label, name, at, text.
    images = models.JSONField(default=list)  # The ids of the files that the model is to see with the result.
    download = models.JSONField(null=True)  # A Markdown file for the user: filename, text.
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["wait"], condition=Q(ended_at=None), name="open_calls"),
            models.Index(fields=["ended_at"], condition=Q(status="unknown"), name="unknown_calls"),
        ]

    def __str__(self) -> str:
        return f"{self.name} call {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    def get_status_display(self) -> str:  # type: ignore[no-redef]
        # A sub-agent or a coding task may have done a good deal before it was cancelled.
        stopped = self.status == CallStatus.CANCELLED and self.reference
        return str(_("Stopped") if stopped else CallStatus(self.status).label)


class Handle(models.Model):
    """A short name, such as m3, by which the model knows a mail, an event or the like in one conversation."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="handles", db_index=False)
    letter = models.CharField(max_length=1)
    number = models.PositiveIntegerField()
    reference = models.CharField(max_length=1000)  # The provider's id.
    title = models.CharField(max_length=300)
    link = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "letter", "number"], name="one_thing_per_handle")
        ]

    def __str__(self) -> str:
        return f"{self.letter}{self.number}"


class Usage(models.Model):
    """One person's use of one model on one day (UTC). Apart from runs, so that deleting a chat refunds nothing."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="usage", db_index=False)
    day = models.DateField(db_index=True)
    model = models.CharField(max_length=50, blank=True)
    membership = models.CharField(max_length=64, blank=True)  # A hash of `groups`, so that a move starts a new row.
    tokens = models.PositiveBigIntegerField(default=0)  # All that the first release counted.
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    cached_tokens = models.PositiveBigIntegerField(default=0)  # A part of the prompt's.
    completion_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.DecimalField(max_digits=18, decimal_places=8, default=0)

    class Meta:
        verbose_name = verbose_name_plural = _("usage")
        constraints = [
            models.UniqueConstraint(fields=["user", "day", "model", "membership"], name="one_usage_per_day_and_model")
        ]

    def __str__(self) -> str:
        return f"{self.tokens} tokens on {self.day}"


class UsageGroup(models.Model):
    """A group that the person was in at the time. What they used stays with it when they leave or it is deleted."""

    usage = models.ForeignKey(Usage, models.CASCADE, related_name="groups")
    group_id = models.IntegerField()
    name = models.CharField(max_length=150)
    day = models.DateField()  # The usage's, so that an index finds a group's month.

    class Meta:
        default_permissions = []
        indexes = [models.Index(fields=["group_id", "day"])]

    def __str__(self) -> str:
        return self.name

import uuid
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.base.phrase_field import PhraseField

CHANNEL = "schedule"  # Of the conversations that a schedule starts.
MOST_SCHEDULES, LONGEST_PROMPT, LONGEST_NAME = 20, 4000, 80


class Schedule(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="schedules")
    is_today = models.BooleanField(default=False)  # It fills the Today page.
    # Today's are empty until the person changes them, so that they follow the person's language.
    name = models.CharField(max_length=LONGEST_NAME, blank=True)
    prompt = models.TextField(blank=True)
    untyped = models.JSONField(default=list)  # The parts of the prompt that are not the person's own words.
    cron = models.CharField(max_length=200)
    zone_name = models.CharField(max_length=64)
    by_mail = models.BooleanField(default=True)
    by_feishu = models.BooleanField(default=True)

    next_at = models.DateTimeField(null=True, db_index=True)  # None while it is paused.
    pause_reason = PhraseField(blank=True)  # Empty if the person paused it.
    paused_for = models.CharField(max_length=100, blank=True)  # The provider whose connection would resume it.
    failures = models.PositiveSmallIntegerField(default=0)  # In a row.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["user"], condition=Q(is_today=True), name="one_today_each")]

    def __str__(self) -> str:
        return f"Schedule {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("schedule", args=[self.pk])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.zone_name)

    @property
    def paused(self) -> bool:
        return self.next_at is None

    @property
    def title(self) -> str:
        return self.name or str(_("Today"))

    @property
    def request(self) -> str:
        return self.prompt or str(
            _(
                "Prepare my day from the lists below. First say in two sentences what matters most. Then ask for all "
                "of these at once: a short reply to each mail that needs my answer, five at most; one card that "
                "archives the newsletters and notices that need nothing from me; and an answer to each open invitation."
            )
        )


class Outcome(models.TextChoices):
    """How things stood when the run first came to rest."""

    RUNNING = "running", _("Running")
    WAITING = "waiting", _("Waits for you")
    DONE = "done", _("Finished")
    FAILED = "failed", _("Failed")
    STOPPED = "stopped", _("Stopped")
    SKIPPED = "skipped", _("Skipped")


class Firing(models.Model):
    """One time of a schedule, and what came of it."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="firings", db_index=False)
    due_at = models.DateTimeField()  # The earliest time that it stands for, or that of the person's click.
    run = models.OneToOneField("chat.Run", models.SET_NULL, null=True, related_name="firing")
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.RUNNING)
    cause = PhraseField(blank=True)  # Why it failed or was skipped.
    # Telling the person, while that is still to do.
    mail_at = models.DateTimeField(null=True)
    mail_attempts = models.PositiveSmallIntegerField(default=0)
    for_feishu = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="one_firing_per_time")]
        indexes = [
            models.Index(fields=["outcome"], condition=Q(outcome="running"), name="running_firings"),
            models.Index(fields=["mail_at"], condition=Q(mail_at__isnull=False), name="firings_to_mail"),
            models.Index(fields=["for_feishu"], condition=Q(for_feishu=True), name="firings_for_feishu"),
        ]

    def __str__(self) -> str:
        return f"Firing {self.pk}"

    @property
    def path(self) -> str:
        """The page on which the person finds what came of it."""
        if self.run is None:
            return self.schedule.get_absolute_url()
        return reverse("today") if self.schedule.is_today else reverse("conversation", args=[self.run.conversation_id])

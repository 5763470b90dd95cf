"""What a scheduled run came to when it first rested, and what follows for its schedule."""

from contextlib import suppress

from django.conf import settings
from django.http import Http404
from django.utils import timezone

from approvals.audit import actions as audit
from approvals.base import phrases
from approvals.base.phrases import phrase
from assistant.chat import notes, status
from assistant.chat.models import Kind, Run, RunStatus, State, Wait
from assistant.identity import providers
from assistant.schedules import actions
from assistant.schedules.models import Firing, Outcome, Schedule

MOST_FAILURES = 3


def judge_rested() -> None:
    unjudged = Firing.objects.filter(outcome=Outcome.RUNNING)
    for firing in unjudged.exclude(run__status__in=status.BUSY).select_related("schedule"):
        with suppress(Http404), audit.atomic():
            row = actions.locked(firing.schedule)
            if current := unjudged.filter(pk=firing.pk).select_related("run").first():
                _judge(row, current)


def _judge(row: Schedule, firing: Firing) -> None:
    run = firing.run
    if run is None or run.status == RunStatus.CANCELLED:
        conclude(row, firing, Outcome.STOPPED)
    elif status.shown_status(run) in status.BUSY:
        return
    elif cause := _failure(run):
        conclude(row, firing, Outcome.FAILED, cause)
    elif run.status == RunStatus.COMPLETED:
        conclude(row, firing, Outcome.DONE)
    else:
        needs = (call.need for call in status.open_calls(run).filter(wait=Wait.CONNECTION))
        if provider := next((need["provider"] for need in needs if need["reason"] in ("expired", "missing")), ""):
            reason = phrase(
                "%(service)s is not connected. Connect it, and this goes on.", service=providers.get(provider).label
            )
            actions.pause_for_trouble(row, reason, provider)
        conclude(row, firing, Outcome.WAITING)


def _failure(run: Run) -> str:
    """An answer that rests on no result is a failure too."""
    last = run.items.filter(kind__in=[Kind.ASSISTANT, Kind.ERROR], state=State.DONE).last()
    if last and last.kind == Kind.ERROR:
        return phrases.from_json(last.details["phrase"])
    return (
        phrase(notes.WORDS[notes.READS_FAILED]) if last and notes.READS_FAILED in last.details.get("notes", ()) else ""
    )


def conclude(row: Schedule, firing: Firing, outcome: Outcome, cause: str = "") -> None:
    """The caller holds the schedule's row."""
    firing.outcome, firing.cause = outcome, cause
    if outcome != Outcome.STOPPED:
        row.failures = row.failures + 1 if outcome == Outcome.FAILED else 0
        firing.mail_at = timezone.now() if row.by_mail and settings.DEPUTY_SMTP_HOST and row.user.email else None
        firing.for_feishu = row.by_feishu and bool(settings.DEPUTY_FEISHU_APP_ID)
    if row.failures >= MOST_FAILURES:
        reason = phrase("It failed %(count)s times in a row. %(cause)s", count=row.failures, cause=cause)
        actions.pause_for_trouble(row, reason)
    firing.save()
    row.save()

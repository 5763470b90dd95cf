"""Starting a schedule's runs. A time is claimed in the transaction that makes its run, so it fires exactly once."""

from contextlib import suppress
from datetime import datetime

import structlog
from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.utils import formats, timezone, translation
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base.errors import Conflict, Problem
from approvals.base.phrases import phrase
from assistant.agent import cancel_run
from assistant.agent.start_run import start_run
from assistant.chat import runs, status
from assistant.chat.models import Conversation, Kind, Run
from assistant.chat.transcript import changing
from assistant.schedules import actions, judging, times, today
from assistant.schedules.models import CHANNEL, Firing, Outcome, Schedule

log = structlog.get_logger(__name__)

A_SWEEP = 2  # Runs that one sweep starts. The rest come in the next seconds, so that live chats stay quick.
MOST_KEPT = 50  # Firings of each schedule.
STILL_RUNNING = phrase("The last run is still at work.")
BROKE = phrase("Something went wrong inside Deputy. An admin finds the cause in its log.")
NEXT_RUN = phrase("The schedule ran again before this was confirmed.")


def fire_due() -> None:
    """Those that have waited longest first, and one of each person's at a time."""
    due = Schedule.objects.filter(next_at__lte=timezone.now(), user__is_active=True).order_by("next_at")
    for _place in range(A_SWEEP):
        running = Firing.objects.filter(outcome=Outcome.RUNNING)
        schedule = due.exclude(user__in=running.values("schedule__user")).select_related("user").first()
        if schedule is None or running.count() >= settings.DEPUTY_SCHEDULED_RUNS:
            return
        fire(schedule)


@audit.atomic()
def fire(schedule: Schedule) -> None:
    # The WHERE clause is the lock. The next time is counted from now, so times that were missed become this one.
    unclaimed = Schedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at, cron=schedule.cron)
    if schedule.next_at is None or not unclaimed.update(next_at=times.next_time(schedule.cron, schedule.zone)):
        return
    row, due_at = actions.locked(schedule), schedule.next_at
    if row.firings.filter(due_at=due_at).exists():  # It was set anew on a host whose clock is behind.
        return
    try:
        with audit.atomic():
            _start(row, due_at)
    except Conflict as busy:
        row.firings.create(due_at=due_at, outcome=Outcome.SKIPPED, cause=busy.detail)
    except Problem as refusal:
        judging.conclude(row, row.firings.create(due_at=due_at), Outcome.FAILED, refusal.detail)
    except (OperationalError, InterfaceError):
        raise  # Without the database nothing is claimed, and the next sweep tries again.
    except Exception:  # Or this schedule would stay the first that is due, and hold up everyone's.
        log.exception("schedule not started", schedule=str(row.pk))
        judging.conclude(row, row.firings.create(due_at=due_at), Outcome.FAILED, BROKE)
    _forget_old(row)


@audit.atomic()
def run_now(schedule: Schedule) -> Run:
    """The person's own click. It moves no time of the schedule, and works on a paused one."""
    row = actions.locked(schedule)
    run = _start(row, timezone.now())
    _forget_old(row)
    return run


def last_run(schedule: Schedule) -> Run | None:
    return Run.objects.filter(firing__schedule=schedule).select_related("conversation").order_by("-firing__pk").first()


def _start(row: Schedule, due_at: datetime) -> Run:
    user = row.user
    if earlier := last_run(row):
        _make_way(earlier, archive=row.is_today)
    with translation.override(user.last_language):
        day = formats.date_format(timezone.localtime(timezone=row.zone), _("j M, H:i"))
        run = start_run(
            user,
            row.request,
            title=f"{row.title} · {day}",
            calls=today.reads(user) if row.is_today else (),
            details={"scheduled": True, "untyped": row.untyped},
            channel=CHANNEL,
        )
    Conversation.objects.filter(pk=run.conversation_id).update(unread=True)
    row.firings.create(due_at=due_at, run=run)
    audit.record("schedule.fired", subject=user, target=row, due_at=due_at, run=str(run.pk))
    return run


def _make_way(earlier: Run, *, archive: bool) -> None:
    """Cards that nobody has confirmed give way to the new run's. A chat in which the person wrote is left alone."""
    conversation = earlier.conversation
    if conversation.items.filter(kind=Kind.USER).count() > 1:
        return
    # To lock a chat is to move it up the person's list, so one with nothing open is not touched.
    if conversation.runs.filter(runs.UNFINISHED).exists():
        with suppress(Conversation.DoesNotExist), changing(conversation.pk) as transcript:
            latest = status.latest_run(conversation)
            if latest and status.shown_status(latest) in status.BUSY:
                raise Conflict(STILL_RUNNING, code="still_running")
            cancel_run.supersede_all(transcript, NEXT_RUN)
    if archive:
        Conversation.objects.filter(pk=conversation.pk).update(archived=True, unread=False)


def _forget_old(row: Schedule) -> None:
    row.firings.filter(pk__in=list(row.firings.values_list("pk", flat=True)[MOST_KEPT:])).delete()

"""The moves of a run that `states` allows. Each is made inside the conversation's lock."""

from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from approvals.base import phrases
from assistant.chat import signals
from assistant.chat.backlog import Backlog
from assistant.chat.models import CallStatus, Item, Kind, Run, RunStatus, State
from assistant.chat.states import move
from assistant.chat.transcript import Transcript

# Active, or ended with a call that goes on. It joins the calls, so a run may be found more than once.
UNFINISHED = Q(ended_at=None) | Q(calls__isnull=False, calls__ended_at=None)

BACKLOG = Backlog(
    Run,
    wanted=lambda: Q(ended_at=None, status__in=[RunStatus.QUEUED, RunStatus.RUNNING]),
    until="due_at",
    person="user_id",
    per_person=lambda: settings.DEPUTY_RUNS_PER_PERSON,
    task="assistant.agent.tasks.advance",
    queue="celery",
)


def start(transcript: Transcript, user_id: int, **fields: Any) -> Run:
    run = Run.objects.create(conversation_id=transcript.id, user_id=user_id, **BACKLOG.claimed(), **fields)
    _send(run)
    return run


def queue(run: Run, **fields: Any) -> None:
    move(run, RunStatus.QUEUED, **BACKLOG.claimed(), **fields)
    _send(run)


def wake(run: Run) -> None:
    """Queue a waiting run, if it has something to do now."""
    run.refresh_from_db(fields=["status"])
    if run.status == RunStatus.WAITING and not is_held_up(run):
        queue(run)


def is_held_up(run: Run) -> bool:
    """Whether it has open calls, and all of them wait."""
    statuses = set(run.calls.filter(ended_at=None, detached=False).values_list("status", flat=True))
    return statuses == {CallStatus.WAITING}


def wait(run: Run) -> None:
    move(run, RunStatus.WAITING, lease=None, due_at=None)
    _announce_rest(run)


def end(transcript: Transcript, run: Run, status: RunStatus, error: str = "") -> None:
    move(run, status, error=error, note="", lease=None, due_at=None, ended_at=timezone.now())
    if status != RunStatus.COMPLETED:
        mark_unfinished_answers(transcript, run, State.INTERRUPTED)
    if error:
        transcript.add(Kind.ERROR, run, text=error, details={"phrase": phrases.to_json(error)})
    _announce_rest(run)


def mark_unfinished_answers(transcript: Transcript, run: Run, state: State) -> None:
    for item_id in run.items.filter(state=State.STREAMING).values_list("pk", flat=True):
        transcript.change(item_id, state=state)


def active_root(transcript: Transcript) -> Run | None:
    return Run.objects.filter(conversation_id=transcript.id, root=None, ended_at=None).first()


def follow_up(transcript: Transcript, user_id: int) -> None:
    """Start a run for the notices that none has seen, if the conversation is idle."""
    if _unseen_notices(transcript.id) and active_root(transcript) is None:
        adopt_notices(start(transcript, user_id))


def adopt_notices(run: Run) -> None:
    if unseen := list(_unseen_notices(run.conversation_id)):
        Item.objects.filter(pk__in=unseen).update(run=run)


def give_back_notices(run: Run) -> None:
    """A run that answers a message and is stopped leaves the notices that it had no time to report to the next."""
    if run.items.filter(kind=Kind.USER).exists():
        answered = run.items.filter(kind=Kind.ASSISTANT, state=State.DONE).aggregate(at=Max("position"))["at"] or 0
        run.items.filter(kind=Kind.NOTICE, position__gt=answered).exclude(about__run=run).update(run=None)


def _unseen_notices(conversation_id: UUID) -> QuerySet[Item, int]:
    unseen = Item.objects.filter(conversation_id=conversation_id, run=None, conversation__user__is_active=True)
    return unseen.order_by().values_list("pk", flat=True)


def update(run: Run, **fields: Any) -> None:
    """Store columns other than the status."""
    for name, value in fields.items():
        setattr(run, name, value)
    run.save(update_fields=fields)


def _send(run: Run) -> None:
    BACKLOG.send(run.pk)
    transaction.on_commit(partial(signals.queued.send_robust, Run, run=run))


def _announce_rest(run: Run) -> None:
    transaction.on_commit(partial(signals.rested.send_robust, Run, run=run))

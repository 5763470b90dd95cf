"""The changes of a run's status. Each is made inside the conversation's lock."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assistant.chat import signals
from assistant.chat.models import CallStatus, Item, Kind, Run, RunStatus, State
from assistant.chat.transcript import Transcript

# How long a queued run may go unclaimed before a sweep takes its message for lost.
PATIENCE = timedelta(seconds=3)


def start(transcript: Transcript, user_id: int, **fields: Any) -> Run:
    run = Run.objects.create(conversation_id=transcript.id, user_id=user_id, due_at=_due(), **fields)
    signals.queued.send(Run, run=run)
    return run


def queue(run: Run, **fields: Any) -> None:
    update(run, status=RunStatus.QUEUED, lease=None, due_at=_due(), **fields)
    signals.queued.send(Run, run=run)


def wake(run: Run) -> None:
    """Queue a waiting run, if it has something to do now."""
    run.refresh_from_db(fields=["status"])
    if run.status == RunStatus.WAITING and not is_held_up(run):
        queue(run)


def is_held_up(run: Run) -> bool:
    """Whether it has open calls, and all of them wait."""
    statuses = set(run.calls.filter(ended_at=None, detached=False).values_list("status", flat=True))
    return statuses == {CallStatus.WAITING}


def park(run: Run) -> None:
    update(run, status=RunStatus.WAITING, lease=None, due_at=None)
    _announce_rest(run)


def end(transcript: Transcript, run: Run, status: RunStatus, error: str = "") -> None:
    update(run, status=status, error=error, note="", lease=None, due_at=None, ended_at=timezone.now())
    if status != RunStatus.COMPLETED:
        close_streams(transcript, run, State.INTERRUPTED)
    if error:
        transcript.add(Kind.ERROR, run, text=error)
    _announce_rest(run)


def close_streams(transcript: Transcript, run: Run, state: State) -> None:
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


def _unseen_notices(conversation_id: UUID) -> QuerySet[Item, int]:
    unseen = Item.objects.filter(conversation_id=conversation_id, run=None, conversation__user__is_active=True)
    return unseen.order_by().values_list("pk", flat=True)


def update(run: Run, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(run, name, value)
    run.save(update_fields=fields)


def _announce_rest(run: Run) -> None:
    transaction.on_commit(partial(signals.rested.send_robust, Run, run=run))


def _due() -> datetime:
    return timezone.now() + PATIENCE

"""The steps that every change to a task shares. A task's row is locked before its approvals' rows, always."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import signature
from django.db.models import F, TextField, Value
from django.db.models.functions import Concat
from django.http import Http404
from django.utils import timezone

from approvals.audit import actions as audit
from approvals.base import leases
from approvals.base.queue import enqueue, is_empty
from approvals.base.text import storable, storable_json
from sandbox.models import Status, Task

QUEUE = "sandbox"


def host_queue(host: str) -> str:
    return f"{QUEUE}.{host}"


@contextmanager
def locked(task: Task) -> Iterator[Task]:
    """A transaction that holds the task's row, read afresh."""
    with audit.atomic():
        row = Task.objects.select_for_update(no_key=True).filter(pk=task.pk).first()
        if row is None:
            raise Http404("There is no such task.")
        yield row


def change(row: Task, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(row, name, storable(value) if isinstance(value, str) else value)
    row.save(update_fields=list(fields))


def emit(row: Task, kind: str, /, **payload: Any) -> None:
    """Append an event. The row must be locked, which is what keeps the numbers in order and without gaps."""
    change(row, last_event=row.last_event + 1)
    row.events.create(number=row.last_event, kind=kind, payload=storable_json(payload))


def note(task: Task, text: str) -> None:
    """Add a line to the task's log."""
    line = storable(f"{timezone.now().isoformat(timespec='seconds')} {text}\n")
    Task.objects.filter(pk=task.pk).update(notes=Concat(F("notes"), Value(line), output_field=TextField()))


def record(event: str, task: Task, **fields: Any) -> None:
    audit.record(event, subject=task.user, target=task, **fields)


def wake(task: Task) -> None:
    """Queue the task, unless it is in the queue or a worker has it. A message that was lost lapses as a lease does."""
    idle = Task.objects.filter(pk=task.pk).exclude(leased_until__gt=timezone.now())
    if idle.update(lease=None, leased_until=leases.expiry()):
        _dispatch(task)


def received(task_id: str) -> None:
    """The task's message has left the queue."""
    Task.objects.filter(pk=task_id, lease=None).update(leased_until=None)


def extend_waits() -> None:
    """A message is taken for lost only when its queue is empty."""
    overdue = Task.objects.unfinished().filter(lease=None, leased_until__lte=timezone.now())
    for host in set(overdue.values_list("host", flat=True)):
        if not is_empty(_queue(host)):
            overdue.filter(host=host).update(leased_until=leases.expiry())


def _queue(host: str) -> str:
    """Any worker's, until the task has started, and then that of its own host."""
    return host_queue(host) if host else QUEUE


def _dispatch(task: Task) -> None:
    enqueue(signature("sandbox.tasks.advance"), task.pk, queue=_queue(task.host))


def end(row: Task, status: Status, reason: str = "") -> bool:
    """Settle how the locked task ends, unless that is settled. Its worker then stops it and collects its results."""
    if row.ending:
        return False
    change(row, ending=status, reason=reason, token_hash="")
    if row.lease:  # Its worker may be dead, and the agent must be stopped before the lease lapses.
        _dispatch(row)
    else:
        wake(row)
    return True


def fail(task: Task, reason: str) -> None:
    with locked(task) as row:
        end(row, Status.FAILED, reason)

"""Rows that need a worker, shared fairly between people. Each is claimed for the queue first, and then sent to it.

| `lease` | The `until` column | The row |
| --- | --- | --- |
| empty | empty | waits for its turn |
| empty | set | is in the queue |
| set | ahead | is being worked on |
| set | past | was left by a dead worker |
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from celery import signature
from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.base import leases, queue
from approvals.base.leases import Lease

# A message that no worker has taken by then is lost, if its queue is empty. In a queue that is not, it may only be
# behind others, and is given much longer.
PATIENCE = timedelta(seconds=3)
PATIENCE_BEHIND_OTHERS = timedelta(minutes=5)


@dataclass(frozen=True)
class Backlog:
    model: type[models.Model]
    wanted: Callable[[], Q]  # The rows that a worker could start on now.
    until: str  # The column for the end of a lease, or of the patience with the queue.
    person: str  # The column for whose work it is.
    per_person: Callable[[], int]  # How many of one person's rows may be worked on at once.
    task: str
    queue: str

    def claimed(self) -> dict[str, datetime | None]:
        """The columns of a row that is in the queue, for a caller that writes them itself and then calls `send`."""
        return {"lease": None, self.until: timezone.now() + PATIENCE}

    def send(self, pk: object) -> None:
        queue.enqueue(signature(self.task), pk, queue=self.queue)

    def admits(self, lease: Lease, person: int, at_work: int, **put_back: Any) -> bool:
        """Whether a row that was just taken may be worked on. If not, it is put back, to wait for its turn.

        `at_work` is how many of the person's rows are held, counted after the taking: of workers that take at once,
        the last sees all, so the limit needs no lock.
        """
        if at_work <= self.per_person():
            return True
        lease.release(**put_back)
        self.dispatch(person)
        return False

    def dispatch(self, person: int) -> None:
        """Queue as much of this person's waiting work as there is room for."""
        self._dispatch(self._rows(self.wanted(), **{self.person: person}), lost_before=None)

    def sweep(self) -> None:
        """The same for everybody, and for the work whose message was lost."""
        wanted, now = self._rows(self.wanted()), timezone.now()
        if wanted.exists():
            self._dispatch(wanted, lost_before=now if queue.is_empty(self.queue) else now - PATIENCE_BEHIND_OTHERS)

    def _dispatch(self, wanted: models.QuerySet[Any], lost_before: datetime | None) -> None:
        now, waiting, busy = timezone.now(), [], Counter[int]()
        for pk, person, lease, until in wanted.order_by("created_at").values_list(
            "pk", self.person, "lease", self.until
        ):
            given_up_at = now if lease else lost_before
            if until is None or (given_up_at and until <= given_up_at):
                waiting.append((person, self._rows(pk=pk, lease=lease, **{self.until: until}), pk))
            elif lease is None:
                busy[person] += 1
        if waiting:
            busy.update(self._rows(leases.held(self.until)).values_list(self.person, flat=True))
        for person, unchanged, pk in waiting:
            if busy[person] < self.per_person():
                busy[person] += 1
                if unchanged.filter(self.wanted()).update(**self.claimed()):
                    self.send(pk)

    def _rows(self, *conditions: Q, **values: Any) -> models.QuerySet[Any]:
        return self.model._default_manager.filter(*conditions, **values)

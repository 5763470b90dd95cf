"""One worker's stretch of work on a task: what it may write, how long it has worked, and when it must stop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Q

from approvals.base.leases import Lease, LeaseLost
from approvals.base.phrases import phrase
from sandbox import journal
from sandbox.models import Status, Task

PULSE_SECONDS = 0.2
SAVE_SECONDS = 5  # The most working time that a worker's death leaves uncounted.


class Ending(Exception):
    """How the task ends has been settled."""


class Stretch:
    def __init__(self, task: Task) -> None:
        self.task = task  # As it was when last locked.
        self.lease = Lease(Task, task.pk, "leased_until")
        self._started = self._pulsed = self._saved = time.monotonic()

    def take(self) -> bool:
        if not self.lease.take(Q(ended_at=None) & ~Q(host="")):
            return False
        self.task.refresh_from_db()
        self._started -= self.task.seconds_worked
        return True

    def release(self) -> None:
        self.lease.release(seconds_worked=self.seconds_worked)

    @property
    def seconds_worked(self) -> float:
        """Nobody holds the lease while a task waits for a person, so waiting does not count."""
        return time.monotonic() - self._started

    @contextmanager
    def locked(self, *, ending_ok: bool = False) -> Iterator[Task]:
        """The task's row, if it is still this worker's to write."""
        with journal.locked(self.task) as row:
            if row.lease != self.lease.token or row.ended_at:
                raise LeaseLost
            if row.ending and not ending_ok:
                raise Ending
            yield row
        self.task = row

    def end(self, status: Status, reason: str = "") -> None:
        with self.locked(ending_ok=True) as row:
            journal.end(row, status, reason)

    def pulse(self) -> None:
        """Raise if the work must not go on."""
        self.lease.check()
        if (now := time.monotonic()) - self._pulsed < PULSE_SECONDS:
            return
        self._pulsed, limit = now, self.task.spec.resource_limits.timeout_sec
        if self.seconds_worked > limit:
            self.end(Status.TIMED_OUT, phrase("It worked for longer than its limit of %(limit)s seconds.", limit=limit))
        if now - self._saved >= SAVE_SECONDS:
            self._saved = now
            self.lease.renew(seconds_worked=self.seconds_worked)
        if Task.objects.filter(pk=self.task.pk).exclude(ending="").exists():
            raise Ending

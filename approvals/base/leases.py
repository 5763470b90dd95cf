"""One worker at a time holds a row: a run, an approved action, a connection that it refreshes, or a coding task.

The row has a `lease` column for the holder's token, and another for when the lease ends. One thread renews all the
leases of a process. If the process dies they lapse, and a sweep hands the work to another.
"""

import threading
import uuid
from collections import defaultdict
from concurrent.futures import Future
from datetime import datetime, timedelta
from typing import Any, Self

from django.conf import settings
from django.db import models, transaction
from django.db.models import Q
from django.utils import timezone

from approvals.base import threads
from approvals.base.long_calls import long_call
from approvals.base.queue import stopping


class LeaseLost(Exception):
    """The work was stopped or deleted, or another worker has it."""


class Stopping(Exception):
    """This worker is shutting down."""


class Lease:
    """Call `take`, and then work inside `with lease:`, which keeps it renewed. `until` names the column of its end."""

    def __init__(self, model: type[models.Model], pk: object, until: str) -> None:
        self.rows: models.QuerySet[Any] = model._default_manager.all()
        self.pk, self.until, self.token = pk, until, uuid.uuid4()
        self.lost = False
        self._stirred = threading.Event()

    def take(self, wanted: Q, **changes: Any) -> bool:
        """Take the row if it is as `wanted` and nobody holds it."""
        # The WHERE clause is the lock: of two workers, one changes the row.
        free = self.rows.filter(wanted, ~held(self.until), pk=self.pk)
        return bool(free.update(lease=self.token, **{self.until: expiry()}, **changes))

    def renew(self, **changes: Any) -> None:
        """Write to the row and start the lease's time anew, or raise LeaseLost."""
        if not self._mine().update(**{self.until: expiry()}, **changes):
            raise LeaseLost

    def release(self, **changes: Any) -> None:
        """Does nothing once the lease is lost."""
        self._mine().update(lease=None, **{self.until: None}, **changes)

    def __enter__(self) -> Self:
        threads.repeat("leases", _renew_all, lambda: min(1, settings.DEPUTY_LEASE_SECONDS / 3))
        _kept.add(self)
        return self

    def __exit__(self, *error: object) -> None:
        _kept.discard(self)

    def check(self) -> None:
        """Raise if the work must not go on. It asks no database, and so may learn of a loss a second late."""
        if self.lost:
            raise LeaseLost
        if stopping.is_set():
            raise Stopping

    def watch(self, future: Future[Any]) -> None:
        future.add_done_callback(lambda _: self.stir())

    def pause(self, seconds: float) -> None:
        """Wait until a watched future is done or the time is up, and then `check`."""
        with long_call():
            self._stirred.wait(max(seconds, 0))
        self._stirred.clear()
        self.check()

    def stir(self, *, lost: bool = False) -> None:
        """End a pause."""
        self.lost = self.lost or lost
        self._stirred.set()

    def _mine(self) -> models.QuerySet[Any]:
        return self.rows.filter(pk=self.pk, lease=self.token)


_kept: set[Lease] = set()


def held(until: str) -> Q:
    return Q(lease__isnull=False, **{f"{until}__gt": timezone.now()})


def expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.DEPUTY_LEASE_SECONDS)


def _renew_all() -> None:
    by_table = defaultdict(list)
    for lease in list(_kept):
        by_table[lease.rows.model].append(lease)
    for leases in by_table.values():
        _renew(leases)


def _renew(leases: list[Lease]) -> None:
    until = leases[0].until
    rows = leases[0].rows.filter(pk__in=[each.pk for each in leases], lease__in=[each.token for each in leases])
    ends = dict(rows.values_list("lease", until))
    for lease in leases:
        if lease.token not in ends or stopping.is_set():
            lease.stir(lost=lease.token not in ends)
    ageing = expiry() - timedelta(seconds=settings.DEPUTY_LEASE_SECONDS / 4)
    if any(end and end < ageing for end in ends.values()):
        with transaction.atomic():
            # One row that is locked must not cost the others their leases. The next round renews it.
            unlocked = list(rows.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
            rows.filter(pk__in=unlocked).update(**{until: expiry()})

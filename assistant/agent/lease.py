"""One worker at a time drives a run. It holds a lease, which a thread renews; without it, it cannot write."""

import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import structlog
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F, Q
from django.utils import timezone

from approvals.base.queue import stopping
from assistant.agent import drafts
from assistant.chat.models import Conversation, Run, RunStatus
from assistant.chat.transcript import Transcript, changing

log = structlog.get_logger(__name__)


class LeaseLost(Exception):
    """The run was stopped or deleted, or another worker has it."""


class Stopping(Exception):
    """This worker is shutting down."""


class Lease:
    def __init__(self, run: Run, token: uuid.UUID) -> None:
        self.run = run
        self.token = token
        self.root = run.root or run
        self.lost = False
        self._stirred = threading.Event()
        self._counted = time.monotonic()

    @property
    def seconds_left(self) -> float:
        return float(settings.DEPUTY_RUN_SECONDS - self.root.work_seconds - (time.monotonic() - self._counted))

    @contextmanager
    def writing(self, steps: int = 0, prompt_tokens: int = 0, completion_tokens: int = 0) -> Iterator[Transcript]:
        """Lock the conversation, provided that the lease still holds. The numbers are added to the run's counters."""
        try:
            with changing(self.run.conversation_id) as transcript:
                self._count(steps, prompt_tokens, completion_tokens)
                yield transcript
        except Conversation.DoesNotExist:
            raise LeaseLost from None

    def _count(self, steps: int, prompt_tokens: int, completion_tokens: int) -> None:
        now, is_root = time.monotonic(), self.root is self.run
        seconds = now - self._counted
        own_seconds, own_steps = (seconds, steps) if is_root else (0, 0)
        if not _add(self.run.pk, self.token, _expiry(), own_seconds, own_steps, prompt_tokens, completion_tokens):
            raise LeaseLost
        self._counted = now
        if is_root:
            self.root.work_seconds += seconds
            self.root.steps += steps
        else:  # Other sub-agents count on the same root.
            Run.objects.filter(pk=self.root.pk).update(
                work_seconds=F("work_seconds") + seconds, steps=F("steps") + steps
            )
            self.root.refresh_from_db(fields=["work_seconds", "steps"])

    def watch(self, future: Future[Any]) -> None:
        future.add_done_callback(lambda _: self._stirred.set())

    def pause(self, seconds: float) -> None:
        """Wait, with no database connection, until a watched future is done or the time is up."""
        connection.close()
        self._stirred.wait(max(seconds, 0))
        self._stirred.clear()
        self.check()

    def check(self) -> None:
        if self.lost:
            raise LeaseLost
        if stopping.is_set():
            raise Stopping

    def stir(self, *, lost: bool) -> None:
        self.lost = self.lost or lost
        self._stirred.set()


_held: set[Lease] = set()
_starting = threading.Lock()


@contextmanager
def take(run_id: str) -> Iterator[Lease | None]:
    """The lease on a queued or abandoned run, or None if there is none to take."""
    token = uuid.uuid4()
    taken = _take(uuid.UUID(run_id), token, timezone.now(), _expiry())
    run = Run.objects.select_related("user", "root", "conversation").filter(pk=run_id).first() if taken else None
    if run is None or run.lease != token:
        yield None
        return
    with _starting:
        _start()
    _held.add(lease := Lease(run, token))
    try:
        yield lease
    finally:
        _held.discard(lease)


def _take(pk: uuid.UUID, token: uuid.UUID, now: datetime, expiry: datetime) -> int:
    # The WHERE clause is the lock: of two deliveries of one task, one changes the row.
    free = Q(status=RunStatus.QUEUED) | Q(status=RunStatus.RUNNING, due_at__lt=now)
    return Run.objects.filter(free, pk=pk).update(status=RunStatus.RUNNING, lease=token, due_at=expiry)


def _add(
    pk: uuid.UUID, token: uuid.UUID, expiry: datetime, seconds: float, steps: int, prompt: int, completion: int
) -> int:
    amounts = {"work_seconds": seconds, "steps": steps, "prompt_tokens": prompt, "completion_tokens": completion}
    sums = {name: F(name) + amount for name, amount in amounts.items()}
    return Run.objects.filter(pk=pk, lease=token).update(due_at=expiry, **sums)


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.DEPUTY_LEASE_SECONDS)


@cache
def _start() -> None:
    threading.Thread(target=_keep, name="leases", daemon=True).start()


def _keep() -> None:
    while True:
        time.sleep(min(1, settings.DEPUTY_LEASE_SECONDS / 3))
        if leases := list(_held):
            try:
                _renew(leases)
                drafts.store()
            except DatabaseError as error:
                log.warning("leases not renewed", error=type(error).__name__)
            except Exception:
                log.exception("leases not renewed")
            finally:
                connection.close()


def _renew(leases: list[Lease]) -> None:
    runs = Run.objects.filter(pk__in=[lease.run.pk for lease in leases], lease__in=[lease.token for lease in leases])
    expiries = dict(runs.values_list("lease", "due_at"))
    for lease in leases:
        if lease.token not in expiries or stopping.is_set():
            lease.stir(lost=lease.token not in expiries)
    ageing = _expiry() - timedelta(seconds=settings.DEPUTY_LEASE_SECONDS / 4)
    if any(expiry and expiry < ageing for expiry in expiries.values()):
        with transaction.atomic():
            # A locked row is being written by its holder, which renews it, or is being stopped.
            unlocked = list(runs.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
            runs.filter(pk__in=unlocked).update(due_at=_expiry())

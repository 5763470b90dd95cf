"""A run's lease, which also counts its steps and seconds. Without it, a worker cannot write."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import F
from django.utils import timezone

from approvals.base import leases
from approvals.base.leases import LeaseLost, Stopping
from assistant import sql
from assistant.chat import runs
from assistant.chat.models import Conversation, Run, RunStatus
from assistant.chat.transcript import Transcript, changing
from assistant.identity.models import User

__all__ = ["Lease", "LeaseLost", "Stopping", "take"]


class Lease(leases.Lease):
    run: Run
    found_notices: bool  # Whether any waited for a run when this one was taken.

    def __init__(self, run_id: str) -> None:
        super().__init__(Run, run_id, until=runs.BACKLOG.until)
        self._counted = time.monotonic()

    def take_run(self) -> bool:
        values = {"run": UUID(str(self.pk)), "lease": self.token, "until": leases.expiry(), "now": timezone.now()}
        if not (taken := sql.objects(Run, sql.TAKE_RUN, **values)):
            return False
        self.run = run = taken[0]
        found: list[Any] = sql.objects(User, sql.PERSON_OF_RUN, chat=run.conversation_id, now=timezone.now())
        if not found:  # The conversation has just been deleted.
            return False
        run.user = person = found[0]
        run.conversation = Conversation.from_db(  # Its other columns are read if they are asked for.
            connection.alias, ["id", "channel", "model"], [run.conversation_id, person.chat_channel, person.chat_model]
        )
        self.found_notices = bool(person.has_notices)
        return runs.BACKLOG.admits(self, person.pk, person.at_work, status=RunStatus.QUEUED)

    @property
    def root(self) -> Run:
        return self.run.root or self.run

    @property
    def seconds_left(self) -> float:
        return float(settings.DEPUTY_RUN_SECONDS - self.root.work_seconds - (time.monotonic() - self._counted))

    @contextmanager
    def writing(self, steps: int = 0, **columns: Any) -> Iterator[Transcript]:
        """Lock the conversation, provided that the lease still holds. `columns` are stored in the run."""
        try:
            with changing(self.run.conversation_id) as transcript:
                self._count(steps, columns)
                yield transcript
        except Conversation.DoesNotExist:
            raise LeaseLost from None

    def _count(self, steps: int, columns: dict[str, Any]) -> None:
        now, is_root = time.monotonic(), self.root is self.run
        seconds = now - self._counted
        work = {"work_seconds": F("work_seconds") + seconds, "steps": F("steps") + steps}
        self.renew(**columns, **(work if is_root else {}))
        self._counted = now
        if is_root:
            self.root.work_seconds += seconds
            self.root.steps += steps
        else:  # Other sub-agents count on the same root.
            Run.objects.filter(pk=self.root.pk).update(**work)
            self.root.refresh_from_db(fields=["work_seconds", "steps"])


@contextmanager
def take(run_id: str) -> Iterator[Lease | None]:
    """The lease on a queued or abandoned run; or None if there is none to take, or the run must wait for its turn."""
    lease = Lease(run_id)
    if not lease.take_run():
        yield None
        return
    with lease:
        yield lease
    runs.BACKLOG.dispatch(lease.run.user_id)

"""The states of a run and of a tool call, and every move between them. The manual draws these tables."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _


class RunStatus(models.TextChoices):
    QUEUED = "queued", _("Queued")
    RUNNING = "running", _("Running")
    WAITING = "waiting", _("Waiting")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")
    CANCELLED = "cancelled", _("Cancelled")


ACTIVE = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.WAITING)


RUN_MOVES: dict[str, dict[str, str]] = {
    RunStatus.QUEUED: {
        RunStatus.RUNNING: "a worker takes it",
        RunStatus.CANCELLED: "stopped",
    },
    RunStatus.RUNNING: {
        RunStatus.QUEUED: "handed back",
        RunStatus.WAITING: "all its calls wait",
        RunStatus.COMPLETED: "answered",
        RunStatus.FAILED: "an error or a limit",
        RunStatus.CANCELLED: "stopped",
    },
    RunStatus.WAITING: {
        RunStatus.QUEUED: "its calls can go on",
        RunStatus.COMPLETED: "a new message, or its schedule's next run",
        RunStatus.CANCELLED: "stopped",
    },
    RunStatus.COMPLETED: {RunStatus.QUEUED: "Answer again"},
    RunStatus.FAILED: {RunStatus.QUEUED: "Retry"},
    RunStatus.CANCELLED: {RunStatus.QUEUED: "Retry"},
}


class CallStatus(models.TextChoices):
    PENDING = "pending", _("Starting")
    RUNNING = "running", _("Working")
    WAITING = "waiting", _("Waiting")
    SUCCEEDED = "succeeded", _("Done")
    FAILED = "failed", _("Failed")
    CANCELLED = "cancelled", _("Not run")
    UNKNOWN = "unknown", _("Outcome unknown")


OPEN = (CallStatus.PENDING, CallStatus.RUNNING, CallStatus.WAITING)


class Wait(models.TextChoices):
    APPROVAL = "approval"
    CONNECTION = "connection"
    AGENT = "agent"
    TASK = "task"


CALL_MOVES: dict[str, dict[str, str]] = {
    CallStatus.PENDING: {
        CallStatus.RUNNING: "started",
        CallStatus.WAITING: "needs an account",
        CallStatus.FAILED: "bad arguments",
        CallStatus.CANCELLED: "refused or stopped",
    },
    CallStatus.RUNNING: {
        CallStatus.RUNNING: "again, after a crash",
        CallStatus.WAITING: "needs an approval, an account, a sub-agent or a task",
        CallStatus.SUCCEEDED: "read",
        CallStatus.FAILED: "an error",
        CallStatus.CANCELLED: "refused or stopped",
    },
    CallStatus.WAITING: {
        CallStatus.PENDING: "connected",
        CallStatus.WAITING: "for something else",
        CallStatus.SUCCEEDED: "done",
        CallStatus.FAILED: "an error",
        CallStatus.CANCELLED: "rejected, expired or stopped",
        CallStatus.UNKNOWN: "may have happened",
    },
    CallStatus.UNKNOWN: {CallStatus.SUCCEEDED: "proof was found", CallStatus.FAILED: "it was disproved"},
}


class IllegalMove(Exception):
    """The row is in a state from which the tables allow no such move. Nothing was changed."""


def move(row: models.Model, status: RunStatus | CallStatus, **fields: Any) -> None:
    """Store a new status, with other columns. The stored status decides whether that is allowed."""
    moves = RUN_MOVES if isinstance(status, RunStatus) else CALL_MOVES
    sources = [source for source, targets in moves.items() if status in targets]
    if not type(row)._default_manager.filter(pk=row.pk, status__in=sources).update(status=status, **fields):
        raise IllegalMove(f"{row} can become {status} only from {', '.join(sources)}.")
    for name, value in {"status": status, **fields}.items():
        setattr(row, name, value)

"""The loop that drives a run. Its whole state is the transcript, so any worker can take it up at any step."""

import structlog
from django.db import InterfaceError, OperationalError
from django.utils import translation

from approvals.base.phrases import phrase
from assistant.agent import end_run
from assistant.agent.lease import Lease, LeaseLost, Stopping, take
from assistant.agent.model_step import model_step
from assistant.agent.tool_step import tool_step
from assistant.chat import runs
from assistant.chat.models import CallStatus, ToolCall
from assistant.llm.errors import ModelError

log = structlog.get_logger(__name__)


def advance_run(run_id: str) -> None:
    """Drive the run until it ends or must wait."""
    with take(run_id) as lease, structlog.contextvars.bound_contextvars(run_id=run_id):
        if lease is None:
            return
        try:
            with translation.override(lease.run.user.last_language):
                _drive_or_fail(lease)
        except LeaseLost:
            log.info("run left to its new holder, or stopped")


def _drive_or_fail(lease: Lease) -> None:
    try:
        return _drive(lease)
    except (LeaseLost, OperationalError, InterfaceError):
        raise  # Without the database nothing can be written. The lease lapses, and a sweep finds the run.
    except Stopping:
        with lease.writing():
            return runs.queue(lease.run)
    except ModelError as error:
        cause = str(error)
        log.warning("run failed", cause=cause.removesuffix(error.quoted).strip())
    except Exception:
        log.exception("run failed")
        cause = phrase(
            "Something went wrong inside Deputy. An admin finds the cause in its log, under run %(id)s.",
            id=lease.run.pk,
        )
    with lease.writing() as transcript:
        end_run.fail(transcript, lease.run, cause)


def _drive(lease: Lease) -> None:
    calls = _open_calls(lease) if lease.run.may_have_calls else []
    while True:
        lease.check()
        if not calls and lease.run.direct:
            with lease.writing() as transcript:
                return end_run.complete(transcript, lease.run)
        if not calls and not (calls := model_step(lease)):
            return
        # A call found running was a read that a dead worker left: actions are never performed from here.
        if startable := [call for call in calls if call.status != CallStatus.WAITING]:
            tool_step(lease, startable)
        with lease.writing():
            if runs.is_held_up(lease.run):
                return runs.wait(lease.run)
            calls = _open_calls(lease)


def _open_calls(lease: Lease) -> list[ToolCall]:
    return list(lease.run.calls.filter(ended_at=None, detached=False).order_by("item_id"))

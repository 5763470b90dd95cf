"""Ending a run early: it is stopped, or a new message supersedes it. Each open call still gets one truthful result."""

from functools import partial
from typing import NamedTuple

from django.db import transaction

from approvals import actions as approvals
from approvals.base.phrases import phrase
from assistant.abilities.coding.aborting import abort_task_of_call
from assistant.agent import outcomes
from assistant.chat import calls, runs
from assistant.chat.models import CallStatus, Kind, Run, RunStatus, ToolCall, Wait
from assistant.chat.transcript import Transcript


class Cause(NamedTuple):
    for_model: str  # Follows the word "because".
    for_card: str


STOPPED = Cause("the user stopped the run", phrase("The run was stopped."))
FAILED = Cause("the run failed", phrase("The run failed."))
DELETED = Cause("the conversation was deleted", phrase("The conversation was deleted."))
OFFBOARDED = Cause("the user's account was closed", phrase("The requester was offboarded."))
SUPERSEDED = phrase("A new message came before this was confirmed.")


def cancel_run(transcript: Transcript, run: Run, cause: Cause) -> None:
    """Stop the run and whatever it left to go on, even if it has ended. Only an action that is under way goes on."""
    cancel_calls(transcript, run, cause)
    for child in run.descendants.filter(calls__isnull=False, calls__ended_at=None).distinct():
        cancel_calls(transcript, child, cause)  # It was stopped before, while an action was under way.
    if run.is_active:
        runs.end(transcript, run, RunStatus.CANCELLED)


def cancel_calls(transcript: Transcript, run: Run, cause: Cause) -> None:
    because = f"because {cause.for_model}."
    for call in _open_calls(run):
        if child := Run.objects.filter(parent_call=call, ended_at=None).first():
            cancel_run(transcript, child, cause)
            calls.store_result(transcript, call, CallStatus.CANCELLED, f"Stopped, {because}{actions_of(child)}")
        elif call.wait == Wait.TASK:
            # After the commit, as a task's lock comes before its conversation's. A sweep makes up for a failure.
            transaction.on_commit(partial(abort_task_of_call, call))
            calls.store_result(transcript, call, CallStatus.CANCELLED, f"The task was aborted, {because}")
        elif call.approval_id is None:
            calls.store_result(transcript, call, CallStatus.CANCELLED, f"Stopped before it gave a result, {because}")
        elif not _cancel_approval(transcript, call, cause.for_card, only_unconfirmed=False):
            calls.update(transcript, call, detached=True)
        _keep_promise(transcript, run, call)


def _keep_promise(transcript: Transcript, run: Run, call: ToolCall) -> None:
    if call.detached and not call.is_open:
        # The model was promised a notice. It belongs to this run, so that no new one starts just to report it.
        transcript.add(Kind.NOTICE, run.root or run, about=call, text=call.result)


def supersede_run(transcript: Transcript, run: Run, reason: str = SUPERSEDED) -> None:
    """End a waiting run for a new message. What the user has confirmed goes on, and reports later."""
    for call in _cancel_unconfirmed(transcript, run, reason):
        calls.update(transcript, call, detached=True)
    if run.is_active:
        runs.end(transcript, run, RunStatus.COMPLETED)


def supersede_all(transcript: Transcript, reason: str) -> None:
    """The same for each run of an idle conversation that has left a call open."""
    unfinished = Run.objects.filter(conversation_id=transcript.id, root=None, calls__isnull=False, calls__ended_at=None)
    for run in unfinished.distinct():
        supersede_run(transcript, run, reason)


def actions_of(child: Run) -> str:
    """Deputy's own record of a sub-agent's actions, so that the parent need not take its word."""
    actions = child.calls.exclude(approval=None).order_by("item_id")
    listed = "; ".join(f"{call.name}: {'under way' if call.is_open else call.status}" for call in actions)
    return f" Its actions, by Deputy's own record: {listed or 'none'}."


def _cancel_unconfirmed(transcript: Transcript, run: Run, reason: str) -> list[ToolCall]:
    """Gives the calls that go on."""
    kept = []
    for call in _open_calls(run):
        if child := Run.objects.filter(parent_call=call, ended_at=None).first():
            if _cancel_unconfirmed(transcript, child, reason):
                kept.append(call)
            else:
                runs.end(transcript, child, RunStatus.CANCELLED)
                result = f"Cancelled. {reason}{actions_of(child)}"
                calls.store_result(transcript, call, CallStatus.CANCELLED, result)
        elif call.approval_id is None and call.wait != Wait.TASK:
            result = "Cancelled. Nothing was done: the user sent a new message instead of connecting the account."
            calls.store_result(transcript, call, CallStatus.CANCELLED, result)
        elif call.wait == Wait.TASK or not _cancel_approval(transcript, call, reason, only_unconfirmed=True):
            kept.append(call)
        _keep_promise(transcript, run, call)
    return kept


def _cancel_approval(transcript: Transcript, call: ToolCall, reason: str, *, only_unconfirmed: bool) -> bool:
    """Cancel the call's approval if that is still possible. Gives whether it is over, and the call has its result."""
    if call.approval:
        approvals.cancel(call.approval, reason, only_unconfirmed=only_unconfirmed)
    if result := outcomes.of_approval(call):
        calls.store_result(transcript, call, *result)
    return result is not None


def _open_calls(run: Run) -> list[ToolCall]:
    return list(run.calls.filter(ended_at=None).order_by("item_id"))

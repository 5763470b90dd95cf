"""What follows a decision: performing the stored action at most once, and telling the conversation the truth."""

from contextlib import suppress
from typing import Any

import stamina
import structlog
from django.db import InterfaceError, OperationalError, connection

from approvals import actions as approvals
from approvals import rules
from approvals.audit import actions as audit
from approvals.base.errors import Conflict, Problem
from approvals.base.phrases import phrase
from approvals.models import Approval, Outcome, Status
from approvals.preview import Preview
from assistant.agent import asking, contexts, outcomes
from assistant.chat import calls
from assistant.chat.models import CallStatus, Conversation, ToolCall, Wait
from assistant.chat.transcript import Transcript
from assistant.identity.errors import NeedsConnection, OutcomeUnknown, ServiceError
from assistant.tools import Args, Context, GuardedTool, Result, Started, ToolError

log = structlog.get_logger(__name__)

CHANGED = phrase("Something changed while this waited. Check it again.")
GONE = (ToolCall.DoesNotExist, Conversation.DoesNotExist)
AWAY = (OperationalError, InterfaceError)
RECORD_SECONDS = 300


def settle(approval_id: str) -> None:
    """Do whatever the approval's state calls for. Safe to run twice, and at the same time."""
    call = ToolCall.objects.select_related("run", "approval__requester").filter(approval__pk=approval_id).first()
    if call is None or call.approval is None or not call.is_open:
        return
    approval = call.approval
    with structlog.contextvars.bound_contextvars(run_id=str(call.run_id)), suppress(*GONE):
        if approval.status == Status.APPROVED and approval.outcome is None:
            _perform(approval, call)
        elif approval.outcome == Outcome.UNKNOWN:
            _look_for_proof(approval, call)
        with calls.changing_call(call.pk) as (transcript, call):
            if call.is_open and call.wait != Wait.TASK and (ending := outcomes.of_approval(call)):
                calls.end(transcript, call, *ending)


def reconcile(call_id: str) -> None:
    """Ask the provider again about an action whose outcome is unknown."""
    unknown = ToolCall.objects.filter(pk=call_id, approval__outcome=Outcome.UNKNOWN)
    call = unknown.select_related("run", "approval__requester").first()
    if call and call.approval:
        with suppress(*GONE):
            _look_for_proof(call.approval, call)


def _perform(approval: Approval, call: ToolCall) -> None:
    try:
        tool, context, args = asking.prepare(approval, call, approval.arguments)
        if fresh := asking.changed_preview(approval, call, tool, context, args):
            return _ask_again(approval, fresh)
        contexts.prove_token(tool, context)
    except NeedsConnection as need:
        return _await_connection(
            call, {**contexts.describe_need(need), "account_id": approval.card.bound.get("account_id", "")}
        )
    except (ToolError, ServiceError, Problem) as error:
        approvals.fail_unclaimed(approval, str(error))
        return None
    except AWAY:
        raise
    except Exception:
        log.exception("tool failed", tool=approval.action)
        approvals.fail_unclaimed(approval, outcomes.BROKE)
        return None
    if not approvals.claim(approval):
        return None
    connection.close()
    with approvals.holding(approval):
        outcome, value = _attempt(tool, context, args)
        _record_patiently(approval, call, outcome, value, tool, context)
    if outcome == Outcome.UNKNOWN:
        _look_for_proof(approval, call)


def _attempt(tool: GuardedTool[Any], context: Context, args: Args) -> tuple[Outcome, Any]:
    try:
        return Outcome.SUCCEEDED, tool.perform(context, args)
    except OutcomeUnknown as error:
        return Outcome.UNKNOWN, str(error)
    except (ToolError, ServiceError, NeedsConnection, Problem) as error:
        return Outcome.FAILED, str(error)
    except Exception:
        log.exception("action broke", tool=tool.name)
        return Outcome.UNKNOWN, phrase("The tool broke while it ran. An admin finds the cause in Deputy's log.")


def _record_patiently(
    approval: Approval, call: ToolCall, outcome: Outcome, value: Any, tool: GuardedTool[Any], context: Context
) -> None:
    """Only this thread knows how the action ended, so it waits for a database that is away."""
    for attempt in stamina.retry_context(on=AWAY, attempts=None, timeout=RECORD_SECONDS, wait_max=2):
        with attempt:
            if attempt.num > 1:
                connection.close()
                if Approval.objects.filter(pk=approval.pk, outcome=outcome).exists():
                    return  # The commit got through, and only its answer was lost.
            _record(approval, call, outcome, value, contexts.for_audit(tool, context))


def _record(approval: Approval, call: ToolCall, outcome: Outcome, value: Any, connection_used: dict[str, Any]) -> None:
    data = value.data if isinstance(value, Result) else value
    detail = data if isinstance(data, str) else ""

    def record() -> bool:
        audit.record(
            "tool.performed", actor=approval.requester, target=approval, action=approval.action, **connection_used
        )
        return approvals.record_outcome(approval, outcome, detail[:2000])

    try:
        with calls.changing_call(call.pk) as (transcript, call):
            if record() and outcome == Outcome.SUCCEEDED:
                _succeed(transcript, call, value)
    except GONE:  # The conversation was deleted meanwhile; the approval still gets its outcome.
        with audit.atomic():
            record()


def _succeed(transcript: Transcript, call: ToolCall, value: Any) -> None:
    if isinstance(value, Started):
        if call.is_open:
            calls.wait(transcript, call, Wait(value.kind), reference=value.reference)
        return
    fields = outcomes.result_fields(transcript, value)
    fields["result"] = f"{outcomes.performed(call)} {fields['result']}"
    if call.is_open:
        calls.end(transcript, call, CallStatus.SUCCEEDED, **fields)
    elif call.status == CallStatus.UNKNOWN:
        calls.close(transcript, call, CallStatus.SUCCEEDED, **fields)
        calls.give_notice(transcript, call)


def _look_for_proof(approval: Approval, call: ToolCall) -> None:
    try:
        tool, context, args = asking.prepare(approval, call, approval.arguments)
        found = tool.reconcile(context, args) if tool.reconcile else None
    except (ToolError, ServiceError, NeedsConnection):
        return
    except Exception:
        log.exception("outcome not reconciled", tool=approval.action)
        return
    if found is not None:
        with calls.changing_call(call.pk) as (transcript, call):
            if approvals.record_outcome(approval, Outcome.SUCCEEDED, found if isinstance(found, str) else ""):
                _succeed(transcript, call, found)


def _ask_again(approval: Approval, preview: Preview) -> None:
    try:
        approvals.replace(approval, arguments=approval.arguments, preview=preview, reason=CHANGED)
    except rules.Refused as refusal:
        approvals.cancel(approval, refusal.detail)
    except Conflict:
        pass  # Another worker has claimed or replaced it.


def _await_connection(call: ToolCall, need: dict[str, Any]) -> None:
    with calls.changing_call(call.pk) as (transcript, call):
        if call.is_open and call.wait != Wait.TASK:
            calls.wait(transcript, call, Wait.CONNECTION, need=need)

"""What follows a decision: performing the stored action at most once, and telling the conversation the truth."""

from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

import stamina
import structlog
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Q
from django.utils import timezone

from approvals import actions as approvals
from approvals import rules
from approvals.audit import actions as audit
from approvals.base import leases
from approvals.base.errors import Conflict, Problem
from approvals.base.leases import Lease, LeaseLost
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase, told_as
from approvals.models import Approval, Outcome, Status, Vote
from approvals.preview import Preview
from assistant.agent import contexts, outcomes, request_approval
from assistant.chat import calls, runs
from assistant.chat.backlog import Backlog
from assistant.chat.models import CallStatus, Conversation, RunStatus, ToolCall, Wait
from assistant.chat.transcript import Transcript
from assistant.identity import retries
from assistant.identity.errors import NeedsConnection, NeedsScope, OutcomeUnknown, ServiceError
from assistant.tools import Args, Context, GuardedTool, NotDone, Result, Started, ToolError
from assistant.tools.results import as_data

log = structlog.get_logger(__name__)

GONE = (ToolCall.DoesNotExist, Conversation.DoesNotExist)
AWAY = (OperationalError, InterfaceError)
RECORD_SECONDS = 300
RECONCILE_FOR = timedelta(minutes=15)
RECONCILE_EVERY = timedelta(seconds=10)
UNDER_WAY = timedelta(seconds=60)  # For so long, a request that got no answer may still take effect.


def _needs_its_provider() -> Q:
    """Approved and still to be performed; or perhaps performed, and still to be looked for."""
    now = timezone.now()
    waiting = Q(ended_at=None, wait=Wait.APPROVAL) | Q(status=CallStatus.UNKNOWN, ended_at__gt=now - RECONCILE_FOR)
    # A subquery and not a join, with which PostgreSQL would not check the other conditions again under the row's lock.
    approved = Q(status=Status.APPROVED, pk__in=ToolCall.objects.filter(waiting).values("approval"))
    return approved & (Q(outcome=None) | Q(outcome=Outcome.UNKNOWN)) & ~Q(not_before__gt=now)


BACKLOG = Backlog(
    Approval,
    wanted=_needs_its_provider,
    until="claimed_until",
    person="requester_id",
    per_person=lambda: settings.DEPUTY_ACTIONS_PER_PERSON,
    task="assistant.agent.tasks.settle",
    queue="actions",
)


def perform_approved(approval_id: str) -> None:
    """Do whatever the approval's state calls for. Safe to run twice, and at the same time."""
    lease = Lease(Approval, approval_id, BACKLOG.until)
    if not (approval := _take(lease)):
        return report_decision(approval_id)
    with lease, suppress(LeaseLost, *GONE):
        call = approval.call
        with structlog.contextvars.bound_contextvars(run_id=str(call.run_id)):
            if approval.outcome is None:
                _check_and_perform(lease, approval, call)
            if approval.outcome == Outcome.UNKNOWN:
                _look_for_proof(lease, approval, call)
    report_decision(approval_id)
    lease.release()  # Not after an error: a claim whose outcome was not stored must lapse.
    return BACKLOG.dispatch(approval.requester_id)


def _take(lease: Lease) -> Approval | None:
    if not lease.take(BACKLOG.wanted()):
        return None
    approval = (
        Approval.objects.select_related("requester", "call__run").filter(pk=str(lease.pk), lease=lease.token).first()
    )
    if approval is None:
        return None
    at_work = Approval.objects.filter(leases.held(BACKLOG.until), requester=approval.requester_id).count()
    return approval if BACKLOG.admits(lease, approval.requester_id, at_work) else None


def report_decision(approval_id: UUID | str) -> None:
    """Give the call its result, if its approval is over."""
    for call_id in ToolCall.objects.filter(approval__pk=approval_id, ended_at=None).values_list("pk", flat=True):
        with suppress(*GONE), calls.changing_call(call_id) as (transcript, call):
            if call.is_open and call.wait != Wait.TASK and (result := outcomes.of_approval(call)):
                if Vote.objects.filter(approval__pk=approval_id, revise=True).exists():
                    _go_on_without_the_others(transcript, call)
                calls.deliver_result(transcript, call, *result)


def _go_on_without_the_others(transcript: Transcript, call: ToolCall) -> None:
    """So that the model redoes one card now. The others stay as they are, and report later."""
    if call.run.direct:  # Only a model can act on words.
        runs.update(call.run, direct=False)
    for other in call.run.calls.filter(ended_at=None, detached=False, approval__isnull=False).exclude(pk=call.pk):
        calls.update(transcript, other, detached=True)


def _check_and_perform(lease: Lease, approval: Approval, call: ToolCall) -> None:
    checked = _check_again(lease, approval, call)
    if checked is None or not approvals.claim(approval, lease):
        return
    tool, context, args = checked
    # The claim may have lapsed while this process stood still, and the person has then been told "unknown".
    writing = retries.without_waiting(lease.renew) if tool.one_request else retries.with_waiting(lease.renew)
    try:
        with long_call(), writing:
            outcome, value = Outcome.SUCCEEDED, tool.perform(context, args)
    except LeaseLost:
        raise
    except OutcomeUnknown as error:
        outcome, value = Outcome.UNKNOWN, str(error)
    except (ToolError, ServiceError, NeedsConnection, Problem) as error:
        if _postpone(lease, approval, call, error) or (tool.one_request and _await_scope(lease, approval, call, error)):
            return
        outcome, value = Outcome.FAILED, str(error)
    except Exception:
        log.exception("action broke", tool=tool.name)
        outcome = Outcome.UNKNOWN
        value = phrase("The tool broke while it ran. An admin finds the cause in Deputy's log.")
    _record_patiently(approval, call, outcome, value, contexts.for_audit(tool, context))


def _check_again(lease: Lease, approval: Approval, call: ToolCall) -> tuple[GuardedTool[Any], Context, Args] | None:
    """The tool, ready to perform, if the facts are still those on the card. Otherwise this deals with the approval."""
    try:
        with retries.without_waiting():
            tool, context, args = request_approval.prepare(approval, call, approval.arguments)
            fresh = request_approval.changed_preview(approval, call, tool, context, args)
            if fresh is None:
                contexts.prove_token(tool, context)
                return tool, context, args
    except NeedsConnection as need:
        _await_connection(approval, call, need)
    except request_approval.ToolGone as gone:
        approvals.cancel(approval, str(gone))
    except (ToolError, ServiceError, Problem) as error:
        if not _postpone(lease, approval, call, error):
            approvals.fail_unclaimed(approval, str(error))
    except AWAY:
        raise
    except Exception:
        log.exception("tool failed", tool=approval.action)
        approvals.fail_unclaimed(approval, outcomes.BROKE)
    else:
        _ask_again(approval, fresh)
    return None


def _postpone(lease: Lease, approval: Approval, call: ToolCall, error: Exception) -> bool:
    """Put the action back if the service said "not now", unless its run was stopped or deleted meanwhile."""
    if not isinstance(error, ServiceError) or error.retry_after is None:
        return False
    with suppress(*GONE), calls.changing_call(call.pk) as (_, call):
        if call.run.status != RunStatus.CANCELLED:
            approvals.postpone(approval, lease, error.retry_after)
            return True
    return False


def _await_scope(lease: Lease, approval: Approval, call: ToolCall, error: Exception) -> bool:
    """Put the action back, behind a connect card, if the service refused it for want of a permission."""
    if not isinstance(error, NeedsScope):
        return False
    with suppress(*GONE), calls.changing_call(call.pk) as (_, call):
        if call.is_open and call.run.status != RunStatus.CANCELLED:
            approvals.postpone(approval, lease, 0)
            _await_connection(approval, call, error)
            return True
    return False


def _record_patiently(
    approval: Approval, call: ToolCall, outcome: Outcome, value: Any, connection_used: dict[str, Any]
) -> None:
    """Only this thread knows how the action ended, so it waits for a database that is away."""
    for attempt in stamina.retry_context(on=AWAY, attempts=None, timeout=RECORD_SECONDS, wait_max=2):
        with attempt:
            if attempt.num > 1:
                connection.close()  # It is broken.
                if Approval.objects.filter(pk=approval.pk, outcome=outcome).exists():
                    return  # The commit got through, and only its answer was lost.
            _record(approval, call, outcome, value, connection_used)


def _record(approval: Approval, call: ToolCall, outcome: Outcome, value: Any, connection_used: dict[str, Any]) -> None:
    data = value.data if isinstance(value, Result) else value
    detail = data if isinstance(data, str) else ""

    def record() -> bool:
        audit.record(
            "tool.performed", actor=approval.requester, target=approval, action=approval.action, **connection_used
        )
        return approvals.record_outcome(approval, outcome, told_as(detail, detail[:2000]))

    try:
        with calls.changing_call(call.pk) as (transcript, call):
            if record() and outcome == Outcome.SUCCEEDED:
                _report_success(transcript, call, value)
    except GONE:  # The conversation was deleted meanwhile; the approval still gets its outcome.
        with audit.atomic():
            record()


def _report_success(transcript: Transcript, call: ToolCall, value: Any) -> None:
    if isinstance(value, Started):
        if call.is_open:
            calls.wait(transcript, call, Wait(value.kind), reference=value.reference)
        return
    fields = outcomes.result_fields(transcript, value)
    fields["result"] = f"{outcomes.performed(call)} {fields['result']}"
    if call.is_open:
        calls.deliver_result(transcript, call, CallStatus.SUCCEEDED, **fields)
    elif call.status == CallStatus.UNKNOWN:
        calls.store_result(transcript, call, CallStatus.SUCCEEDED, **fields)
        calls.give_notice(transcript, call)


def _look_for_proof(lease: Lease, approval: Approval, call: ToolCall) -> None:
    lease.renew(not_before=timezone.now() + RECONCILE_EVERY)
    try:
        with retries.without_waiting():
            tool, context, args = request_approval.prepare(approval, call, approval.arguments)
            found = tool.reconcile(context, args) if tool.reconcile else None
    except (ToolError, ServiceError, NeedsConnection):
        return
    except Exception:
        log.exception("outcome not reconciled", tool=approval.action)
        return
    if isinstance(found, NotDone):
        _report_not_done(approval, call, found.detail)
    elif found is not None:
        data = found.data if isinstance(found, Result) else found
        with calls.changing_call(call.pk) as (transcript, call):
            if approvals.record_outcome(approval, Outcome.SUCCEEDED, data if isinstance(data, str) else ""):
                _report_success(transcript, call, found)


def _report_not_done(approval: Approval, call: ToolCall, detail: str) -> None:
    with calls.changing_call(call.pk) as (transcript, call):
        overdue = call.ended_at is not None and call.ended_at <= timezone.now() - UNDER_WAY
        if overdue and approvals.record_outcome(approval, Outcome.FAILED, detail):
            result = phrase("Approved, but it failed: %(cause)s", cause=told_as(detail, as_data(detail)))
            calls.store_result(transcript, call, CallStatus.FAILED, result)
            calls.give_notice(transcript, call)


def _ask_again(approval: Approval, preview: Preview) -> None:
    reason = request_approval.what_changed(approval, preview)
    try:
        approvals.replace(approval, arguments=approval.arguments, preview=preview, reason=reason)
    except rules.Refused as refusal:
        approvals.cancel(approval, refusal.detail)
    except Conflict:
        pass  # It was withdrawn, or has expired.


def _await_connection(approval: Approval, call: ToolCall, error: NeedsConnection) -> None:
    need = {**contexts.describe_need(error), "account_id": approval.card.bound.get("account_id", "")}
    with calls.changing_call(call.pk) as (transcript, call):
        if call.is_open and call.wait != Wait.TASK:
            calls.wait(transcript, call, Wait.CONNECTION, need={**need, "run": str(call.run_id)})

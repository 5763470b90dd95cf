"""Starting the model's tool calls: a read tool runs, and a guarded one becomes an Approval."""

from typing import Any

import structlog
from django.db import InterfaceError, OperationalError

from approvals import rules
from approvals.audit import actions as audit
from approvals.base.errors import Problem, TooLarge
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from approvals.base.text import storable
from approvals.base.threads import Pool
from assistant.agent import arguments, catalog, contexts, model_request, outcomes, request_approval
from assistant.agent.lease import Lease, LeaseLost
from assistant.chat import calls, handles
from assistant.chat.models import CallStatus, Run, ToolCall, Wait
from assistant.chat.states import IllegalMove
from assistant.files.reading import Unreadable
from assistant.identity.errors import NeedsConnection, OutcomeUnknown, ServiceError
from assistant.tools import Args, Context, GuardedTool, ReadTool, Started, ToolError
from assistant.tools.results import as_data

log = structlog.get_logger(__name__)

AT_ONCE = 4


def tool_step(lease: Lease, batch: list[ToolCall]) -> None:
    """Return when each call has a result or waits. After a stop, slow ones are left behind, unable to write."""
    pool = Pool(AT_ONCE, "tool")
    try:
        futures = [pool.submit(_call, lease, call) for call in batch]
        for future in futures:
            lease.watch(future)
        while not all(future.done() for future in futures):
            if lease.seconds_left <= 0:
                raise model_request.out_of_time()
            lease.pause(lease.seconds_left)
        for future in futures:
            future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _call(lease: Lease, call: ToolCall) -> None:
    try:
        return _start(lease, call)
    except (LeaseLost, OperationalError, InterfaceError):
        raise
    except IllegalMove:  # Taken up after a crash, it has meanwhile got its result from its sub-agent.
        return None
    except NeedsConnection as need:
        with lease.writing() as transcript:
            return calls.wait(transcript, call, Wait.CONNECTION, need=contexts.describe_need(need))
    except rules.Refused as refusal:
        status, result = CallStatus.CANCELLED, phrase("Refused, so nothing was done: %(refusal)s", refusal=refusal)
    except (ServiceError, OutcomeUnknown, Unreadable, TooLarge) as error:  # These quote a service, or a file's name.
        status, result = CallStatus.FAILED, outcomes.failure(as_data(str(error)))
    except (ToolError, Problem) as error:
        status, result = CallStatus.FAILED, outcomes.failure(error)
    except Exception:
        log.exception("tool failed", tool=call.name)
        status, result = CallStatus.FAILED, outcomes.failure(outcomes.BROKE)
    with lease.writing() as transcript:
        calls.store_result(transcript, call, status, result)
        action = call.name if catalog.label(call.name) != call.name else ""  # An invented name is the model's text.
        outcome = "refused" if status == CallStatus.CANCELLED else "failed"
        audit.record("tool.failed", actor=lease.run.user, target=call, action=action, outcome=outcome)


def _start(lease: Lease, call: ToolCall) -> None:
    run = lease.run
    tool = catalog.find(run.agent, run.user, call.name)
    args = arguments.parse(tool, call.arguments, run.conversation_id)
    if refusal := rules.refusal(tool.name, user=run.user):
        raise rules.Refused(refusal)

    def progress(text: str) -> None:
        with lease.writing() as transcript:
            calls.update(transcript, call, progress=storable(text)[:2000])

    context = contexts.for_call(tool, run.user, call, progress=progress)
    topic = _topic(run, args)
    # Written first: what cannot be audited does not run.
    with lease.writing() as transcript:
        calls.start(transcript, call, topic)
        audit.record("tool.called", actor=run.user, target=call, action=tool.name, **contexts.for_audit(tool, context))
    if isinstance(tool, GuardedTool):
        request_approval.request_approval(lease, call, tool, context, args)
    elif isinstance(tool, ReadTool):
        _read(lease, call, tool, context, args)


def _topic(run: Run, args: Args) -> str:
    """What a call searches for, or the title of the thing that it names."""
    texts = {name: value for name, value in args if isinstance(value, str)}
    ids = [value for name, value in texts.items() if name.endswith("_id")]
    return storable(texts.get("query") or handles.title_of(run.conversation_id, ids))[:300]


def _read(lease: Lease, call: ToolCall, tool: ReadTool[Any], context: Context, args: Args) -> None:
    with long_call():
        value = tool.run(context, args)
    with lease.writing() as transcript:
        if not isinstance(value, Started):
            calls.store_result(transcript, call, CallStatus.SUCCEEDED, **outcomes.result_fields(transcript, value))
        elif ToolCall.objects.filter(pk=call.pk, ended_at=None).exists():  # It may have ended already.
            calls.wait(transcript, call, Wait(value.kind), reference=value.reference)

"""Turning signals into spans: request > run > model request, and tool call > approval or sub-agent's run."""

import time
from datetime import timedelta
from functools import partial
from typing import Any

from django.dispatch import receiver
from django.urls import resolve
from django.utils import timezone
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from approvals import signals as approval_signals
from approvals.models import Approval
from assistant.agent import signals as agent_signals
from assistant.chat import signals as chat_signals
from assistant.chat.models import CallStatus, Run, RunStatus, ToolCall
from assistant.llm.endpoints import Endpoint
from assistant.llm.reply import Reply
from assistant.monitoring import names
from assistant.monitoring.traces import requests, spans

spans.tracer()  # Now, so that the first message does not pay for it.


@receiver(chat_signals.queued)
def run_queued(run: Run, **kwargs: Any) -> None:
    if run.root_id is None and not run.work_seconds:  # Else it has begun before, and goes on.
        _began(run)


def _began(run: Run) -> None:
    """The root span ends when the message is stored, so that a trace can be found while its run waits."""
    send = partial(spans.send, trace_id=run.pk, key=_key("start", run), parent=None)
    attributes = {"deputy.run.id": str(run.pk), "deputy.conversation.id": str(run.conversation_id)}
    if (request := requests.current.get()) is None:
        return send("message", during=(run.created_at, timezone.now()), attributes=attributes)
    method, route = request.scope["method"], f"/{resolve(request.scope['path']).route}"
    return send(
        f"{method} {route}",
        during=(request.began, timezone.now()),
        attributes=attributes | {"http.request.method": method, "http.route": route},
        kind=trace.SpanKind.SERVER,
        links=_caller(request),
    )


def _caller(request: requests.Request) -> list[trace.Link]:
    header = dict(request.scope["headers"]).get(b"traceparent", b"").decode("latin-1")
    context = TraceContextTextMapPropagator().extract({"traceparent": header}, Context())
    caller = trace.get_current_span(context).get_span_context()
    return [trace.Link(caller)] if caller.is_valid else []


@receiver(chat_signals.rested)
def run_rested(run: Run, **kwargs: Any) -> None:
    if run.ended_at:
        spans.send(
            f"invoke_agent {run.agent}",
            trace_id=run.root_id or run.pk,
            key=_key("run", run),
            parent=f"call {run.parent_call_id}" if run.parent_call_id else _key("start", run),
            during=(run.created_at, run.ended_at),
            attributes={"deputy.run.id": str(run.pk), "deputy.status": str(run.status)},
            failed=run.status == RunStatus.FAILED,
        )


@receiver(agent_signals.asked)
def model_asked(run: Run, endpoint: Endpoint, reply: Reply, **kwargs: Any) -> None:
    now = timezone.now()
    attributes: dict[str, str | int | float] = {
        "gen_ai.request.model": endpoint.model,
        "gen_ai.usage.input_tokens": reply.prompt_tokens,
        "gen_ai.usage.output_tokens": reply.completion_tokens,
    }
    if reply.first_token is not None:
        attributes["deputy.first_token_seconds"] = reply.first_token
    spans.send(
        f"chat {endpoint.model}",
        trace_id=run.root_id or run.pk,
        key=f"model {run.pk} {now}",
        parent=_key("run", run),
        during=(now - timedelta(seconds=time.monotonic() - reply.started), now),
        attributes=attributes,
        kind=trace.SpanKind.CLIENT,
        failed=not reply.finish_reason,
    )


@receiver(chat_signals.call_ended)
def call_ended(call: ToolCall, again: bool, **kwargs: Any) -> None:
    run, tool = call.run, names.tool(call.name)
    spans.send(
        f"execute_tool {tool}",
        trace_id=run.root_id or run.pk,
        key=f"proof {call.pk}" if again else f"call {call.pk}",
        parent=_key("run", run),
        during=(call.created_at, call.ended_at or timezone.now()),
        attributes={"gen_ai.tool.name": tool, "deputy.status": str(call.status)},
        failed=call.status in (CallStatus.FAILED, CallStatus.UNKNOWN),
    )


@receiver(approval_signals.settled)
def approval_settled(approval: Approval, **kwargs: Any) -> None:
    if approval.outcome or not approval.settled_at:
        return
    if call := ToolCall.objects.select_related("run").filter(approval=approval).first():
        spans.send(
            "approval",
            trace_id=call.run.root_id or call.run_id,
            key=f"approval {approval.pk} {approval.status}",
            parent=f"call {call.pk}",
            during=(approval.created_at, approval.settled_at),
            attributes={"deputy.approval.id": str(approval.pk), "deputy.status": str(approval.status)},
        )


def _key(span: str, run: Run) -> str:
    return f"{span} {run.pk} {run.created_at.timestamp()}"  # A retry has a new time, and so spans of its own.

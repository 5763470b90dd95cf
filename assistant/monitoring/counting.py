"""Turning signals into counts. Each only adds in memory; `totals` stores the sums later."""

import time
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from approvals import signals as approval_signals
from approvals.models import Approval
from assistant.agent import signals as agent_signals
from assistant.chat import signals as chat_signals
from assistant.chat.models import Run, ToolCall
from assistant.llm.reply import Reply
from assistant.monitoring import instruments, names
from sandbox import signals as sandbox_signals
from sandbox.models import Task


@receiver(chat_signals.rested)
def run_rested(run: Run, **kwargs: Any) -> None:
    if run.root_id is None and not run.is_active:
        instruments.runs.labels(run.status).inc()


@receiver(agent_signals.asked)
def model_asked(run: Run, reply: Reply, **kwargs: Any) -> None:
    instruments.model_requests.labels("finished" if reply.finish_reason else "unfinished").inc()
    instruments.model_tokens.labels("prompt").inc(reply.prompt_tokens)
    instruments.model_tokens.labels("completion").inc(reply.completion_tokens)
    if reply.first_token is None:
        return
    instruments.model_first_token.observe(reply.first_token)
    if run.root_id is None and run.steps == 1:
        since_first_token = time.monotonic() - reply.started - reply.first_token
        waited = (timezone.now() - run.created_at).total_seconds() - since_first_token
        instruments.first_token.observe(max(waited, reply.first_token))  # The web host's clock may be ahead.


@receiver(chat_signals.call_ended)
def call_ended(call: ToolCall, **kwargs: Any) -> None:
    instruments.tool_calls.labels(names.tool(call.name), call.status).inc()


@receiver(approval_signals.settled)
def approval_settled(approval: Approval, **kwargs: Any) -> None:
    if approval.settled_at and approval.outcome is None:  # With an outcome, this is a lapsed claim.
        waited = (approval.settled_at - approval.created_at).total_seconds()
        instruments.approval_wait.labels(approval.status).observe(max(waited, 0))


@receiver(sandbox_signals.container_started)
def container_started(seconds: float, **kwargs: Any) -> None:
    instruments.container_start.observe(seconds)


@receiver(sandbox_signals.ended)
def task_ended(task: Task, **kwargs: Any) -> None:
    instruments.tasks.labels(task.status).inc()

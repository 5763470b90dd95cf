"""Chat completions for the task's model. The provider asks it, with the real key; here they are checked and charged."""

import asyncio
import contextlib
import json

from aiohttp import web
from django.conf import settings
from django.db.models import F

from approvals.base.errors import Forbidden
from approvals.base.phrases import phrase
from sandbox import journal
from sandbox.broker import bodies, model_requests
from sandbox.models import Task
from sandbox.provider import Answer, ModelFailed, provider

BYTES_PER_TOKEN = 4


async def serve(request: web.BaseRequest, task: Task) -> None:
    body = await bodies.read(request)
    checked = await asyncio.to_thread(model_requests.checked, body, task.spec.opencode_profile.model)
    answer = await asyncio.to_thread(provider().answer, task, checked)
    estimate, outcome = (request.content_length or 0) // BYTES_PER_TOKEN, "failed"
    await asyncio.to_thread(_reserve, task, estimate)
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    stream.force_close()
    try:
        try:
            async with contextlib.aclosing(answer.chunks()) as chunks:
                async for chunk in chunks:
                    if request.transport is None:
                        return  # The sandbox hung up.
                    if chunk and body.get("stream"):
                        await _send(request, stream, json.dumps(chunk))
            outcome = "succeeded"
        finally:
            # Before the end is sent, as the task may end with it.
            await asyncio.to_thread(_settle, task, answer, estimate, outcome)
    except ModelFailed as failure:
        # A stream that has begun is left without its end, so that half an answer is not taken for a whole.
        if not stream.prepared:
            error = {"error": {"message": failure.detail, "code": failure.code}}
            await bodies.send(request, failure.status, error, retry_after=failure.retry_after)
        return
    if body.get("stream"):
        await _send(request, stream, "[DONE]")
        await asyncio.wait_for(stream.write_eof(), bodies.SECONDS)
    else:
        await bodies.send(request, 200, answer.whole())


async def _send(request: web.BaseRequest, stream: web.StreamResponse, data: str) -> None:
    async with asyncio.timeout(bodies.SECONDS):
        await stream.prepare(request)  # Only now, so that a refusal until now keeps its status.
        await stream.write(f"data: {data}\n\n".encode())


def _reserve(task: Task, tokens: int) -> None:
    """Charged beforehand, so that calls made at the same moment cannot all slip under the budget."""
    budget = settings.DEPUTY_SANDBOX_TOKEN_BUDGET
    reason = provider().usage_refusal(task.user)
    within = Task.objects.filter(pk=task.pk, tokens_used__lte=budget - tokens)
    if reason or not within.update(tokens_used=F("tokens_used") + tokens):
        reason = reason or phrase(
            "It used up its budget of %(budget)s tokens (DEPUTY_SANDBOX_TOKEN_BUDGET).", budget=f"{budget:,}"
        )
        journal.record("sandbox.model_call", task, outcome="refused")
        journal.fail(task, reason)
        raise Forbidden(reason)


def _settle(task: Task, answer: Answer, reserved: int, outcome: str) -> None:
    tokens, cost = answer.charge()
    Task.objects.filter(pk=task.pk).update(tokens_used=F("tokens_used") + tokens - reserved, cost=F("cost") + cost)
    model = task.spec.opencode_profile.model
    journal.record("sandbox.model_call", task, outcome=outcome, model=model, tokens=tokens, cost=f"{cost:f}")

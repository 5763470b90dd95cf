"""Chat completions for the task's model, with the real key put in here and counted against the task's budget."""

import asyncio
import contextlib
import json
import re
from typing import Any

import httpx2
from aiohttp import web
from django.conf import settings
from django.db.models import F

from approvals.base import outgoing
from approvals.base.errors import Forbidden, Invalid, Unavailable
from approvals.base.phrases import phrase
from sandbox import journal
from sandbox.broker import attempts, bodies
from sandbox.models import Task
from sandbox.provider import Endpoint, provider

BYTES_PER_TOKEN = 4
TOTAL = re.compile(rb'"total_tokens"\s*:\s*(\d{1,12})')
# Anything else could switch on a provider's own web search, choose fallback models, or name another server.
FIELDS = {
    "model", "messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "stream", "stream_options",
    "max_tokens", "max_completion_tokens", "temperature", "top_p", "frequency_penalty", "presence_penalty", "stop",
    "seed", "reasoning_effort", "verbosity",
}  # fmt: skip


async def serve(request: web.BaseRequest, task: Task) -> None:
    body = await asyncio.to_thread(_checked, task, await bodies.read(request))
    endpoint = await asyncio.to_thread(provider().endpoint)
    if endpoint is None:
        raise attempts.Refusal(attempts.MODEL, "No model is set up.")
    content = json.dumps(body).encode()
    estimate = len(content) // BYTES_PER_TOKEN
    await asyncio.to_thread(_reserve, task, estimate)
    used, outcome = estimate, "failed"
    try:
        used, outcome = await _forward(request, endpoint, content, estimate)
    except Unavailable:
        used = 0
        raise
    finally:
        await asyncio.to_thread(_settle, task, estimate, used, outcome)


def _settle(task: Task, estimate: int, used: int, outcome: str) -> None:
    Task.objects.filter(pk=task.pk).update(tokens_used=F("tokens_used") + used - estimate)
    provider().spend(task.user, used)
    journal.record("sandbox.model_call", task, outcome=outcome, model=task.spec.opencode_profile.model, tokens=used)


def _checked(task: Task, body: Any) -> dict[str, Any]:
    model = task.spec.opencode_profile.model
    if not isinstance(body, dict) or body.get("model") != model:
        raise attempts.Refusal(attempts.MODEL, f"This task may use only the model {model}.")
    try:
        contents = [message.get("content") for message in body["messages"]]
        parts = [part for content in contents if content and not isinstance(content, str) for part in content]
        tools = body.get("tools") or ()
        if any(tool["type"] != "function" for tool in tools) or not all(map(_is_inline, parts)):
            raise attempts.Refusal(attempts.MODEL, "A request may not make the model server fetch anything.")
        for typed in (*parts, *tools):
            _keep_to_its_type(typed)
    except (KeyError, TypeError, AttributeError):
        raise Invalid("The request is not a chat completion.") from None
    body = {name: value for name, value in body.items() if name in FIELDS}
    return body | {"stream_options": {"include_usage": True}} if body.get("stream") else body


def _is_inline(part: dict[str, Any]) -> bool:
    """A model server downloads a picture that is given by its URL, which would be a way out."""
    if part["type"] == "image_url":
        return part["image_url"]["url"].startswith("data:")
    if part["type"] == "file":
        return part["file"]["file_data"].startswith("data:")
    return part["type"] == "text"


def _keep_to_its_type(typed: dict[str, Any]) -> None:
    """Some servers go by the keys and not the type: given a `uuid`, vLLM fetches the `image_url` of a "text" part."""
    for key in typed.keys() - {"type", typed["type"], "cache_control"}:
        del typed[key]


def _reserve(task: Task, tokens: int) -> None:
    """Charged beforehand, so that calls made at the same moment cannot all slip under the budget."""
    budget = settings.DEPUTY_SANDBOX_TOKEN_BUDGET
    reason = provider().usage_refusal(task.user)
    within = Task.objects.filter(pk=task.pk, tokens_used__lte=budget - tokens)
    if reason or not within.update(tokens_used=F("tokens_used") + tokens):
        reason = reason or phrase(f"It used up its budget of {budget:,} tokens (DEPUTY_SANDBOX_TOKEN_BUDGET).")
        journal.record("sandbox.model_call", task, outcome="refused")
        journal.fail(task, reason)
        raise Forbidden(reason)


async def _forward(request: web.BaseRequest, endpoint: Endpoint, content: bytes, estimate: int) -> tuple[int, str]:
    """Pass the answer on as it comes. Gives the tokens used, and the outcome."""
    headers = {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    )
    async with httpx2.AsyncClient(
        timeout=httpx2.Timeout(600, connect=10), **outgoing.for_httpx(endpoint.url)
    ) as client:
        call = client.build_request("POST", f"{endpoint.url}/chat/completions", content=content, headers=headers)
        try:
            response = await client.send(call, stream=True)
        except httpx2.HTTPError as error:
            raise Unavailable(f"The model server cannot be reached. {outgoing.cause(error, endpoint.url)}") from None
        # A local server's placeholder, such as "ollama", is a word that an answer's code may well contain.
        key = endpoint.key.encode() if len(endpoint.key) >= 12 or not response.is_success else b""
        size, reported, pending, outcome = 0, 0, b"", "failed"
        passed = {name: response.headers[name] for name in ("Content-Type", "Retry-After") if name in response.headers}
        answer = web.StreamResponse(status=502 if response.is_redirect else response.status_code, headers=passed)
        answer.force_close()
        with contextlib.suppress(httpx2.HTTPError, OSError):
            await answer.prepare(request)
            # By whole lines, so that a key which an error message quotes is never cut in two.
            async for chunk in response.aiter_bytes():
                lines, newline, pending = (pending + chunk).rpartition(b"\n")
                size += len(chunk)
                reported = max([reported, *map(int, TOTAL.findall(lines))])
                await answer.write((lines.replace(key, b"[key]") if key else lines) + newline)
            reported = max([reported, *map(int, TOTAL.findall(pending))])
            await answer.write_eof(pending.replace(key, b"[key]") if key else pending)
            outcome = "succeeded" if response.is_success else "failed"
    # A streamed token comes wrapped in about a hundred bytes.
    return (reported or estimate + size // 100) if response.is_success else 0, outcome

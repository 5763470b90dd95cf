"""Whose a request is, whether it may be served now, and by what."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from aiohttp import web

from approvals import rules
from approvals.base.errors import Invalid, Problem, TooLarge, TooMany, Unavailable
from sandbox.broker import attempts, bodies, completions, mcp, tokens, tunnels
from sandbox.broker.strangers import Strangers
from sandbox.models import Task

MAX_PER_TASK = 64

Service = Callable[[web.BaseRequest, Task], Awaitable[None]]


class Routes:
    def __init__(self, strangers: Strangers) -> None:
        self._strangers = strangers
        self._busy: Counter[object] = Counter()

    async def serve(self, request: web.BaseRequest) -> None:
        as_proxy = request.method == "CONNECT" or not request.raw_path.startswith("/")
        shown = request.headers.get("Proxy-Authorization" if as_proxy else "Authorization", "")
        task = await asyncio.to_thread(tokens.task_for, shown) if shown else None
        if task is None:
            self._strangers.count("wrong_token" if shown else "no_token", _target(request))
            return await _error(request, 407 if as_proxy else 401, "This needs the token of a running task.")
        self._busy[task.pk] += 1
        try:
            await _serve_task(request, task, crowded=self._busy[task.pk] > MAX_PER_TASK)
        finally:
            self._busy -= Counter([task.pk])


async def _serve_task(request: web.BaseRequest, task: Task, crowded: bool) -> None:
    try:
        if await asyncio.to_thread(attempts.halt_if_stopped, task):
            raise attempts.Refusal(_target(request), rules.STOPPED)
        if crowded:
            raise TooMany(f"A task may have {MAX_PER_TASK} connections at a time.")
        await _service(request)(request, task)
    except Problem as problem:
        if isinstance(problem, attempts.Refusal):
            await asyncio.to_thread(attempts.refused, task, problem.target, problem.detail)
        elif isinstance(problem, Invalid | TooLarge | TooMany | Unavailable):
            await asyncio.to_thread(attempts.refused, task, _target(request), problem.detail)
        await _error(request, problem.status, problem.detail)


def _service(request: web.BaseRequest) -> Service:
    if request.method == "CONNECT":
        return tunnels.serve
    if (request.method, request.raw_path) == ("POST", "/v1/chat/completions"):
        return completions.serve
    if request.raw_path.startswith(mcp.PATH):
        return mcp.serve
    raise attempts.Refusal(_target(request), "The broker passes only chat completions and CONNECT tunnels (use https).")


async def _error(request: web.BaseRequest, status: int, message: str) -> None:
    await bodies.send(request, status, {"error": {"message": message}})


def _target(request: web.BaseRequest) -> str:
    """Where a request wants to go, without a URL's password, path or query."""
    path = request.raw_path
    if path.startswith(mcp.PATH):
        return f"the MCP server {path.removeprefix(mcp.PATH)}"
    try:
        return (
            urlsplit(f"//{path}" if request.method == "CONNECT" else path).netloc.rpartition("@")[2] or attempts.MODEL
        )
    except ValueError:
        return "an invalid URL"

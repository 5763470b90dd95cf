"""MCP for the servers that the task names. The provider answers each message; none is passed through."""

import asyncio

from aiohttp import web

from sandbox.broker import attempts, bodies
from sandbox.models import Task
from sandbox.provider import provider

PATH = "/mcp/"


async def serve(request: web.BaseRequest, task: Task) -> None:
    server = request.raw_path.removeprefix(PATH)
    if server not in task.spec.broker_policy.mcp_servers:
        raise attempts.Refusal(f"the MCP server {server}", "The task does not name that MCP server.")
    if request.method != "POST":  # There is no stream to listen to, and no session to end.
        return await bodies.send(request, 405)
    message = await bodies.read(request)
    await asyncio.to_thread(attempts.count_request, task)
    reply = await asyncio.to_thread(provider().answer_mcp, task, server, message)
    await bodies.send(request, 202 if reply is None else 200, reply)

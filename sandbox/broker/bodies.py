"""JSON from a sandbox, and JSON for it."""

import asyncio
import json
from typing import Any

from aiohttp import web

from approvals.base.errors import Invalid, TooLarge
from sandbox.broker.callers import Caller

MAX_BODY = 16 << 20
SECONDS = 30  # For a whole body, either way.


async def read(request: web.BaseRequest) -> Any:
    if request.content_length is None or request.content_length > MAX_BODY:
        raise TooLarge(f"A request needs a Content-Length of at most {MAX_BODY >> 20} MB.")
    try:
        Caller.of(request).pass_body()
        return await asyncio.to_thread(json.loads, await asyncio.wait_for(request.content.read(), SECONDS))
    except (ValueError, RecursionError):
        raise Invalid("The request is not JSON.") from None
    except OSError:
        raise Invalid("The request's body did not arrive.") from None


async def send(request: web.BaseRequest, status: int, reply: Any = None, *, retry_after: float | None = None) -> None:
    response = web.Response(status=status) if reply is None else web.json_response(reply, status=status)
    if status == 407:  # git and others send their credentials only when asked.
        response.headers["Proxy-Authenticate"] = 'Basic realm="sandbox"'
    if retry_after:
        response.headers["Retry-After"] = f"{retry_after:.0f}"
    response.force_close()
    async with asyncio.timeout(SECONDS):
        await response.prepare(request)
        await response.write_eof()

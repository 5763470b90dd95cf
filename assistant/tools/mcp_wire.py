"""The MCP SDK on an event loop of its own, behind an HTTP client that keeps Deputy's limits."""

import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, types
from mcp.client.oauth import Challenge
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

from approvals.base import outgoing
from approvals.base.phrases import phrase
from approvals.base.text import storable
from assistant.identity.errors import InsufficientScope, OutcomeUnknown, ServiceError
from assistant.identity.providers.base import plain_scopes
from assistant.identity.replies import Reply
from assistant.identity.transport import MAX_BYTES, NEVER_SENT, unreachable

# A server that answers with one of these did not run the tool.
NOT_RUN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

# The SDK logs the replies that it cannot read, and they may echo a credential. The caller is told of each anyway.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Refused(httpx2.RequestError):
    """The SDK hands a RequestError to the caller as the cause of its own error, but hides a reply's status."""

    def __init__(self, status: int, headers: httpx2.Headers, content: bytes) -> None:
        super().__init__(f"HTTP {status}")
        self.parts = status, headers, content


class TooLarge(httpx2.RequestError):
    pass


class Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_BYTES:
                raise TooLarge("The reply is too large.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class Http(httpx2.AsyncClient):
    def __init__(self, url: str, headers: dict[str, str], seconds: float) -> None:
        # Uncompressed, so that the cap on what arrives is a cap on memory.
        fixed = {"User-Agent": "Deputy", "Accept-Encoding": "identity"}
        super().__init__(headers=fixed, timeout=httpx2.Timeout(seconds + 1, connect=10), **outgoing.for_httpx(url))
        self._current = headers

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405, request=request)  # Deputy listens for nothing that it did not ask for.
        request.headers.update(self._current)
        response = await super().send(request, stream=True, follow_redirects=False)
        response.stream = Capped(response.stream)
        if response.headers.get("Content-Encoding", "identity") != "identity":
            await response.aclose()
            raise httpx2.DecodingError("The reply is compressed.")
        if _is_refusal(request, response.status_code):
            try:
                raise Refused(response.status_code, response.headers, await response.aread())
            finally:
                await response.aclose()
        if not options.get("stream"):
            await response.aread()
        return response


def _is_refusal(request: httpx2.Request, status: int) -> bool:
    if status < 300:
        return False
    method = json.loads(request.content).get("method") if request.method == "POST" else ""
    if method == "server/discover":  # An older server refuses this in any way it likes, and the SDK then falls back.
        return status < 400 or status in (401, 429)
    return (method, status) != ("initialize", 400)  # The SDK reads the versions on offer from that one.


class Wire:
    def __init__(
        self, url: str, label: str, headers: dict[str, str], redact: Callable[[str], str], seconds: float
    ) -> None:
        self.headers = headers
        self._url, self._label, self._redact, self._seconds = url, label, redact, seconds
        self._stack = ExitStack()

    def open(self) -> None:
        self.close()
        self._portal = self._stack.enter_context(start_blocking_portal())
        try:
            self._client = self._stack.enter_context(self._portal.wrap_async_context_manager(self._connected()))
        except Exception as error:
            raise self._explain(error, write=False) from None

    def close(self) -> None:
        with suppress(Exception):  # A goodbye that fails must not hide what the session achieved.
            self._stack.close()

    def list_tools(self, cursor: str | None) -> dict[str, Any]:
        return self._request(partial(self._client.list_tools, cursor=cursor), write=False)

    def call_tool(self, name: str, arguments: dict[str, Any], write: bool) -> dict[str, Any]:
        # Through the session, because the client's own method sends some calls a second time.
        call = partial(self._client.session.call_tool, name, arguments, allow_input_required=True)
        return self._request(call, write=write)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        async with Http(self._url, self.headers, self._seconds) as http:
            transport = streamable_http_client(
                self._url, http_client=http, max_sse_event_size=MAX_BYTES, keep_open_on_network_error=True
            )
            async with Client(
                transport,
                read_timeout_seconds=self._seconds,
                client_info=types.Implementation(name="Deputy", version="1"),
                validate_tool_results=False,
                cache=None,
            ) as client:
                yield client

    def _request(self, send: Callable[[], Awaitable[BaseModel]], *, write: bool) -> dict[str, Any]:
        async def in_time() -> BaseModel:
            with anyio.fail_after(self._seconds):
                return await send()

        try:
            return self._portal.call(in_time).model_dump(mode="json", by_alias=True, exclude_none=True)
        except Exception as error:
            raise self._explain(error, write=write) from None

    def _explain(self, error: BaseException, *, write: bool) -> Exception:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, MCPError) and isinstance(error.__cause__, httpx2.RequestError):
            error = error.__cause__
        fault = self._fault(error)
        if write and _may_have_run(error):
            return OutcomeUnknown(phrase("%(fault)s It may or may not have acted.", fault=fault))
        return fault

    def _refusal(self, status: int, headers: httpx2.Headers, content: bytes) -> ServiceError:
        said = {b"WWW-Authenticate": self._redact(headers.get("WWW-Authenticate", "")).encode(errors="replace")}
        challenge = Challenge.from_response(httpx2.Response(status, headers=said), self._url)
        if challenge and challenge.insufficient_scope:
            return InsufficientScope(self._label, plain_scopes(challenge.scopes))
        if challenge and challenge.resource_metadata_url and "Authorization" not in self.headers:
            message = phrase("%(label)s wants each person to sign in through its own OAuth.", label=self._label)
            return ServiceError(message, status=status, code="wants_oauth")
        return Reply(self._label, status, headers, content).refusal(self._redact)

    def _fault(self, error: BaseException) -> ServiceError:
        """The libraries' messages can quote a header or a body, so only a server's own words are passed on."""
        label, code = self._label, error.code if isinstance(error, MCPError) else None
        if isinstance(error, Refused) and error.parts[0] < 400:
            return ServiceError(
                phrase("%(label)s redirected, which was not followed. Give its final URL.", label=label),
                code="redirects",
            )
        if isinstance(error, Refused):
            return self._refusal(*error.parts)
        if isinstance(error, TooLarge):
            return ServiceError(
                phrase(
                    "%(label)s sent more than the %(max_bytes)s bytes that Deputy reads.",
                    label=label,
                    max_bytes=f"{MAX_BYTES:,}",
                ),
                code="too_large",
            )
        if isinstance(error, TimeoutError | httpx2.ReadTimeout) or code == types.REQUEST_TIMEOUT:
            return ServiceError(
                phrase("%(label)s did not answer within %(seconds)s seconds.", label=label, seconds=self._seconds),
                code="timeout",
            )
        if isinstance(error, httpx2.TransportError):
            return unreachable(label, error, self._url)
        if code == types.CONNECTION_CLOSED:
            return ServiceError(
                phrase("%(label)s closed the connection without an answer.", label=label), code="unreachable"
            )
        if isinstance(error, MCPError) and code not in (types.PARSE_ERROR, types.INVALID_REQUEST):
            said = " ".join(storable(self._redact(error.message)).split())[:300]
            return ServiceError(
                phrase("%(label)s answered with an error: %(said)s", label=label, said=said), code="refused"
            )
        return ServiceError(phrase("%(label)s sent a reply that is not valid MCP.", label=label), code="malformed")


def _may_have_run(error: BaseException) -> bool:
    if isinstance(error, Refused):
        return error.parts[0] >= 500 or error.parts[0] in (302, 303)
    return not isinstance(error, NEVER_SENT) and not (isinstance(error, MCPError) and error.code in NOT_RUN)

"""A synchronous MCP client for streamable HTTP. Like `Api`, it repeats reads, and a write only if nothing happened."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from django.conf import settings

from approvals.base.long_calls import long_call
from approvals.base.text import storable_json
from assistant.identity import retries
from assistant.identity.client import Api
from assistant.identity.errors import InsufficientScope, ServiceError

T = TypeVar("T")

MAX_PAGES = 20
MAX_TOOLS = 500


@dataclass(frozen=True)
class Answer:
    text: str
    is_error: bool


@contextmanager
def connect(
    api: Api, url: str, label: str, *, headers: Mapping[str, str] | None = None, renew: Callable[[], object] = bool
) -> Iterator["Session"]:
    """A session that sends `api`'s credential. After a 401, `renew` may make `api` get a better one."""
    session = Session(api, url, label, headers or {}, renew)
    try:
        session.open()
        yield session
    finally:
        session.close()


class Session:
    """Raises ServiceError, NeedsConnection, or OutcomeUnknown for a write. Several threads may use one session."""

    def __init__(self, api: Api, url: str, label: str, headers: Mapping[str, str], renew: Callable[[], object]) -> None:
        # The SDK takes a second to import, which no command or page should wait for.
        from assistant.tools.mcp_wire import Wire

        self._api, self._url, self._label, self._renew = api, url, label, renew
        self._renewing = threading.Lock()
        self._wire = Wire(
            url, label, {**headers, **api.authorization_for(url)}, api.redact, settings.DEPUTY_MCP_SECONDS
        )

    def open(self) -> None:
        self._persist(self._wire.open)

    def close(self) -> None:
        self._wire.close()

    def tools(self) -> list[dict[str, Any]]:
        """Every tool's definition, as the server gives it."""
        tools: list[dict[str, Any]] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = self._persist(partial(self._wire.list_tools, cursor))
            tools += self._clean(page["tools"])
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.get("nextCursor")):
                return tools
        message = f"{self._label} lists more than Deputy reads: {MAX_TOOLS} tools, in {MAX_PAGES} pages."
        raise ServiceError(message, code="too_large")

    def call(self, name: str, arguments: dict[str, Any], *, write: bool) -> Answer:
        result = self._clean(self._persist(partial(self._wire.call_tool, name, arguments, write), write=write))
        if "content" not in result:
            return Answer("The tool asked a question of its own, which Deputy cannot answer.", True)
        parts = [_describe(block) for block in result["content"]]
        if "structuredContent" in result and not any(_repeats(part, result["structuredContent"]) for part in parts):
            parts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
        return Answer("\n".join(parts), bool(result.get("isError")))

    def _persist(self, send: Callable[[], T], *, write: bool = False) -> T:
        def once() -> T:
            if write:
                retries.about_to_write()
            with long_call():
                return send()

        def signed_in() -> T:
            sent = self.credential
            try:
                return once()
            except ServiceError as error:
                if error.status != 401 or not self.renewed(sent):
                    raise
            return once()

        try:
            return retries.persist(signed_in, write=write)
        except InsufficientScope as refusal:
            self._api.ask_for(refusal.scopes)
            raise

    @property
    def credential(self) -> int:
        """Tells one credential from the next, without giving it away."""
        return hash(tuple(self._wire.headers.values()))

    def renewed(self, refused: int) -> bool:
        """Whether the session now has another credential than the one that was refused."""
        with self._renewing:
            if self.credential == refused:
                self._renew()
                self._wire.headers.update(self._api.authorization_for(self._url))
        return self.credential != refused

    def _clean(self, value: Any) -> Any:
        """A server can echo the credential anywhere."""
        if isinstance(value, dict):
            return {self._clean(key): self._clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._clean(item) for item in value]
        return storable_json(self._api.redact(value)) if isinstance(value, str) else value


def _repeats(text: str, data: Any) -> bool:
    """Servers often give their data as text too; the Python SDK's wraps a plain value in {"result": ...}."""
    with suppress(ValueError, RecursionError):
        if data in (value := json.loads(text), {"result": value}):
            return True
    return bool(data == {"result": text})


def _describe(block: dict[str, Any]) -> str:
    if block["type"] == "resource_link":
        return f"{block['name']}: {block['uri']}"
    content = block.get("resource", block)
    return content.get("text", f"[{content.get('mimeType', 'Binary')} content, which Deputy does not read]")

"""The host's end of the bridge to `opencode serve`. What comes over it is the sandbox's word, and is bounded."""

import json
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from approvals.base.phrases import phrase
from sandbox import inside
from sandbox.engine.stream import Stream
from sandbox.errors import TaskFailed
from sandbox.opencode.launch import SERVER_PORT

MAX_LINE = 64 << 20
MAX_BACKLOG = 50_000
POLL_SECONDS = 0.2
ANSWER_SECONDS = 120


class Detached(Exception):
    """The bridge has gone. opencode may still be there."""


class Exhausted(Exception):
    """The container ran out of the resource that this names."""


class Opencode:
    def __init__(self, container: str, pulse: Callable[[], None]) -> None:
        """`pulse` is called several times a second while waiting, and raises to end the wait."""
        self._stream = Stream(container, ["python3", "-I", "-S", "-c", inside.source("bridge.py"), str(SERVER_PORT)])
        self._pulse = pulse
        self._buffer = bytearray()
        self._events: deque[dict[str, Any]] = deque()
        self._calls = 0
        self._answer: dict[str, Any] = {}

    def connect(self, files: dict[str, str]) -> None:
        """Wait until opencode is up and its events flow."""
        self._send(files=files)
        self._wait(lambda: bool(self._events))

    def call(self, method: str, path: str, body: Any = None, *, missing_ok: bool = False) -> Any:
        self._calls += 1
        self._send(id=self._calls, method=method, path=path, body=body)
        self._wait(lambda: self._answer.get("id") == self._calls)
        status, answer = self._answer["status"], self._answer["body"]
        if not status:
            raise Detached
        if status >= 400 and not (missing_ok and status == 404):
            raise TaskFailed(
                phrase(
                    "opencode answered %(status)s to %(method)s %(path)s: %(value)s",
                    status=status,
                    method=method,
                    path=path,
                    value=str(answer)[:300],
                )
            )
        return answer

    def events(self) -> list[dict[str, Any]]:
        """Those that have arrived, after a short wait if there are none."""
        self._pulse()
        if not self._events:
            self._receive()
        events = list(self._events)
        self._events.clear()
        return events

    def close(self) -> None:
        self._stream.close()

    def _send(self, **message: Any) -> None:
        try:
            self._stream.write(json.dumps(message).encode() + b"\n")
        except EOFError:
            raise Detached from None

    def _wait(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + ANSWER_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise TaskFailed(
                    phrase("opencode did not answer within %(answer_seconds)s seconds.", answer_seconds=ANSWER_SECONDS)
                )
            self._pulse()
            self._receive()

    def _receive(self) -> None:
        try:
            received = self._stream.read(POLL_SECONDS)
        except EOFError:
            raise Detached(self._stream.errors.decode(errors="replace")) from None
        self._buffer += received
        if len(self._buffer) > MAX_LINE or len(self._events) > MAX_BACKLOG:
            raise TaskFailed(phrase("opencode sent more than can be handled."))
        if b"\n" not in received:
            return
        *lines, self._buffer = self._buffer.split(b"\n")
        for message in map(json.loads, lines):
            if "exhausted" in message:
                raise Exhausted(message["exhausted"])
            if "event" in message:
                self._events.append(message["event"])
            else:
                self._answer = message

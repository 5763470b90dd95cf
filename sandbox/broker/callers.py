"""Connections to the broker. Whose one is stays unknown until its head has arrived, so it gets little room and time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from typing import cast

from aiohttp import web

from sandbox.broker.strangers import Cause, Strangers

MAX_WAITING = 128
MAX_HEAD = 64 << 10
HEAD_SECONDS = 5  # For the whole head, however it trickles in.
END_OF_HEAD = b"\r\n\r\n"


class Lobby:
    """The callers whose request has not reached a handler."""

    def __init__(self, strangers: Strangers) -> None:
        self._strangers = strangers
        self._timers: dict[Caller, asyncio.TimerHandle] = {}  # The oldest first.

    def enter(self, caller: "Caller") -> None:
        """The oldest makes room, since an honest program sends its head at once."""
        if len(self._timers) >= MAX_WAITING:
            self.drop(next(iter(self._timers)), "crowded_out")
        self._timers[caller] = asyncio.get_running_loop().call_later(HEAD_SECONDS, self.drop, caller, "too_slow")

    def leave(self, caller: "Caller") -> bool:
        """Whether it was still here, and so has not been dropped."""
        if timer := self._timers.pop(caller, None):
            timer.cancel()
        return timer is not None

    def drop(self, caller: "Caller", cause: Cause) -> None:
        if self.leave(caller):
            self._strangers.count(cause)
            caller.transport.abort()


class Caller(asyncio.Protocol):
    """One connection, for one request. aiohttp gets its head, and the rest only when a handler asks for the body.

    aiohttp by itself has no limit on connections that say nothing, and no way to hand one over as a tunnel.
    """

    transport: asyncio.Transport

    def __init__(self, http: asyncio.Protocol, lobby: Lobby, done: Callable[[], None]) -> None:
        """`done` is called once it has closed and no handler works for it."""
        self._http, self._lobby, self._done = http, lobby, done
        self._held = bytearray()
        self._spoke = self._served = self._passing = False

    @staticmethod
    def of(request: web.BaseRequest) -> "Caller":
        if request.transport is None:
            raise ConnectionResetError
        return cast(Caller, request.transport.get_protocol())

    @contextlib.contextmanager
    def served(self) -> Iterator[None]:
        if not self._lobby.leave(self):
            raise ConnectionResetError
        self._served = True
        try:
            yield
        finally:
            self.transport.abort()
            self._done()

    def pass_body(self) -> None:
        self._passing = True
        self.transport.resume_reading()
        self._http.data_received(bytes(self._held))

    @contextlib.asynccontextmanager
    async def taken_over(self) -> AsyncIterator[tuple[bytes, asyncio.StreamReader, asyncio.StreamWriter]]:
        """The bytes that came with the head, and the connection itself."""
        reader, writer = await asyncio.open_unix_connection(sock=self.transport.get_extra_info("socket").dup())
        writer.transport.set_write_buffer_limits(0)
        try:
            yield bytes(self._held), reader, writer
        finally:
            writer.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(0)  # A finished write has then left, so closing loses nothing.
        self._http.connection_made(transport)
        self._lobby.enter(self)

    def data_received(self, data: bytes) -> None:
        if self._passing:
            return self._http.data_received(data)
        self._spoke = True
        self._held += data
        head, end, rest = self._held.partition(END_OF_HEAD)
        if len(head) > MAX_HEAD:
            self._lobby.drop(self, "malformed")
        elif end:
            self._held = rest
            self.transport.pause_reading()
            self._http.data_received(bytes(head + end))

    def connection_lost(self, error: Exception | None) -> None:
        self._http.connection_lost(error)
        if not self._spoke:
            self._lobby.leave(self)
        self._lobby.drop(self, "malformed")  # It hung up in mid-head, or aiohttp could not read the head.
        if not self._served:
            self._done()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

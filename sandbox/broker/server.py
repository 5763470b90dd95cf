"""The broker's unix socket, and the event loop that serves it."""

import asyncio
import contextlib
import fcntl
import logging
import os
import socket
from pathlib import Path

import structlog
from aiohttp import web
from django.conf import settings

from approvals.base import threads
from sandbox.broker.callers import Caller, Lobby
from sandbox.broker.routes import Routes
from sandbox.broker.strangers import Strangers

log = structlog.get_logger(__name__)
# aiohttp would log every malformed request. They are counted in the audit log instead.
unlogged = logging.getLogger(f"{__name__}.http")
unlogged.addFilter(lambda record: False)

SOCKET = "broker.sock"
MAX_CONNECTIONS = 512


class Broker:
    def __init__(self, listener: socket.socket, lock: int) -> None:
        self._listener, self._lock = listener, lock
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
        # For what blocks. With one for each connection, a task's slow MCP server keeps no other task waiting.
        self._loop.set_default_executor(threads.Pool(MAX_CONNECTIONS, "broker call"))
        self._thread = threads.start("broker", self._run)

    @classmethod
    def start(cls) -> "Broker | None":
        """Serve in the background, unless another process on this host does."""
        folder = make_folder()
        # Write-only, so that no container, which has the folder read-only, can open and hold it.
        lock = os.open(folder / "lock", os.O_CREAT | os.O_WRONLY, 0o200)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return cls(_listen(folder), lock)
        except OSError as error:
            os.close(lock)
            if isinstance(error, BlockingIOError):
                return None
            raise

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _run(self) -> None:
        try:
            with self._listener, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
        finally:
            os.close(self._lock)

    async def _serve(self) -> None:
        self._strangers = Strangers()
        self._lobby, self._routes = Lobby(self._strangers), Routes(self._strangers)
        accepting = asyncio.create_task(self._accept())
        await self._stopping.wait()
        accepting.cancel()
        await self._strangers.close()

    async def _accept(self) -> None:
        http = web.Server(self._handle, logger=unlogged, access_log=None, auto_decompress=False, lingering_time=0)
        places = asyncio.Semaphore(MAX_CONNECTIONS)
        while True:
            try:
                client, _ = await self._loop.sock_accept(self._listener)
                # Places that a burst of tokenless requests holds are free again in a moment.
                await asyncio.wait_for(places.acquire(), 1)
                await self._loop.connect_accepted_socket(lambda: Caller(http(), self._lobby, places.release), client)
            except TimeoutError:
                self._strangers.count("broker_full")
                client.close()
            except OSError as error:  # Such as too many open files.
                log.warning("the broker could not accept a connection", error=str(error))
                await asyncio.sleep(1)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            with contextlib.suppress(OSError), Caller.of(request).served():  # The sandbox may hang up.
                await self._routes.serve(request)
        except Exception:
            log.exception("the broker failed")
        return web.Response()  # Never sent: the connection has been closed.


def make_folder() -> Path:
    """The containers' user must be able to enter it. The data folder around it keeps the host's other users out."""
    folder = settings.DEPUTY_SANDBOX_BROKER_DIR
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)
    return folder


def _listen(folder: Path) -> socket.socket:
    (folder / SOCKET).unlink(missing_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # A socket's path may have about 100 bytes, and Linux offers a short way to any folder.
        short = Path(f"/proc/self/fd/{descriptor}")
        listener = socket.create_server(str((short if short.exists() else folder) / SOCKET), family=socket.AF_UNIX)
    finally:
        os.close(descriptor)
    (folder / SOCKET).chmod(0o666)
    listener.setblocking(False)
    return listener

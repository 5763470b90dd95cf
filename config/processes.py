"""The two parts of a running Deputy: the web server and the worker. `serve` runs both in one process."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from importlib import import_module

import structlog
from django.conf import settings
from django.db import connections
from django.db.backends.signals import connection_created
from django.utils.module_loading import autodiscover_modules

from approvals.base import threads
from approvals.base.errors import Problem
from approvals.base.queue import stopping
from assistant.agent import catalog
from assistant.chat import live
from assistant.monitoring import process as monitoring
from config import environment, scheduler
from config.postgresql import stalls
from config.worker import Room
from sandbox import journal

log = structlog.get_logger(__name__)

QUEUES = (*settings.TASK_QUEUES, journal.QUEUE)
STOP_SECONDS = 20
# Daphne applies it to what we send, too. A card holds its text several times, at up to 6 bytes a character.
LARGEST_SOCKET_MESSAGE = 16 * 1024 * 1024


def require_redis(command: str) -> None:
    if not settings.REDIS_URL:
        raise Problem(f"`deputy {command}` needs REDIS_URL. Without Redis, run everything with `deputy serve`.")


def announce(line: str) -> None:
    """Say that a part has started. A reader of JSON logs must not meet a plain line."""
    if environment.flag("DEPUTY_LOG_JSON"):
        log.info(line)
    else:
        print(line, flush=True)


def listen(host: str, port: int) -> socket.socket:
    """Open the port before anything else starts, so that a busy one is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise Problem(f"Cannot listen on {host}:{port}: {error}. Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it; small frames go at once.
    listener.setblocking(False)
    return listener


def adopt_address(host: str, listener: socket.socket) -> None:
    """Without DEPUTY_BASE_URL, the public address is the one that is listened on."""
    if environment.text("DEPUTY_BASE_URL"):
        return
    name = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    settings.DEPUTY_BASE_URL = f"http://{name}:{listener.getsockname()[1]}"
    settings.ALLOWED_HOSTS.append(name)
    settings.CSRF_TRUSTED_ORIGINS = [settings.DEPUTY_BASE_URL]
    settings.DEPUTY_ADDRESS_FILE.write_text(settings.DEPUTY_BASE_URL)


def run_web(listener: socket.socket, ready: Callable[[], None]) -> None:
    """Serve until SIGINT or SIGTERM."""
    from daphne.server import Server  # Installs Twisted's reactor, which other commands do not need.

    from config.asgi import application

    catalog.modules()
    monitoring.start()
    connection_created.connect(stalls.limit)
    import_module(settings.ROOT_URLCONF)  # Now, and not while the first request waits.
    if settings.REDIS_URL:
        _essential(live.relay, "relay")
    connections.close_all()
    _settle_memory()
    # No access log: sign-in links and OAuth codes travel in URLs.
    Server(
        application,
        endpoints=[f"fd:fileno={listener.detach()}"],
        websocket_handshake_timeout=20,  # After a restart, every open page comes back at once.
        websocket_max_message_size=LARGEST_SOCKET_MESSAGE,
        ready_callable=ready,
    ).run()


@contextmanager
def worker(queues: Sequence[str]) -> Iterator[None]:
    """Work on `queues` in threads of this process. On leaving, runs are handed back and actions may finish."""
    catalog.modules()  # A broken extension is reported now, and not by every run.
    monitoring.start()
    connection_created.connect(stalls.limit)
    autodiscover_modules("tasks")  # Celery's own search runs Django's checks, which load every view.
    names = set(queues)
    if "celery" in names:
        names |= set(settings.TASK_QUEUES)
        import_module("assistant.llm.wire")  # Now, and not while the first answer waits.
    if journal.QUEUE in names:
        names.add(journal.host_queue(settings.DEPUTY_SANDBOX_HOST))
        import_module("sandbox.work.keeper").start()
    connections.close_all()
    _settle_memory()
    rooms = [Room(name, settings.DEPUTY_WORKER_THREADS) for name in names]
    for room in rooms:
        _essential(room.serve, f"queue {room.queue}")
    if "sweeps" in names:
        _essential(scheduler.keep_time, "scheduler")
    try:
        yield
    finally:
        stopping.set()
        if futures.wait([future for room in rooms for future in list(room.in_hand)], STOP_SECONDS).not_done:
            sys.stdout.flush()
            os._exit(0)  # Python would wait for their threads for ever. Leases cover what they leave.


def start_scheduler() -> None:
    autodiscover_modules("tasks")
    connections.close_all()
    _essential(scheduler.keep_time, "scheduler")


def _settle_memory() -> None:
    """What is loaded by now stays for good. Spare the collector from walking it, which stalls every stream."""
    gc.collect()
    gc.freeze()


def wait_for_stop() -> None:
    asked = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: asked.set())
    asked.wait()


def _essential(target: Callable[[], object], name: str) -> None:
    """A thread without which this process is useless. If it ends, so does the process, for its supervisor to see."""

    def run() -> None:
        try:
            target()
        finally:
            if not stopping.is_set():
                log.critical("a part of this process has ended", part=name, exc_info=True)
                os._exit(1)

    threads.start(name, run)

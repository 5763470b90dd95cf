"""Telling a conversation's readers that there is news. Best effort: readers make up for a loss from the database.

With Redis, all news goes over one pub/sub channel to every web process, which hands it to its own readers. Without,
the one process hands it over directly. A Channels layer does not fit: news comes from threads, many pieces at a time.
"""

import asyncio
import contextlib
import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any
from uuid import UUID

import redis
import structlog
from django.conf import settings

log = structlog.get_logger(__name__)

Message = dict[str, Any]
Reader = Callable[[Message], None]
RECONNECT_SECONDS = 1

_readers: dict[str, dict[Reader, asyncio.AbstractEventLoop]] = {}
_lock = threading.Lock()


def group(conversation_id: UUID | str) -> str:
    return f"conversation.{conversation_id}"


def nudge(conversation_id: UUID, seq: int | None = None, *, more: bool = False) -> None:
    """With `seq`, a reader that has got that far need not look. With `more`, it may wait a moment for the next."""
    publish([(group(conversation_id), {"type": "nudge", "seq": seq, "more": more})])


def publish(messages: Sequence[tuple[str, Message]]) -> None:
    """Each message is for the readers of one group."""
    if not settings.REDIS_URL:
        _deliver(messages)
        return
    try:
        _redis().publish(_channel(), json.dumps(messages))
    except redis.RedisError as error:
        log.warning("readers not told; they will catch up", error=type(error).__name__)


@contextlib.contextmanager
def listening(name: str, reader: Reader) -> Iterator[None]:
    """Call `reader`, in the running event loop, with each message for the group of that name."""
    with _lock:
        _readers.setdefault(name, {})[reader] = asyncio.get_running_loop()
    try:
        yield
    finally:
        with _lock:
            del _readers[name][reader]
            if not _readers[name]:
                del _readers[name]


def relay() -> None:
    """Hand what comes over Redis to this process's readers, for ever. A web process runs this in a thread."""
    while True:
        try:
            with _redis().pubsub(ignore_subscribe_messages=True) as subscription:
                subscription.subscribe(_channel())
                while True:
                    if news := subscription.get_message(timeout=RECONNECT_SECONDS):
                        _deliver(json.loads(news["data"]))
        except redis.RedisError as error:
            log.warning("not subscribed; readers use the database meanwhile", error=type(error).__name__)
            time.sleep(RECONNECT_SECONDS)


def _deliver(messages: Sequence[tuple[str, Message]]) -> None:
    by_loop = defaultdict(list)  # Waking a loop costs more than a message does, so each is woken once.
    with _lock:
        for name, message in messages:
            for reader, loop in _readers.get(name, {}).items():
                by_loop[loop].append((reader, message))
    for loop, deliveries in by_loop.items():
        with contextlib.suppress(RuntimeError):  # The loop has just closed.
            loop.call_soon_threadsafe(_call, deliveries)


def _call(deliveries: list[tuple[Reader, Message]]) -> None:
    for reader, message in deliveries:
        reader(message)


@cache
def _redis() -> redis.Redis:
    # The health check's pings find a subscription whose connection was dropped without a word.
    return redis.Redis.from_url(
        settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=2, health_check_interval=30
    )


def _channel() -> str:
    """Pub/sub ignores the database number, so the name keeps installations on one server apart."""
    return f"deputy{_redis().get_connection_kwargs().get('db', 0)}.news"

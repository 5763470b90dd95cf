"""Starting threads. Each gives its database connection back when its work is done."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

import structlog
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import translation

log = structlog.get_logger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_repeating: set[str] = set()
_starting = threading.Lock()


def start(name: str, work: Callable[[], object]) -> threading.Thread:
    """A thread that does not keep the process alive."""
    thread = threading.Thread(target=_then_disconnect, args=[work], name=name, daemon=True)
    thread.start()
    return thread


def repeat(name: str, work: Callable[[], object], seconds: Callable[[], float]) -> None:
    """Do `work` after every pause of `seconds()`, whatever it raises. A process has one thread of each name."""

    def rounds() -> None:
        while True:
            time.sleep(seconds())
            try:
                _then_disconnect(work)
            except DatabaseError as error:
                log.warning("the database is away", work=name, error=type(error).__name__)
            except Exception:
                log.exception("background work failed", work=name)

    with _starting:
        if name not in _repeating:
            _repeating.add(name)
            start(name, rounds)


class Pool(ThreadPoolExecutor):
    """Parts of one piece of work, side by side, in the caller's language and with its log context."""

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        language = translation.get_language()

        def part() -> T:
            with translation.override(language):
                return _then_disconnect(lambda: work(*args, **kwargs))

        return super().submit(contextvars.copy_context().run, part)


def _then_disconnect(work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        connection.close()

"""When a call to a service is made again. One policy for HTTP and MCP.

Only a ServiceError is repeated, and it means that nothing was changed: a write that may have happened is an
OutcomeUnknown.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

import stamina

from assistant.identity.errors import ServiceError

T = TypeVar("T")

ATTEMPTS = 3
MAX_WAIT = 5.0  # Asked to wait longer, we tell the person when to try again.


@dataclass
class _Caller:
    before_write: Callable[[], object]
    wrote: bool = False


_caller: ContextVar[_Caller | None] = ContextVar("caller that does not wait", default=None)


@contextmanager
def without_waiting(before_write: Callable[[], object] = bool) -> Iterator[None]:
    """For a caller that can come back later: when a service asks for a pause, its error is raised at once.

    A ServiceError from this block has `retry_after` only if the whole block may be run again then. So after one
    write has gone through, short pauses are waited out here as usual, and the error has none.
    `before_write` is called just before each attempt at a write, and stops it by raising.
    """
    token = _caller.set(caller := _Caller(before_write))
    try:
        yield
    except ServiceError as error:
        if caller.wrote:
            error.retry_after = None
        elif error.code == "rate_limited" and error.retry_after is None:
            error.retry_after = MAX_WAIT
        raise
    finally:
        _caller.reset(token)


@contextmanager
def with_waiting(before_write: Callable[[], object]) -> Iterator[None]:
    """The same for a block that must never be run again, as it may change things that this module does not see."""
    with without_waiting(before_write):
        if caller := _caller.get():
            caller.wrote = True
        yield


def about_to_write() -> None:
    if caller := _caller.get():
        caller.before_write()


def persist(call: Callable[[], T], *, write: bool) -> T:
    for attempt in stamina.retry_context(on=_pause, attempts=ATTEMPTS, wait_initial=0.2, wait_jitter=0.2):
        with attempt:
            result = call()
    if write and (caller := _caller.get()):
        caller.wrote = True
    return result


def _pause(error: BaseException) -> bool | float:
    if not isinstance(error, ServiceError):
        return False
    if error.code not in ("rate_limited", "unreachable") and error.status not in (500, 502, 503, 504):
        return False
    asked = error.code == "rate_limited" or error.retry_after is not None
    if asked and (caller := _caller.get()) and not caller.wrote:
        return False
    if error.retry_after is None:
        return True
    return max(error.retry_after, 0.01) if error.retry_after <= MAX_WAIT else False

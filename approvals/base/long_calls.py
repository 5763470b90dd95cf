"""Calling something slow that is not the database: a provider, the model, Docker, a mail server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection

_precondition: ContextVar[Callable[[], None]] = ContextVar("precondition", default=lambda: None)


@contextmanager
def long_call() -> Iterator[None]:
    """Give the pooled connection back first, as there are far more threads than connections.

    The next query takes another. SQLite has no pool, and a transaction must keep its connection.
    """
    _precondition.get()()
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
    yield


@contextmanager
def only_if(check: Callable[[], None]) -> Iterator[None]:
    """Inside, `check` runs before every long call, and prevents it by raising."""
    token = _precondition.set(check)
    try:
        yield
    finally:
        _precondition.reset(token)

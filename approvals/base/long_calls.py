"""Calling something slow that is not the database: a provider, the model, Docker, a mail server."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def long_call() -> Iterator[None]:
    """Give the pooled connection back first, as there are far more threads than connections.

    The next query takes another. A transaction must keep its connection.
    """
    if not connection.in_atomic_block:
        connection.close()
    yield

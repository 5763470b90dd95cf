"""The broker is one event loop, so whatever blocks is done on a thread."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from channels.db import database_sync_to_async

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """The database connection is given back afterwards."""
    return await database_sync_to_async(function, thread_sensitive=False)(*args, **kwargs)

"""Database work for code that mostly waits. Between two reads it holds no thread, and nothing from the pool."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import connection

T = TypeVar("T")

# Few, so that readers cannot take the whole connection pool from requests and the worker.
READERS = ThreadPoolExecutor(2, thread_name_prefix="reader")


async def read(function: Callable[..., T], *arguments: Any) -> T:
    def run() -> T:
        try:
            return function(*arguments)
        finally:
            connection.close()

    return await asyncio.get_running_loop().run_in_executor(READERS, run)

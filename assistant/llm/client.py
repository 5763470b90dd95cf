"""Asking a model. One event loop for each process reads all streams; a thread for each lags badly.

A request is neutral, and shaped as for Chat Completions: `messages`, and optionally `tools`, `max_tokens` and the
like. An assistant's message may also carry the `reasoning` and `native` of the Reply that it came from.
"""

import asyncio
import atexit
import threading
from concurrent.futures import Future, wait
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from assistant.llm.endpoints import Endpoint
from assistant.llm.reply import Reply

_starting = threading.Lock()


def load() -> ModuleType:
    """The SDK costs a second and 20 MB, and few processes ask a model."""
    return import_module("assistant.llm.wire")


def stream(endpoint: Endpoint, request: dict[str, Any], reply: Reply) -> Future[None]:
    """Start filling `reply`. The future fails with a ModelError, and cancelling it hangs up."""
    with _starting:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(load().fill(endpoint, request, reply), loop)


async def fill(endpoint: Endpoint, request: dict[str, Any], reply: Reply) -> None:
    """The same, for a caller on another event loop."""
    await asyncio.wrap_future(stream(endpoint, request, reply))


def body(endpoint: Endpoint, request: dict[str, Any]) -> dict[str, Any]:
    """The request as the server gets it."""
    return dict(load().body(endpoint, request))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model-streams", daemon=True).start()
    atexit.register(lambda: wait([asyncio.run_coroutine_threadsafe(load().close(), loop)], timeout=1))
    return loop

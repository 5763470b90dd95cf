"""Serving a burst of requests a few at a time, in the order in which they came.

Django gives each request a thread. A hundred at once only slow each other down, and take the pool's connections from
the readers, whose words are ready to go out.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache

from assistant.web.middleware import Event, Receive, Send

AT_ONCE = 2
LONGEST_TURN, LONGEST_WAIT = 0.1, 2  # Seconds


class Turns:
    """ASGI middleware. It is no limit: a slow request is waiting for something and makes room, and none waits long."""

    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self.application = application
        self.places = asyncio.Semaphore(AT_ONCE)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        end_turn = await self.take()

        async def answer(event: Event) -> None:
            end_turn()
            await send(event)

        try:
            await self.application(scope, receive, answer)
        finally:
            end_turn()

    async def take(self) -> Callable[[], None]:
        """Gives the function that ends the turn, which may be called again."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT):
                await self.places.acquire()
            end = cache(self.places.release)
            asyncio.get_running_loop().call_later(LONGEST_TURN, end)
            return end
        return lambda: None

"""Streams are read and pushed in rounds, as waking up for each chunk costs more than the chunk does."""

import asyncio
import time
from collections.abc import AsyncIterator

from assistant.llm.reply import Reply

SHORTEST, LONGEST = 0.05, 0.15
BACKLOG_BYTES = 16_000  # After a read this large, more is probably waiting.

_streams: set[Reply] = set()


def until_next() -> float:
    """In seconds. The more streams this process has, the further apart its rounds lie."""
    length = min(SHORTEST * (1 + len(_streams) // 10), LONGEST)
    return length - time.monotonic() % length


async def read(blocks: AsyncIterator[bytes], reply: Reply) -> AsyncIterator[bytes]:
    """The first words and the end do not wait."""
    _streams.add(reply)
    try:
        async for block in blocks:
            yield block
            if reply.first_token is not None and not reply.finish_reason and len(block) < BACKLOG_BYTES:
                await asyncio.sleep(until_next())
    finally:
        _streams.discard(reply)

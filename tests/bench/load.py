"""A number of chats that start within one second."""

import asyncio
import math
import statistics
from dataclasses import dataclass

import aiohttp

from tests.bench.model import CHUNKS, SHORT

QUESTION = "What is new?"


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share) - 1]


def session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=30))


@dataclass
class Burst:
    turns: list
    cpu_seconds: dict
    memory: dict  # Megabytes for each server.

    @property
    def megabytes(self):
        return sum(self.memory.values())

    @property
    def first_token_p50(self):
        return statistics.median(turn.first_token for turn in self.turns) * 1000

    @property
    def first_token_p95(self):
        return percentile([turn.first_token for turn in self.turns], 0.95) * 1000

    @property
    def lag_p95(self):
        return percentile([lag for turn in self.turns for lag in turn.lags], 0.95) * 1000

    @property
    def cpu_per_chunk(self):
        return sum(self.cpu_seconds.values()) / (len(self.turns) * CHUNKS) * 1e6


async def burst(side, count, way="chat"):
    async def ask(number, chat):
        await asyncio.sleep(number / count)
        return await chat.ask(QUESTION, group)

    async with session() as http:
        chats = await asyncio.gather(*(getattr(side, way)(http, number).open() for number in range(count)))
        await asyncio.sleep(0.5)
        before = side.cpu_seconds()
        async with asyncio.TaskGroup() as group:
            asking = [group.create_task(ask(number, chat)) for number, chat in enumerate(chats)]
            await asyncio.wait(asking, return_when=asyncio.FIRST_COMPLETED)
            memory = await asyncio.to_thread(side.megabytes)  # While all the others still stream.
        used = {name: seconds - before[name] for name, seconds in side.cpu_seconds().items()}
        memory = max(memory, side.megabytes(), key=lambda each: sum(each.values()))
        await asyncio.gather(*(chat.close() for chat in chats))
    turns = [task.result() for task in asking]
    assert all(len(turn.lags) == CHUNKS for turn in turns), "an answer lost or repeated chunks"
    return Burst(turns, used, memory)


async def first_token(deputy, http, person=2, conversation=None):
    """Milliseconds, for one short answer on a quiet server."""
    chat = await deputy.chat(http, person, conversation).open()
    await asyncio.sleep(0.5)
    async with asyncio.TaskGroup() as group:
        turn = await chat.ask(SHORT, group)
    await chat.close()
    return turn.first_token * 1000

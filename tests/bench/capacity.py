"""What approvals, schedules and idle readers cost a scaled Deputy. Each function gives lines of a report."""

import asyncio
import statistics
import time

import psycopg

from tests.bench import load
from tests.bench.model import MAIL, SHORT

SOCKETS, IDLE_SECONDS, WAITING, SCHEDULES = 1000, 120, 10_000, 300


class Arrivals(list):
    """A practice service's log that also notes when the latest mail came."""

    def append(self, request):
        if request.path.endswith("/sendMail"):
            self.latest = time.monotonic()


async def waiting_approval(chat):
    run = await chat.send(MAIL)
    await chat.until(lambda frame: frame["type"] == "state" and (frame["run"] or {}).get("status") == "waiting")
    [link] = (await chat.call("GET", f"/api/runs/{run['run_id']}"))["approvals"]
    return await chat.call("GET", f"/api/approvals/{link['id']}")


async def approved_action(deputy, practice):
    arrivals = practice.graph.requests = Arrivals()
    starts, firsts = [], []
    async with load.session() as http:
        for _ in range(9):
            chat = await deputy.chat(http, 0).open()
            approval = await waiting_approval(chat)
            await asyncio.sleep(0.5)
            clicked = time.monotonic()
            decision = {"decision": "approve", "digest": approval["digest"]}
            await chat.call("POST", f"/api/approvals/{approval['id']}/decision", decision)
            await chat.until(lambda frame: frame["type"] == "state" and frame["run"]["status"] == "completed")
            assert arrivals.latest > clicked, "no mail was sent"
            starts.append((arrivals.latest - clicked) * 1000)
            await chat.close()
            firsts.append(await load.first_token(deputy, http))
    start, first = statistics.median(starts), statistics.median(firsts)
    yield f"From approving to the mail's arrival at the provider: {start:.0f} ms, {start / first:.1f} times the"
    yield f"time to first token ({first:.0f} ms). Target: 3 or less."


async def due_schedules(deputy, practice):
    """Each is another person's, and its answer streams for four seconds."""

    def ended():
        with psycopg.connect(deputy.installation.environment["DATABASE_URL"]) as database:
            return dict(database.execute("SELECT outcome, count(*) FROM schedules_firing GROUP BY outcome").fetchall())

    async with load.session() as http:
        usual, during = [await load.first_token(deputy, http, person) for person in range(40)], []
        deputy.seed("due_schedules", SCHEDULES, load.QUESTION)
        began = time.monotonic()
        while (outcomes := ended()).get("done") != SCHEDULES:
            assert time.monotonic() - began < 900, outcomes
            during += [await load.first_token(deputy, http, person) for person in range(5)]
    yield f"All {SCHEDULES} schedules that were due at once had run after {time.monotonic() - began:.0f} s."
    for name, share in (("median", 0.5), ("p95", 0.95)):
        busy, quiet = load.percentile(during, share), load.percentile(usual, share)
        yield f"A live chat's first token, {name}: {busy:.0f} ms against {quiet:.0f} ms, {busy / quiet:.2f} times."
    yield "Target: 2 times or less."


async def idle_cpu(deputy, seconds):
    before = sum(deputy.cpu_seconds().values())
    await asyncio.sleep(seconds)
    return f"{(sum(deputy.cpu_seconds().values()) - before) / seconds:.1%} of a core"


async def idle_sockets(deputy, practice):
    few = asyncio.Semaphore(10)

    async def read(chat, frames):  # Reading is also what answers the server's pings.
        async for message in chat.socket:
            frames.put_nowait(message.json())

    async def open_one(number):
        async with few:
            chat, frames = await deputy.chat(http, number).open(), asyncio.Queue()
        return chat, frames, asyncio.create_task(read(chat, frames))

    async def hears(chat, frames):
        async with few, asyncio.timeout(60):
            run = await chat.send(SHORT)
            while (await frames.get()).get("run") != {"run_id": run["run_id"], "status": "completed", "note": ""}:
                pass

    async with load.session() as http:
        readers = await asyncio.gather(*map(open_one, range(SOCKETS)))
        cpu, megabytes = await idle_cpu(deputy, IDLE_SECONDS), sum(deputy.megabytes().values())
        still_open = sum(not reading.done() for *_, reading in readers)
        results = await asyncio.gather(*(hears(chat, frames) for chat, frames, _ in readers), return_exceptions=True)
        await asyncio.gather(*(chat.close() for chat, *_ in readers))
    yield f"Of {SOCKETS} sockets, {still_open} were open after {IDLE_SECONDS} idle seconds and {results.count(None)}"
    yield f"got their next answer. Meanwhile all servers used {cpu} and {megabytes:.0f} MB."


async def waiting_approvals(deputy, practice):
    async def state():
        first = statistics.median([await load.first_token(deputy, http) for _ in range(9)])
        cpu = await idle_cpu(deputy, 20)
        return f"{deputy.seed('leased_runs')} runs held by a worker, {cpu} when idle, first token in {first:.0f} ms."

    async with load.session() as http:
        yield f"With no approval waiting: {await state()}"
        chat = await deputy.chat(http, 0).open()
        waiting = deputy.seed("waiting_like", (await waiting_approval(chat))["id"], WAITING - 1)
        await chat.close()
        yield f"With {waiting} waiting: {await state()}"

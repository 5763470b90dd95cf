"""One person's trouble, and whether others are served meanwhile.

Each situation is a context manager. Inside it the trouble lasts; on leaving, it checks that the trouble ended well.
"""

import asyncio
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import aiohttp

from tests.chaos.ledger import APPROVE
from tests.chaos.people import Surprise
from tests.chaos.stand_ins import RETRY_AFTER_SECONDS
from tests.support.services import wait_until

ALLOWANCE_SECONDS = 15  # Beyond the lease, for a whole errand. Graph's own time-out would free the threads later.
CHATS_A_WORKER, SOCKETS, STREAMS_PER_PERSON = 130, 600, 50
LONGEST_ANSWER = 250_000


@dataclass
class Result:
    seconds: list[float]  # For each other person, from asking for a mail until it was sent and reported.
    late: list[str]
    fault: str  # What went wrong for the person in trouble.


def expect(condition, otherwise):
    if not condition:
        raise Surprise(otherwise)


@contextmanager
def hung_mailbox(deployment, person):
    stand_ins = deployment.stand_ins
    stand_ins.hung_token = deployment.tokens[person.name]["access_token"]
    runs = []
    try:
        for _ in range(CHATS_A_WORKER * len(deployment.workers)):
            person.begin_conversation()
            runs.append(person.say(f"Read {person.new_name()}", wait=False)["run_id"])
        wait_until(lambda: stand_ins.hung_requests, what="the mailbox to be asked")
        yield
    finally:
        stand_ins.mailbox_answers.set()
    for run_id in runs:
        person.poll(run_id)


@contextmanager
def throttled_send(deployment, person):
    stand_ins, errand = deployment.stand_ins, person.new_errand("mail", APPROVE)
    stand_ins.throttled[errand.name] = []
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(person.run, errand)
        tries = wait_until(lambda: stand_ins.throttled[errand.name], what="the mail to be refused")
        yield
        sending.result()
    expect(len(tries) == 2, f"the mail was tried {len(tries)} times")
    expect(tries[1] - tries[0] >= RETRY_AFTER_SECONDS, "the mail was tried again too soon")


@contextmanager
def frozen_worker(deployment, person):
    """It is frozen in mid-answer, and thaws after its leases have lapsed."""
    stand_ins, runs = deployment.stand_ins, []
    stand_ins.pondered.clear()
    stand_ins.done_pondering.clear()
    for _ in range(6):
        person.begin_conversation()
        runs.append(person.say(f"Ponder {person.new_name()}", wait=False)["run_id"])
    wait_until(lambda: len(stand_ins.pondered) >= len(runs), what="the model to be asked")
    deployment.workers[0].signal(signal.SIGSTOP)
    try:
        stand_ins.done_pondering.set()
        yield
        for run_id in runs:
            person.poll(run_id)
    finally:
        deployment.workers[0].signal(signal.SIGCONT)


@contextmanager
def flood_of_sockets(deployment, person):
    person.begin_conversation()
    person.say(f"Never mind {person.new_name()}")
    url = f"{deployment.urls[0]}/ws/conversations/{person.conversation_id}/"
    headers = {"Authorization": f"Bearer {deployment.keys[person.name]}"}

    async def open_one(http):
        socket = await http.ws_connect(url, headers=headers)
        first = await socket.receive(60)
        return socket, "open" if first.type == aiohttp.WSMsgType.TEXT else first.data

    async def flood():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            sockets = await asyncio.gather(*(open_one(http) for _ in range(SOCKETS)), return_exceptions=True)
        return Counter(type(each).__name__ if isinstance(each, Exception) else each[1] for each in sockets)

    with ThreadPoolExecutor(1) as pool:
        flooding = pool.submit(asyncio.run, flood())
        yield
    fates = flooding.result()
    expect(fates == {"open": STREAMS_PER_PERSON, 4429: SOCKETS - STREAMS_PER_PERSON}, f"the sockets: {dict(fates)}")


@contextmanager
def endless_answer(deployment, person):
    person.begin_conversation()
    run = person.say(f"Ramble {person.new_name()}", wait=False)
    person.ledger.cut.append(run["run_id"])
    yield
    person.poll(run["run_id"])
    [(longest,)] = deployment.rows("SELECT max(length(text)) FROM chat_item")
    expect(LONGEST_ANSWER / 2 < longest <= LONGEST_ANSWER, f"{longest:,} characters were stored")


SITUATIONS = {
    "Graph hangs for one person with 130 chats a worker": hung_mailbox,
    "A send gets 429 with `Retry-After: 10`": throttled_send,
    "One of two workers is frozen": frozen_worker,
    "One person opens 600 sockets": flood_of_sockets,
    "The model never stops": endless_answer,
}


def measure(deployment, troubled, others):
    """By situation. While it lasts, each of the others asks for a mail and approves it."""

    def errand_of(person):
        began = time.monotonic()
        person.begin_conversation()
        try:
            person.run(person.new_errand("mail", APPROVE))
        except Surprise:
            return float("inf")
        return time.monotonic() - began

    results = {}
    for name, situation in SITUATIONS.items():
        if situation is frozen_worker and len(deployment.workers) < 2:
            continue
        seconds, fault = [], ""
        try:
            with situation(deployment, troubled), ThreadPoolExecutor(len(others)) as pool:
                seconds = list(pool.map(errand_of, others))
        except Surprise as surprise:
            fault = str(surprise)
        limit = deployment.lease + ALLOWANCE_SECONDS
        late = [f"{each.name}: {took:.0f} s" for each, took in zip(others, seconds, strict=False) if took > limit]
        results[name] = Result(seconds, late, fault)
    return results

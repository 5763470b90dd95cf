"""The benchmark; docs/reference/performance.md gives the method. It needs PostgreSQL, Redis and an idle machine."""

import argparse
import asyncio
import resource
import sys
from contextlib import ExitStack

from assistant.demo.practice import Practice
from tests.bench import capacity, comparison, growth, load, machine, sides
from tests.support.services import missing_services

# In this order, as the later ones leave many rows behind.
PARTS = {
    "action": capacity.approved_action,
    "messages": growth.messages,
    "schedules": capacity.due_schedules,
    "sockets": capacity.idle_sockets,
    "waiting": capacity.waiting_approvals,
    "entries": growth.entries,
}


def compare(options, model, practice):
    with ExitStack() as stack:
        scaled = stack.enter_context(sides.Deputy("Deputy")).start(model, practice, scaled=True)
        embedded = stack.enter_context(sides.Deputy("Deputy, embedded")).start(model, practice, scaled=False)
        asyncio.run(load.burst(scaled, 1))
        peers = {"Peer": {}, "Peer, 2 processes": {"workers": 2}, "Peer, 1 tool": {"tools": 1}}
        everyone = [scaled, embedded]
        for name, shape in peers.items():
            everyone.append(stack.enter_context(sides.Peer(name)).start(model, options.peer, **shape))
        bursts = comparison.measure(everyone, options.rounds)
    medians = comparison.medians_of(everyone, bursts)
    print("", *comparison.table(medians), "", *comparison.shares(everyone, bursts), sep="\n", flush=True)
    comparison.plot(medians, options.plot)


async def report(lines):
    print()
    async for line in lines:
        print(line, flush=True)


def main():
    names = ["chats", *PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(names)}; by default, all")
    parser.add_argument("--peer", required=True, help="the Python of an environment with peer/requirements.txt")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--plot", default="docs/images/benchmark.png")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part named {', '.join(unknown)}")
    if missing := missing_services():
        sys.exit(f"The benchmark needs {missing}.")
    wanted = options.parts or names
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    with machine.described(), Practice() as practice, sides.Model("Model") as model:
        model.start()
        if "chats" in wanted:
            compare(options, model, practice)
        if parts := [part for name, part in PARTS.items() if name in wanted]:
            with sides.Deputy("Deputy") as deputy:
                deputy.start(model, practice, scaled=True)
                practice.people.add("person0")
                tokens = practice.entra.issue("person0", "User.Read Mail.Read Mail.Send")
                deputy.installation.connect("person0", "microsoft", tokens)
                asyncio.run(load.burst(deputy, 30))
                for part in parts:
                    asyncio.run(report(part(deputy, practice)))


main()

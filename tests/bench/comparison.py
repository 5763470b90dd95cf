"""Deputy against the peer: interleaved rounds, their medians as a table, and a plot."""

import asyncio
import statistics
from collections import defaultdict
from typing import NamedTuple

import matplotlib.pyplot as plt

from tests.bench import load

SCALED, EMBEDDED, PEER = "Deputy", "Deputy, embedded", "Peer"


class Measure(NamedTuple):
    way: str  # The side's method that makes a chat.
    chats: int
    field: str  # What is read from their burst.
    unit: str
    targets: dict  # For a side's figure divided by the peer's.


FIRST_WORD = {SCALED: 0.35, EMBEDDED: 0.7}
CPU = {SCALED: 0.8, EMBEDDED: 0.8}
MEASURES = {
    "Time to first token, p95, 100 chats": Measure("chat", 100, "first_token_p95", "ms", FIRST_WORD),
    "The same over SSE, p95, 100 chats": Measure("event_chat", 100, "first_token_p95", "ms", FIRST_WORD),
    "Time to first token, p50, 1 chat": Measure("chat", 1, "first_token_p50", "ms", {SCALED: 1.5}),
    "The same over SSE, p50, 1 chat": Measure("event_chat", 1, "first_token_p50", "ms", {SCALED: 1.5}),
    "CPU per chunk, 20 chats": Measure("chat", 20, "cpu_per_chunk", "µs", CPU),
    "CPU per chunk, 100 chats": Measure("chat", 100, "cpu_per_chunk", "µs", CPU),
    "Lag from model to client, p95, 100 chats": Measure("chat", 100, "lag_p95", "ms", {SCALED: 0.4}),
    "Memory, 100 chats": Measure("chat", 100, "megabytes", "MB", {SCALED: 1.75}),
}
ROUND = [("chat", 1), ("event_chat", 1)] * 2 + [("chat", 20), ("chat", 100), ("event_chat", 100)]


def measure(sides, rounds):
    """The bursts of each side, by its name, its way and the number of chats."""
    bursts = defaultdict(list)
    for side in sides:
        for way in side.ways:
            asyncio.run(load.burst(side, 30, way))  # Warms up pools, caches and lazy imports.
    for number in range(rounds):
        for way, count in ROUND:
            for side in sides[::-1] if number % 2 else sides:
                if way in side.ways:
                    bursts[side.name, way, count].append(asyncio.run(load.burst(side, count, way)))
    return bursts


def medians_of(sides, bursts):
    """For each measure and each side, by their names. The peer's one way stands against both of Deputy's."""

    def median(side, way, chats, field):
        found = bursts[side.name, way if way in side.ways else side.ways[0], chats]
        return statistics.median(getattr(burst, field) for burst in found)

    return {name: {side.name: median(side, *each[:3]) for side in sides} for name, each in MEASURES.items()}


def table(medians):
    names = list(next(iter(medians.values())))
    yield f"| | {' | '.join(names)} | Deputy / peer (target) | Embedded / peer (target) |"
    yield "| --- " * (len(names) + 3) + "|"
    for name, each in MEASURES.items():
        cells = [f"{value:,.0f}" for value in medians[name].values()]
        for side in (SCALED, EMBEDDED):
            ratio, target = medians[name][side] / medians[name][PEER], each.targets.get(side)
            cells.append(f"{ratio:.2f}" + (f" ({target}{', missed' if ratio > target else ''})" if target else ""))
        yield f"| {name} ({each.unit}) | {' | '.join(cells)} |"


def shares(sides, bursts):
    """Where the CPU and the memory of 100 chats go."""
    yield "| Side | Server | CPU for a chat (ms) | Memory (MB) |"
    yield "| --- | --- | --- | --- |"
    for side in sides:
        found = bursts[side.name, "chat", 100]
        for server in side.servers:
            cpu = statistics.median(burst.cpu_seconds[server] / len(burst.turns) for burst in found) * 1000
            memory = statistics.median(burst.memory[server] for burst in found)
            yield f"| {side.name} | {server} | {cpu:.0f} | {memory:.0f} |"


def plot(medians, path):
    figure, panels = plt.subplots(4, 2, figsize=(10, 9), layout="constrained")
    for panel, (name, values) in zip(panels.flat, medians.items(), strict=True):
        colours = ["#2f6f62" if side.startswith("Deputy") else "#9aa3a8" for side in values]
        panel.bar_label(panel.barh(list(values), list(values.values()), color=colours), fmt="{:,.0f}", padding=3)
        panel.set_title(f"{name} ({MEASURES[name].unit})", loc="left", fontsize=9.5)
        panel.set(xticks=[], xlim=(0, max(values.values()) * 1.2))
        panel.invert_yaxis()
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Shorter is better", fontsize=10)
    figure.savefig(path, dpi=110)

"""What a process does for monitoring when it starts to serve."""

from functools import cache

from approvals.base import threads
from assistant.monitoring import lines, readiness, totals


@cache
def start() -> None:
    lines.connect()
    readiness.expect_workers()
    threads.repeat("metrics", totals.store, lambda: totals.SECONDS)

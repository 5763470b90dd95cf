"""What a process does for monitoring when it starts to serve."""

import threading
from functools import cache

from assistant.monitoring import lines, readiness, totals


@cache
def start() -> None:
    lines.connect()
    readiness.expect_workers()
    threading.Thread(target=totals.keep_storing, name="metrics", daemon=True).start()

"""Running one task from a command, so that an embedded installation needs no server for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from approvals.base import threads
from approvals.tasks import sweep as expire_approvals
from sandbox.broker.server import Broker
from sandbox.models import Task
from sandbox.work import runner


@contextmanager
def working_on(task: Task) -> Iterator[None]:
    """If a server runs too, the task's lease and the broker's lock decide who does what."""
    done = threading.Event()

    def work() -> None:
        broker = None
        try:
            while not done.wait(0.2):
                broker = broker or Broker.start()
                expire_approvals()
                if (current := Task.objects.filter(pk=task.pk).first()) and current.needs_a_worker():
                    runner.advance(str(task.pk))
        finally:
            if broker:
                broker.stop()

    thread = threads.start("task", work)
    try:
        yield
    finally:
        done.set()
        thread.join(10)

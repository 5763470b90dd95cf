"""Running Celery's tasks, with threads set aside for each queue, so that no queue waits behind another.

Celery's own worker has one pool for all its queues, and would need a process for each. This one reads the same
messages (Celery's "message protocol, version 2") with Kombu, and calls the task that each names.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime

import structlog
from django.db import close_old_connections
from kombu import Message

from approvals.base.queue import stopping
from config.celery import app, is_sweep

log = structlog.get_logger(__name__)

RECONNECT_SECONDS = 1


class Room:
    """The threads of one queue. A message is taken only when one is free, so the rest is left to other workers."""

    def __init__(self, queue: str, threads: int) -> None:
        self.queue = queue
        self.pool = ThreadPoolExecutor(threads, thread_name_prefix=queue)
        self.free = threading.Semaphore(threads)
        self.in_hand: dict[Future[None], str] = {}  # The name of each task that runs.

    def serve(self) -> None:
        """Until this process stops."""
        while not stopping.is_set():
            try:
                self.consume()
            except Exception as error:
                log.warning("queue not read; trying again", queue=self.queue, error=type(error).__name__)
                stopping.wait(RECONNECT_SECONDS)

    def consume(self) -> None:
        with app.connection_for_read() as broker, broker.SimpleQueue(self.queue, accept=["json"]) as messages:
            while not stopping.is_set():
                with self.free:  # Only this thread takes places, so the one that it sees stays free.
                    message = messages.get()
                if stopping.is_set():
                    message.requeue()
                    return
                message.ack()
                if self.is_wanted(message):
                    self.start(message)

    def is_wanted(self, message: Message) -> bool:
        name, expires = message.headers.get("task"), message.headers.get("expires")
        if name not in app.tasks:
            log.error("message dropped, as it names no task", queue=self.queue, task=name)
            return False
        if expires and datetime.fromisoformat(expires) < datetime.now(UTC):
            return False
        # A sweep that hangs would otherwise take one more thread in every period.
        return not (is_sweep(app.tasks[name]) and name in list(self.in_hand.values()))

    def start(self, message: Message) -> None:
        self.free.acquire()
        future = self.pool.submit(run, message)
        self.in_hand[future] = message.headers["task"]
        future.add_done_callback(self.leave)

    def leave(self, future: Future[None]) -> None:
        del self.in_hand[future]
        self.free.release()


def run(message: Message) -> None:
    name = message.headers["task"]
    try:
        arguments, keywords, _ = message.decode()
        app.tasks[name](*arguments, **keywords)
    except Exception:
        log.exception("task failed", task=name)
    finally:
        close_old_connections()

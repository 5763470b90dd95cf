"""Handing work to Celery. A message holds ids only, and a sweep makes up for any that is lost."""

import threading

import structlog
from celery import Signature, Task, current_app
from django.db import transaction

log = structlog.get_logger(__name__)

# Set when this worker is asked to stop. Long tasks watch it and hand their work back.
stopping = threading.Event()


def enqueue(task: Task | Signature, *ids: object, queue: str | None = None) -> None:
    """Queue `task` once the transaction commits. A broker that is down does not fail the caller."""

    def send() -> None:
        try:
            task.apply_async([str(id_) for id_ in ids], **({"queue": queue} if queue else {}))
        except Exception as error:
            log.warning("task not queued; a sweep will queue it", task=task.name, error=type(error).__name__)

    transaction.on_commit(send)


def is_empty(queue: str) -> bool:
    with current_app.pool.acquire(block=True) as broker:
        return not broker.default_channel.queue_declare(queue, durable=True, auto_delete=False).message_count

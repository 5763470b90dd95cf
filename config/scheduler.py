"""Queueing the sweeps on time. Any number of processes may do so at once."""

import time

import redis
import structlog
from celery import Task
from django.conf import settings

from approvals.base.queue import stopping
from config.celery import app, is_sweep

log = structlog.get_logger(__name__)


def keep_time() -> None:
    """Until this process stops. A sweep is first queued one period after the start."""
    shared = None
    if settings.REDIS_URL:
        shared = redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=2, socket_timeout=2)
    started = time.monotonic()
    due = {task: started + task.every for task in list(app.tasks.values()) if is_sweep(task)}
    while not stopping.wait(min(due.values()) - time.monotonic()):
        now = time.monotonic()
        for task in [task for task, at in due.items() if at <= now]:
            due[task] = now + task.every
            try:
                queue_once(task, shared)
            except Exception as error:
                log.warning("sweep not queued", task=task.name, error=type(error).__name__)


def queue_once(task: Task, shared: redis.Redis | None) -> None:
    """Of the processes that share a Redis, the first to ask in each period queues the sweep."""
    # The claim ends a little early, so that its holder finds it gone when the sweep is next due.
    if shared is None or shared.set(f"deputy.sweep.{task.name}", 1, nx=True, px=task.every * 900):
        task.apply_async(expires=max(task.every * 5, 30))

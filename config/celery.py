"""The Celery app, and which queue a task goes to."""

from typing import Any

from celery import Celery, Task

app = Celery("deputy")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # The current app is per thread; this is what every other thread gets.


def is_sweep(task: Task | None) -> bool:
    """A sweep is a task that is declared with `every=SECONDS`."""
    return hasattr(task, "every")


def route(name: str, *arguments: Any, task: Task | None = None, **options: Any) -> dict[str, str] | None:
    """Any other task goes to the queue that it or its sender names, or else to `celery`."""
    return {"queue": "sweeps"} if is_sweep(task) else None

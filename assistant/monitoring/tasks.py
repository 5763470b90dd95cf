from celery import shared_task
from django.conf import settings

from assistant.monitoring import readiness, state


@shared_task(every=10)
def heartbeat() -> None:
    """It takes a scheduler, the broker and a worker to run this. It asks the same of each other queue."""
    state.note_sweep()
    for queue in settings.TASK_QUEUES:
        if queue != "sweeps":
            state.expect_beat(queue)
            beat.apply_async([queue], queue=queue, expires=readiness.SILENT_SECONDS)


@shared_task
def beat(queue: str) -> None:
    state.note_beat(queue)

from celery import shared_task

from assistant.abilities.coding.aborting import ABANDONED, OFFBOARDED
from assistant.chat.models import CallStatus, ToolCall
from sandbox import actions
from sandbox.models import Task


@shared_task(every=15)
def sweep() -> None:
    """Make up for an abort that a crash lost, or that came while the task was being submitted."""
    wanted = ToolCall.objects.exclude(status=CallStatus.CANCELLED)
    for task in Task.objects.unfinished().filter(ending="").select_related("user"):
        if not task.user.is_active:
            actions.abort(task, None, OFFBOARDED)
        elif task.origin and not wanted.filter(pk=task.origin).exists():
            actions.abort(task, None, ABANDONED)

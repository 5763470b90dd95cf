from datetime import timedelta

from celery import shared_task
from django.db.models import Q
from django.utils import timezone

from approvals.base import leases
from approvals.base.phrases import phrase
from approvals.models import Status as Settled
from sandbox import actions, decisions, journal, reaper
from sandbox.models import Host, Status, Task, Verdict

HOST_LOST = timedelta(minutes=15)


@shared_task  # `journal.wake` chooses its queue.
def advance(task_id: str) -> None:
    from sandbox.work import runner  # Only the workers that run tasks need all of that.

    runner.advance(task_id)


@shared_task(every=3)
def sweep() -> None:
    """Make up for lost messages and dead workers."""
    journal.extend_waits()
    refused = [Settled.REJECTED, Settled.EXPIRED, Settled.CANCELLED]
    unnoticed = Q(verdict=Verdict.OPEN, approval__status=Settled.APPROVED) | Q(
        verdict__in=[Verdict.OPEN, Verdict.APPROVED], approval__status__in=refused
    )
    for task in Task.objects.running().exclude(leases.held("leased_until")):
        if task.decisions.filter(unnoticed).exists():
            decisions.review(task)
        elif task.needs_a_worker():
            journal.wake(task)
    actions.wake_queued()
    for task in Task.objects.filter(ended_at__isnull=False, reported=False):
        actions.report(task)


@shared_task(every=60)
def tidy() -> None:
    """Expire artifacts, and give up the tasks of a host that has gone for good."""
    reaper.expire_artifacts()
    lost = Host.objects.filter(seen_at__lt=timezone.now() - HOST_LOST)
    # A machine that was only asleep or shut down has lost nothing, and its worker reports again at once.
    if not Host.objects.exclude(pk__in=lost).exists():
        return
    for task in Task.objects.running().filter(host__in=lost.values("name")):
        with journal.locked(task) as row:
            journal.end(
                row, Status.FAILED, phrase("The machine that ran it, %(host)s, has stopped answering.", host=row.host)
            )
            if not row.ended_at:
                actions.close(row)

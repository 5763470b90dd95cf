"""Celery's entry points. Each may be delivered twice, late or never; the sweeps make up for never.

Their names are those in the messages that an earlier version may have left in a queue.
"""

from celery import shared_task
from django.db.models import Q

from approvals.models import Outcome, Status
from assistant.agent import advance_run, await_connection, perform_approved
from assistant.chat import runs
from assistant.chat.models import ToolCall, Wait

BATCH = 500


@shared_task
def advance(run_id: str) -> None:
    advance_run.advance_run(run_id)


@shared_task
def settle(approval_id: str) -> None:
    perform_approved.perform_approved(approval_id)


@shared_task
def reconcile(call_id: str) -> None:
    """Only an earlier version sends this."""
    for approval_id in ToolCall.objects.filter(pk=call_id).exclude(approval=None).values_list("approval", flat=True):
        perform_approved.perform_approved(str(approval_id))


@shared_task(every=2)
def sweep() -> None:
    """Queue the work whose time has come, whose message was lost or whose worker died; and report what was not."""
    runs.BACKLOG.sweep()
    perform_approved.BACKLOG.sweep()
    refused = Q(approval__status__in=[Status.REJECTED, Status.EXPIRED, Status.CANCELLED])
    over = refused | Q(approval__outcome__in=[Outcome.SUCCEEDED, Outcome.FAILED])
    unreported = ToolCall.objects.filter(over, ended_at=None, wait__in=[Wait.APPROVAL, Wait.CONNECTION])
    for approval_id in unreported.values_list("approval", flat=True)[:BATCH]:
        perform_approved.report_decision(approval_id)


@shared_task(every=10)
def sweep_slowly() -> None:
    """The same for what costs more to check: accounts that were connected just as a call began to wait."""
    await_connection.resume_overlooked()

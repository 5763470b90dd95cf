"""Deleting what is older than DEPUTY_RETENTION_DAYS. Memories, token counts and the audit log are never touched."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404
from django.utils import timezone

from approvals.audit import actions as audit
from approvals.base.errors import Conflict
from approvals.base.queue import stopping
from approvals.models import Approval, Outcome, Status
from assistant.agent.actions import delete_conversation
from assistant.chat.models import Conversation, ToolCall, Wait
from sandbox import actions as coding
from sandbox.models import Decision, Task

# Each is deleted in a transaction of its own, and a backlog over several rounds, so that no chat waits for this.
BATCH = 2000


def apply() -> dict[str, int]:
    """Delete one batch of each kind, and give how many went."""
    if not (days := settings.DEPUTY_RETENTION_DAYS):
        return {}
    cutoff = timezone.now() - timedelta(days=days)
    # In this order: an approval stays for as long as a conversation or a task shows it.
    kinds: dict[str, tuple[QuerySet[Any], Callable[[Any], bool]]] = {
        "conversations": (_conversations(cutoff), _delete_conversation),
        "tasks": (Task.objects.filter(ended_at__lt=cutoff), _delete_task),
        "approvals": (_approvals(cutoff), _delete_approval),
    }
    counts = dict.fromkeys(kinds, 0)
    for kind, (rows, delete) in kinds.items():
        for pk in list(rows.values_list("pk", flat=True)[:BATCH]):
            if stopping.is_set():
                break
            counts[kind] += delete(rows.filter(pk=pk))
    if any(counts.values()):
        audit.record("retention.applied", days=days, counts=counts)
    return counts


def _conversations(cutoff: datetime) -> QuerySet[Conversation]:
    """Those that nothing has happened in since, and that wait for no decision or task."""
    calls = ToolCall.objects.filter(run__conversation=OuterRef("pk"), ended_at=None)
    awaited = calls.filter(Q(approval__isnull=False) | Q(wait=Wait.TASK))
    return Conversation.objects.filter(~Exists(awaited), updated_at__lt=cutoff)


def _approvals(cutoff: datetime) -> QuerySet[Approval]:
    shown = (
        Exists(ToolCall.objects.filter(approval=OuterRef("pk")))
        | Exists(Decision.objects.filter(approval=OuterRef("pk")))
        | Exists(Approval.objects.filter(replaces=OuterRef("pk")))  # What was edited goes after its edit.
    )
    over = Q(status__in=[Status.REJECTED, Status.EXPIRED, Status.CANCELLED]) | Q(
        outcome__in=[Outcome.SUCCEEDED, Outcome.FAILED, Outcome.UNKNOWN]
    )
    return Approval.objects.filter(over, ~shown, created_at__lt=cutoff, settled_at__lt=cutoff)


@audit.atomic()
def _delete_conversation(row: QuerySet[Conversation]) -> bool:
    # Judged again under its lock: its owner may have written to it since.
    if conversation := row.select_for_update().first():
        delete_conversation(conversation)
    return bool(conversation)


def _delete_task(row: QuerySet[Task]) -> bool:
    if task := row.first():
        with suppress(Http404, Conflict):  # A follow-up that still needs it keeps it until the next time.
            coding.delete(task, None)
            return True
    return False


@audit.atomic()
def _delete_approval(row: QuerySet[Approval]) -> bool:
    if approval := row.select_for_update().first():
        audit.record("approval.deleted", subject=approval.requester, target=approval, action=approval.action)
        approval.delete()
    return bool(approval)

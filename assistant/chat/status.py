"""A run as the people and programs outside see it."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.models import Approval, Status
from assistant.chat import notes
from assistant.chat.models import Conversation, Item, Kind, Run, RunStatus, State, ToolCall, Wait
from assistant.identity import connections

BUSY = (RunStatus.QUEUED, RunStatus.RUNNING)


def latest_run(conversation: Conversation) -> Run | None:
    return latest_run_in(conversation.pk).first()


def latest_run_in(conversation_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(conversation_id=conversation_id, root=None).order_by("-created_at")[:1]


def shown_status(run: Run) -> str:
    """To outsiders, a run is running while its sub-agent thinks, or while a permitted action is carried out."""
    if run.status != RunStatus.WAITING:
        return run.status
    permitted = Q(wait=Wait.APPROVAL, approval__votes__permission__isnull=False, approval__not_before=None)
    busy = run.descendants.filter(status__in=BUSY).exists() or open_calls(run).filter(permitted).exists()
    return RunStatus.RUNNING if busy else run.status


def open_calls(run: Run) -> QuerySet[ToolCall]:
    """Those of its sub-agents included."""
    family = Run.objects.filter(Q(pk=run.pk) | Q(root=run.pk))
    return ToolCall.objects.filter(run__in=family, ended_at=None).order_by("item_id")


def pending_approvals(run: Run) -> QuerySet[Approval]:
    return Approval.objects.filter(call__in=open_calls(run), status=Status.PENDING).order_by("created_at")


def own_card(run: Run) -> Approval | None:
    """The first that waits for the run's own user, a coding task's plan or command included."""
    cards = [*pending_approvals(run), *_task_approvals(run, list(open_calls(run).only("wait", "reference")))]
    return next((card for card in cards if not card.confirmed), None)


def _task_approvals(run: Run, calls: list[ToolCall]) -> list[Approval]:
    """What the coding tasks that these calls wait for are asking. Each such request is bound to its task's id."""
    tasks = [call.reference.replace("-", "") for call in calls if call.wait == Wait.TASK]
    asked = Approval.objects.filter(requester=run.user_id, status=Status.PENDING, preview__bound__task__in=tasks)
    return list(asked.order_by("created_at")) if tasks else []


def response(run: Run) -> str:
    return "\n\n".join(answer.text for answer in _answers(run))


def _answers(run: Run) -> list[Item]:
    answers = run.items.filter(kind=Kind.ASSISTANT).exclude(state=State.DISCARDED).exclude(text="")
    return list(answers.only("run", "text", "details"))


def describe(run: Run) -> dict[str, Any]:
    # The answer to nearly every message that the page sends, for which there is nothing to look up yet.
    unstarted = run.status == RunStatus.QUEUED and not run.may_have_calls
    calls = [] if unstarted else list(open_calls(run).only("wait", "need", "reference"))
    approvals = [*pending_approvals(run), *_task_approvals(run, calls)] if calls else []
    needs = [call.need for call in calls if call.wait == Wait.CONNECTION]
    answers = [] if unstarted else _answers(run)
    sources = {source["handle"]: source for answer in answers for source in answer.details.get("sources", ())}
    return {
        "run_id": str(run.pk),
        "conversation_id": str(run.conversation_id),
        "status": str(shown_status(run)),
        "response": "\n\n".join(answer.text for answer in answers),
        "sources": list(sources.values()),
        "notes": notes.worded(answers[-1].details.get("notes", []) if answers else []),
        "approvals": [{"id": str(approval.pk), "url": approval.link} for approval in approvals],
        "connections": [
            {"provider": need["provider"], "scopes": need["scopes"], "url": connect_url(need)} for need in needs
        ],
        "error": run.error,
        "usage": {
            "prompt_tokens": run.prompt_tokens,
            "cached_tokens": run.cached_tokens,
            "completion_tokens": run.completion_tokens,
            "cost": float(run.cost),
        },
        "model": run.model,
    }


def connect_url(need: dict[str, Any]) -> str:
    return connections.connect_url(need["provider"], need["scopes"], reason=need["reason"], for_run=need.get("run", ""))

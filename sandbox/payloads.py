"""A task and its parts as the API and its events give them."""

from typing import Any

from django.conf import settings

from sandbox.models import Artifact, Decision, Event, Task


def of_decision(decision: Decision) -> dict[str, Any]:
    approval = decision.approval
    assert approval is not None
    return {
        "decision_id": str(approval.pk),
        "kind": decision.kind,
        "summary": decision.summary,
        "options": decision.options,
        "expires_at": approval.expires_at.isoformat(),
        "escalated": approval.escalated,
        "url": approval.link,
    }


def of_task(task: Task) -> dict[str, Any]:
    return {
        "task_id": task.name,
        "status": task.status,
        "mode": task.request["mode"],
        "title": task.title,
        "created_at": task.created_at,
        "ended_at": task.ended_at,
        "reason": task.reason,
        "plan": task.plan,
        "summary": task.summary,
        "pending_decisions": [of_decision(one) for one in task.open_decisions()],
        "metadata": task.request["metadata"],
        "resource_limits": task.request["resource_limits"],
        "model": task.model_choice,
        "tokens_used": task.tokens_used,
        "cost": float(task.cost),
        "last_event_id": task.last_event,
        "url": settings.DEPUTY_BASE_URL + task.get_absolute_url(),
        "follows": task.follows.name if task.follows else None,
        "base_commit": task.base_commit,
    }


def of_event(event: Event, task: Task) -> dict[str, Any]:
    return {
        "event_id": event.number,
        "task_id": task.name,
        "ts": event.at.isoformat(),
        "kind": event.kind,
        "payload": event.payload,
    }


def of_artifact(artifact: Artifact) -> dict[str, Any]:
    return {
        "artifact_id": str(artifact.pk),
        "type": artifact.type,
        "filename": artifact.filename,
        "size": artifact.size,
        "download_url": f"{settings.DEPUTY_BASE_URL}/tasks/{artifact.task.name}/artifacts/{artifact.pk}",
    }

"""Who may see a task: its owner. To anyone else it looks like one that does not exist."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404

from approvals.base.text import storable
from sandbox.models import Artifact, Task, TaskQuerySet


def tasks_of(user: Any) -> TaskQuerySet:
    return Task.objects.filter(user=user).order_by("-created_at", "-pk")


def access_task(user: Any, name: str) -> Task:
    """By the API's `task_id`."""
    return _one(tasks_of(user), name=storable(name))


def access_artifact(task: Task, artifact_id: object) -> Artifact:
    return _one(task.downloads, pk=artifact_id)


def access_by_pk(user: Any, pk: object) -> Task:
    return _one(tasks_of(user), pk=pk)


def _one(rows: Any, **lookup: object) -> Any:
    try:
        row = rows.filter(**lookup).first()
    except ValidationError:
        row = None
    if row is None:
        raise Http404("There is no such task or artifact.")
    return row

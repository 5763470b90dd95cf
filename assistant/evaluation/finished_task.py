"""A coding task that a job finds already done, as the jobs run without a sandbox."""

from typing import Any

from django.core.files.base import ContentFile
from django.utils import timezone

from assistant.demo.github import GitHub
from assistant.identity.models import User
from sandbox.models import Artifact, Status, Task
from sandbox.spec import Spec


def finished_task(
    github: GitHub, user: User, name: str, patch: bytes, repository: str = "contoso/widgets", **fields: Any
) -> Task:
    workspace = {"kind": "git", "url": f"{github.url}/{repository}"}
    request = {"mode": "plan_first", "messages": [{"role": "user", "content": name}], "workspace": workspace}
    task = Task.objects.create(
        user=user,
        name=name,
        title=name,
        request=Spec.model_validate(request).model_dump(),
        base_commit=github.git(repository).branches["main"],
        status=Status.COMPLETED,
        ending=Status.COMPLETED,
        ended_at=timezone.now(),
        reported=True,
        **fields,
    )
    file = ContentFile(patch, f"tasks/{task.pk.hex}-changes.patch")
    task.artifacts.create(type=Artifact.Type.DIFF, filename="changes.patch", file=file, size=len(patch))
    return task

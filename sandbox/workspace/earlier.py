"""The files that a follow-up takes over from the task before it."""

from typing import IO

from approvals.base.errors import Invalid
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from sandbox.models import Artifact, Task
from sandbox.workspace import archives

GONE = phrase("The task's files are gone, or were never made, so nothing can go on from it. Start a new task.")


def keeps_its_base(task: Task) -> bool:
    """A commit can be fetched again. An upload is deleted, and a folder or an archive's address may change."""
    return task.spec.workspace.kind in ("tarball", "local")


def export(task: Task, kind: Artifact.Type, target: IO[bytes]) -> list[str]:
    """Write an archive of the task that this one follows as a safe tar, and give the links that were left out."""
    artifact = Artifact.objects.filter(task=task.follows_id, type=kind).first()
    if artifact is None or not artifact.file.storage.exists(artifact.file.name):
        raise Invalid(GONE)
    with artifact.file.open("rb") as archive, long_call():
        return archives.rewrite(archive, target, foreign=False)

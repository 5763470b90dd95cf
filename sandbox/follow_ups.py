"""Going on from an ended task. The follow-up is a task of its own, with the same base and the earlier one's files."""

from collections.abc import Iterator
from typing import IO

import pydantic

from approvals.base.errors import Conflict, Invalid, explain
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from sandbox.models import Artifact, Task
from sandbox.spec import Spec
from sandbox.workspace import archives

LONGEST_SUMMARY = 4000
GONE = phrase("The task's files are gone, or were never made, so nothing can go on from it. Start a new task.")


def keeps_its_base(task: Task) -> bool:
    """A commit can be fetched again. An upload is deleted, and a folder or an archive's address may change."""
    return task.spec.workspace.kind in ("tarball", "local")


def obstacle(task: Task) -> str:
    """Why the task cannot be followed up, or nothing."""
    if not task.ended_at:
        return phrase("The task has not ended yet.")
    kept = set(task.artifacts.values_list("type", flat=True))
    has_base = task.spec.workspace.kind == "empty" or task.base_commit or Artifact.Type.BASE in kept
    return "" if has_base and Artifact.Type.SNAPSHOT in kept else GONE


def spec_for(earlier: Task, instructions: str, name: str | None = None) -> Spec:
    if cause := obstacle(earlier):
        raise Conflict(cause, code="cannot_follow_up")
    if not instructions.strip():
        raise Invalid(phrase("Say what should change first."))
    report = earlier.summary[:LONGEST_SUMMARY] or f"The task ended as {earlier.status}."
    said = [{"role": "assistant", "content": report}, {"role": "user", "content": instructions.strip()}]
    request = earlier.request | {"task_id": name, "messages": earlier.request["messages"] + said}
    request["opencode_profile"] = request["opencode_profile"] | {"model": earlier.model_choice}
    try:
        return Spec.model_validate(request)
    except pydantic.ValidationError as error:
        cause = explain(error)
        raise Invalid(phrase("With the earlier requests, this is too long: %(cause)s", cause=cause)) from None


def export(task: Task, kind: Artifact.Type, target: IO[bytes]) -> list[str]:
    """Write an archive of the task that this one follows as a safe tar, and give the links that were left out."""
    artifact = Artifact.objects.filter(task=task.follows_id, type=kind).first()
    if artifact is None or not artifact.file.storage.exists(artifact.file.name):
        raise Invalid(GONE)
    with artifact.file.open("rb") as archive, long_call():
        return archives.rewrite(archive, target, foreign=False)


def lineage(task: Task | None) -> Iterator[Task]:
    """The task, and then each that it went on from, as far as they still exist."""
    while task:
        yield task
        task = task.follows

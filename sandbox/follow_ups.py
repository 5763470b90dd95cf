"""Going on from an ended task. The follow-up is a task of its own, with the same base and the earlier one's files."""

from collections.abc import Iterator

import pydantic

from approvals.base.errors import Conflict, Invalid, explain
from approvals.base.phrases import phrase
from sandbox.models import Artifact, Task
from sandbox.spec import Spec
from sandbox.workspace.earlier import GONE

LONGEST_SUMMARY = 4000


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


def lineage(task: Task | None) -> Iterator[Task]:
    """The task, and then each that it went on from, as far as they still exist."""
    while task:
        yield task
        task = task.follows

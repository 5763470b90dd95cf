"""Winding a task up, however it ended: stop the agent, keep what it made, and remove the rest."""

import contextlib
import tempfile
from collections.abc import Sequence
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from approvals.base.phrases import phrase
from sandbox import actions, inside, journal, payloads, story
from sandbox.engine.box import MB, Box
from sandbox.errors import EngineError
from sandbox.models import Artifact, Status, Task
from sandbox.work.stretch import Stretch
from sandbox.workspace import earlier

Type = Artifact.Type
FILENAMES = {
    Type.DIFF: "changes.patch",
    Type.PLAN: "plan.md",
    Type.TRANSCRIPT: "transcript.md",
    Type.LOG: "task.log",
    Type.SNAPSHOT: "workspace.tar.gz",
    Type.BASE: "base.tar.gz",
}


def wind_up(stretch: Stretch, box: Box) -> None:
    """Each step can be repeated, by a worker that takes over in the middle."""
    with stretch.locked(ending_ok=True) as row:
        journal.change(row, status=Status.COLLECTING_ARTIFACTS)
        actions.withdraw_decisions(row)
    output = ""
    with contextlib.suppress(EngineError):  # Without an engine, making the patch fails below and says so.
        box.stop_agent()
        output = box.log()
        box.remove_container(box.agent)
    if stretch.task.phase:
        _keep_files(stretch, box)
    with contextlib.suppress(EngineError):  # The reaper tries again.
        box.remove()
    task = Task.objects.get(pk=stretch.task.pk)
    for kind, text in (
        (Type.PLAN, task.plan),
        (Type.TRANSCRIPT, story.transcript(task)),
        (Type.LOG, _log(task, output)),
    ):
        if text:
            _keep(stretch, kind, ContentFile(text.encode()))
    with stretch.locked(ending_ok=True) as row:
        actions.close(row)


def _keep_files(stretch: Stretch, box: Box) -> None:
    commands = {
        Type.DIFF: ["sh", "-c", inside.source("diff.sh"), "sh", stretch.task.spec.workspace.subpath],
        Type.SNAPSHOT: ["python3", "-I", "-S", "-c", inside.source("snapshot.py")],
    }
    if earlier.keeps_its_base(stretch.task):
        commands[Type.BASE] = ["git", "--git-dir=/private/git", "archive", "--format=tar.gz", "-1", "HEAD"]
    for kind, command in commands.items():
        if stretch.task.artifacts.filter(type=kind).exists():
            continue
        try:
            with tempfile.TemporaryFile() as output:
                _capture(box, command, output)
                _keep(stretch, kind, File(output))
        except EngineError as error:
            journal.note(stretch.task, f"{FILENAMES[kind]} could not be made: {error}")
            with stretch.locked(ending_ok=True) as row:
                if kind == Type.DIFF and row.ending == Status.COMPLETED:
                    journal.change(
                        row, ending=Status.FAILED, reason=phrase("The patch could not be made: %(error)s", error=error)
                    )


def _capture(box: Box, command: Sequence[str], output: IO[bytes]) -> None:
    # A sparse file takes no room in the workspace, but would here.
    limit = settings.DEPUTY_SANDBOX_WORKSPACE_MB * 3 // 2

    def write(chunk: bytes) -> None:
        output.write(chunk)
        if output.tell() > limit * MB:
            raise EngineError(phrase("It is larger than %(limit)s MB.", limit=limit))

    box.run_in_holder(command, write)


def _keep(stretch: Stretch, kind: Type, content: File) -> None:
    if stretch.task.artifacts.filter(type=kind).exists():
        return
    name = default_storage.save(f"tasks/{stretch.task.pk.hex}-{FILENAMES[kind]}", content)
    with stretch.locked(ending_ok=True) as row:
        artifact = row.artifacts.create(type=kind, filename=FILENAMES[kind], file=name, size=content.size)
        if kind != Type.BASE:
            journal.emit(row, "artifact_ready", **payloads.of_artifact(artifact))


def _log(task: Task, output: str) -> str:
    events = task.events.exclude(kind="assistant_delta")
    lines = [
        f"{event.at.isoformat(timespec='seconds')} {event.kind} {event.payload.get('tool', '')}" for event in events
    ]
    timeline = sorted([*lines, *task.notes.splitlines()], key=lambda line: line.partition(" ")[0])
    return "\n".join(
        [*map(str.rstrip, timeline), f"Ended as {task.ending}. {task.reason}", "", "opencode said:", output]
    )

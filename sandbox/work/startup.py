"""From a request to a running opencode with its files. Until that is done, a worker that takes over starts afresh."""

import tempfile
import time
from typing import IO

from approvals.base.phrases import phrase
from sandbox import inside, journal, signals
from sandbox.broker import tokens
from sandbox.broker.server import make_folder
from sandbox.engine import client
from sandbox.engine.box import Box, Limits
from sandbox.errors import EngineError, TaskFailed
from sandbox.models import Artifact, Status, Task
from sandbox.opencode import launch, prompts
from sandbox.provider import provider
from sandbox.spec import in_bytes
from sandbox.work.stretch import Stretch
from sandbox.workspace import earlier, sources
from sandbox.workspace.downloads import HostRefused

FETCH_SECONDS = 600
SMALLEST_CONTEXT = 16_000  # opencode's prompt and tools take much of that, and with less it only ever summarises.


def start(stretch: Stretch, box: Box) -> None:
    context = _context_size(stretch.task)
    if stretch.task.status != Status.PREPARING_WORKSPACE:
        box.remove()
    with tempfile.TemporaryFile() as files, tempfile.TemporaryFile() as earlier_work:
        if stretch.task.first_id:
            earlier.export(stretch.task, Artifact.Type.SNAPSHOT, earlier_work)
        commit = _fetch(stretch, files)
        token, plugin = tokens.new(), client.has_plugin()
        with stretch.locked() as row:
            journal.change(row, status=Status.STARTING_CONTAINER, token_hash=tokens.digest(token), plugin=plugin)
            journal.change(row, base_commit=commit)
        began = time.monotonic()
        _start_containers(stretch, box, files, launch.environment(stretch.task, token, context))
        if stretch.task.first_id:
            _restore(box, earlier_work)
        signals.container_started.send_robust(Task, task=stretch.task, seconds=time.monotonic() - began)
    with stretch.locked() as row:
        phase = Status.PLANNING if row.spec.mode == "plan_first" else Status.EXECUTING
        prompt = prompts.first(row.spec, follow_up=bool(row.first_id))
        journal.change(row, status=Status.STARTING_OPENCODE, phase=phase, turn=1, prompt=prompt)
        journal.emit(row, "container_started")


def _context_size(task: Task) -> int:
    if (size := provider().context_size(task)) < SMALLEST_CONTEXT:
        raise TaskFailed(
            phrase(
                "The model's context holds %(size)s tokens, and a coding task needs at least %(smallest_context)s.",
                size=f"{size:,}",
                smallest_context=f"{SMALLEST_CONTEXT:,}",
            )
        )
    return size


def _fetch(stretch: Stretch, files: IO[bytes]) -> str:
    """Gives the commit, if the files are a repository's."""
    deadline = time.monotonic() + FETCH_SECONDS

    def pulse() -> None:
        stretch.pulse()
        if time.monotonic() > deadline:
            raise TaskFailed(
                phrase(
                    "The workspace could not be fetched within %(fetch_seconds)s seconds.", fetch_seconds=FETCH_SECONDS
                )
            )

    try:
        pulse()
        commit, left_out = sources.fetch(stretch.task, files, pulse)
    except HostRefused as refusal:
        journal.record("sandbox.source", stretch.task, outcome="refused", recipients=[str(refusal.host)])
        raise
    for link in left_out[:100]:
        journal.note(stretch.task, f"Left out {link!r}, a link that leads outside the workspace.")
    return commit


def _start_containers(stretch: Stretch, box: Box, files: IO[bytes], environment: dict[str, str]) -> None:
    task, wanted = stretch.task, stretch.task.spec.resource_limits
    stretch.pulse()
    make_folder()
    box.create_volume()
    # opencode takes seconds to boot and reads no file until it is asked, so it goes first and has Docker to itself.
    box.start_agent(launch.command(), environment, Limits(wanted.cpu, in_bytes(wanted.memory), wanted.pids))
    _fill(task, box, files)


def _fill(task: Task, box: Box, files: IO[bytes]) -> None:
    box.start_holder()
    if files.tell():
        files.seek(0)
        box.unpack(files)
    # All that was committed or sent belongs to the base. A working folder's ignored files are only its litter.
    force = "" if task.spec.workspace.kind == "local" and not task.first_id else "--force"
    try:
        box.run_in_holder(["sh", "-c", inside.source("baseline.sh"), "sh", force], lambda output: None)
    except EngineError as error:
        raise TaskFailed(phrase("The workspace could not be prepared: %(error)s", error=error)) from None


def _restore(box: Box, earlier_work: IO[bytes]) -> None:
    """After the baseline was taken, so that the patch holds the earlier changes too."""
    clear = ["find", "/workspace", "-mindepth", "1", "-maxdepth", "1", "!", "-name", ".git", "-exec", "rm", "-rf"]
    box.run_in_holder([*clear, "{}", "+"], lambda output: None)
    earlier_work.seek(0)
    box.unpack(earlier_work)

"""What a worker does with a task. It lets go when the task ends, or as soon as only a person can move it on."""

import contextlib

import structlog
from django.conf import settings
from django.db import Error
from django.http import Http404

from approvals import rules
from approvals.base.errors import Problem
from approvals.base.leases import LeaseLost, Stopping
from approvals.base.phrases import phrase
from sandbox import actions, hosts, journal, policy
from sandbox.engine import client
from sandbox.engine.box import Box
from sandbox.errors import TaskFailed
from sandbox.models import Installation, Status, Task
from sandbox.opencode import launch
from sandbox.opencode.client import Detached, Exhausted, Opencode
from sandbox.work import results, startup
from sandbox.work.driver import Driver
from sandbox.work.stretch import Ending, Stretch

log = structlog.get_logger(__name__)

ATTACHMENTS = 3


def advance(task_id: str) -> None:
    journal.received(task_id)
    task = Task.objects.unfinished().filter(pk=task_id).first()
    if task is None or not (task.host == settings.DEPUTY_SANDBOX_HOST or (not task.host and admit(task))):
        return
    stretch, box = Stretch(task), Box(str(Installation.get()), task.pk.hex)
    if not stretch.take():
        if task.ending:  # Whoever has the lease may be dead, and the agent must not run on until it lapses.
            with contextlib.suppress(TaskFailed):
                box.stop_agent()
        return
    try:
        with stretch.lease:
            if not stretch.task.ending and stretch.task.needs_a_worker():
                _work(stretch, box)
            if Task.objects.filter(pk=task.pk).exclude(ending="").exists():
                results.wind_up(stretch, box)
    except (LeaseLost, Stopping, Http404):
        return
    finally:
        stretch.release()
    # Nobody queues a task while its lease is held.
    if (current := Task.objects.filter(pk=task.pk).first()) and current.needs_a_worker():
        journal.wake(current)


def admit(task: Task) -> bool:
    """Give the task to this host, if the limits leave room."""
    problem = client.problem()
    if problem and hosts.alive().filter(problem="").exclude(name=settings.DEPUTY_SANDBOX_HOST).exists():
        return False  # The sweep offers it again, and a host that works will take it.
    with journal.locked(task) as row:
        Installation.lock()
        if row.host or row.ending:
            return False
        if problem or rules.stopped():
            journal.end(row, Status.FAILED if problem else Status.ABORTED, problem or rules.STOPPED)
            actions.close(row)
            return False
        if not policy.has_room(row.user_id, list(Task.objects.running().values_list("user_id", flat=True))):
            return False
        journal.change(row, host=settings.DEPUTY_SANDBOX_HOST, status=Status.PREPARING_WORKSPACE)
        journal.emit(row, "task_started")
    return True


def _work(stretch: Stretch, box: Box) -> None:
    try:
        if not stretch.task.phase:
            startup.start(stretch, box)
        _drive(stretch, box)
    except Ending:
        pass
    except Exhausted as error:
        stretch.end(Status.FAILED, _shortage(stretch.task, str(error)))
    except (TaskFailed, Problem) as error:
        stretch.end(Status.FAILED, str(error))
    except (LeaseLost, Stopping, Http404, Error):
        raise  # The task is sound, and the sweep brings it back.
    except Exception:
        log.exception("a coding task broke", task=str(stretch.task.pk))
        stretch.end(Status.FAILED, phrase("Deputy could not follow the task. An admin finds the cause in its log."))


def _drive(stretch: Stretch, box: Box) -> None:
    for _ in range(ATTACHMENTS):
        _require_running(box)
        with contextlib.closing(Opencode(box.agent, stretch.pulse)) as opencode:
            try:
                opencode.connect(launch.files(stretch.task))
                Driver(stretch, opencode).run()
                return
            except Detached as error:
                journal.note(stretch.task, f"Lost the connection to opencode. {str(error)[-300:]}")
        box.wait_for_agent(seconds=1)
        with stretch.locked():
            pass  # An abort also ends the connection.
    _require_running(box)
    if box.processes() >= stretch.task.spec.resource_limits.pids * 0.9:
        raise Exhausted("pids")
    raise TaskFailed(phrase("The connection to opencode keeps breaking. The task's log has more."))


def _require_running(box: Box) -> None:
    state = box.state(box.agent)
    if state.get("OOMKilled"):
        raise Exhausted("memory")
    if not state:
        raise TaskFailed(phrase("The task's container has been removed."))
    if not state["Running"]:
        raise TaskFailed(
            phrase(
                "The task's container stopped, with status %(value)s. The task's log has more.", value=state["ExitCode"]
            )
        )


def _shortage(task: Task, resource: str) -> str:
    limits = task.spec.resource_limits
    if resource == "memory":
        return phrase("It ran out of memory: its limit is %(memory)s (resource_limits.memory).", memory=limits.memory)
    if resource == "pids":
        return phrase("It started too many processes: its limit is %(pids)s (resource_limits.pids).", pids=limits.pids)
    size = settings.DEPUTY_SANDBOX_WORKSPACE_MB
    return phrase("It filled its workspace: the limit is %(size)s MB (DEPUTY_SANDBOX_WORKSPACE_MB).", size=size)

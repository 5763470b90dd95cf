"""Every attempt to get out goes into the audit log and the task's own log."""

from django.db.models import F

from approvals import rules
from approvals.base.errors import Forbidden
from approvals.base.phrases import phrase
from sandbox import journal
from sandbox.models import Status, Task

# So that one task cannot flood the audit log.
MAX_REFUSALS = 200
MAX_TUNNELS = 5000
MODEL = "the model server"


class Refusal(Forbidden):
    """Whatever raises it, `routes` audits it."""

    def __init__(self, target: str, why: str) -> None:
        super().__init__(why)
        self.target = target


def refused(task: Task, target: str, why: str) -> None:
    _log(task, target[:260], "refused", why)
    if _count(task, "refusals") >= MAX_REFUSALS:
        journal.fail(task, phrase("The broker refused %(max_refusals)s of its connections.", max_refusals=MAX_REFUSALS))


def dialled(task: Task, target: str, outcome: str, detail: str) -> None:
    _log(task, target, outcome, detail)
    count_request(task)


def count_request(task: Task) -> None:
    if _count(task, "connections") >= MAX_TUNNELS:
        journal.fail(task, phrase("It opened %(max_tunnels)s connections.", max_tunnels=f"{MAX_TUNNELS:,}"))


def halt_if_stopped(task: Task) -> bool:
    if stopped := rules.stopped():
        with journal.locked(task) as row:
            journal.end(row, Status.ABORTED, rules.STOPPED)
    return stopped


def _log(task: Task, target: str, outcome: str, detail: str) -> None:
    journal.record("sandbox.egress", task, action="sandbox.egress", outcome=outcome, recipients=[target], detail=detail)
    journal.note(task, f"Connection to {target!r} {outcome}: {detail}")


def _count(task: Task, field: str) -> int:
    row = Task.objects.filter(pk=task.pk)
    row.update(**{field: F(field) + 1})
    return row.values_list(field, flat=True).first() or 0

"""Submitting, aborting and deleting a task, and the last step of any."""

import uuid
from typing import Any

import structlog
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import rules
from approvals.audit import actions as audit
from approvals.base.errors import Conflict, TooMany, Unavailable
from approvals.base.phrases import phrase
from approvals.base.text import storable, storable_json
from sandbox import decisions, hosts, journal, policy, signals
from sandbox.models import Installation, Status, Task, Verdict
from sandbox.provider import provider
from sandbox.spec import Spec
from sandbox.workspace import sources
from sandbox.workspace.downloads import HostRefused

log = structlog.get_logger(__name__)

ACTION = "start_coding_task"  # A rule that denies the chat's tool closes the API and the command too.
ENDED = phrase("The task has ended.")


def submit(user: Any, spec: Spec, *, origin: str = "", any_folder: bool = False, follows: Task | None = None) -> Task:
    """Queue a task. `any_folder` is for an operator at the machine's own terminal.

    A task that `follows` another has the spec that `follow_ups.spec_for` gave.
    """
    if denial := rules.refusal(ACTION, user=user):
        audit.record("sandbox.refused", actor=user, action=ACTION, outcome="denied")
        raise rules.Refused(denial)
    model = provider().model(user, spec.opencode_profile.model)
    if refusal := provider().usage_refusal(user):
        raise TooMany(refusal, code="budget_used")
    request = storable_json(policy.admit(spec, model.id))
    policy.check_mcp_servers(spec, provider().mcp_servers(user))
    try:
        if not follows:
            sources.check(spec.workspace)
    except HostRefused as error:
        audit.record("sandbox.source", actor=user, outcome="refused", recipients=[str(error.host)])
        raise
    pk = uuid.uuid4()
    task = Task(pk, user=user, name=spec.task_id or str(pk), title=storable(spec.title), request=request, origin=origin)
    task.model_name = model.name
    _check_room(task)  # Once before the upload is stored, and again under the lock.
    if follows:
        task.follows, task.first_id, task.base_commit = follows, follows.first_id or follows.pk, follows.base_commit
    else:
        task.source = sources.keep(spec.workspace, f"tasks/{pk.hex}-source", any_folder)
    try:
        if problem := hosts.problem():
            raise Unavailable(problem, code="sandbox_unavailable")
        _queue(task)
    except Exception:
        if task.source:
            default_storage.delete(task.source)
        raise
    return task


@audit.atomic()
def _queue(task: Task) -> None:
    Installation.lock()
    _check_room(task)
    task.save(force_insert=True)
    spec = task.spec
    journal.emit(task, "task_created", mode=spec.mode)
    journal.emit(task, "task_queued", position=Task.objects.queued().count())
    allowed = {"egress": spec.broker_policy.allow_egress_hosts, "auto_approve": spec.hitl_policy.auto_approve}
    start: dict[str, Any] = {"follows": task.follows_id} if task.follows_id else {"workspace": spec.workspace.kind}
    journal.record("task.submitted", task, actor=task.user, mode=spec.mode, **start, **allowed)
    journal.wake(task)


def _check_room(task: Task) -> None:
    if not task.user.is_active or rules.stopped():
        raise rules.Refused(rules.STOPPED if task.user.is_active else rules.INACTIVE)
    if Task.objects.filter(user=task.user, name=task.name).exists():
        raise Conflict(f"You already have a task with the id {task.name!r}.", code="task_exists")
    queued, most = Task.objects.queued(), settings.DEPUTY_SANDBOX_QUEUED
    if queued.count() >= most:
        raise TooMany(_("The queue of coding tasks is full. Try again later."), code="queue_full")
    if queued.filter(user=task.user).count() >= policy.share(settings.DEPUTY_SANDBOX_QUEUED_PER_USER, most):
        raise TooMany(_("You have too many coding tasks waiting. Try again when one has started."), code="queue_full")


def abort(task: Task, by: Any, reason: str = "") -> bool:
    """Stop the task. Gives False if it was ending anyway."""
    with journal.locked(task) as row:
        if not journal.end(
            row,
            Status.ABORTED,
            reason or (phrase("%(by)s aborted it.", by=by) if by else phrase("An operator aborted it.")),
        ):
            return False
        journal.record("task.abort_requested", row, actor=by)
        withdraw_decisions(row)
        if not row.host:
            close(row)
    return True


def withdraw_decisions(row: Task) -> None:
    for decision in row.decisions.filter(verdict__in=[Verdict.OPEN, Verdict.APPROVED]):
        decisions.withdraw(decision, ENDED)


def close(row: Task) -> None:
    """Give the locked task its final status and its last event."""
    withdraw_decisions(row)
    row.natives.all().delete()
    source = row.source
    row.request["env_policy"]["extra_env"] = {}  # These may be secrets, and nothing needs them any more.
    journal.change(row, status=row.ending, ended_at=timezone.now(), source="", request=row.request)
    journal.emit(row, f"task_{row.status}", reason=row.reason, summary=row.summary, tokens_used=row.tokens_used)
    journal.record("task.ended", row, outcome=row.status, tokens=row.tokens_used, seconds=round(row.seconds_worked))
    if source:
        transaction.on_commit(lambda: default_storage.delete(source), robust=True)
    transaction.on_commit(lambda: signals.ended.send_robust(Task, task=row))
    transaction.on_commit(lambda: report(row))
    transaction.on_commit(wake_queued)


def report(task: Task) -> None:
    """Tell whatever waits for the ended task. The sweep repeats this until it has worked."""
    try:
        if task.origin:
            provider().task_ended(task)
    except Exception:
        log.exception("a task's end was not reported", task=str(task.pk))
    else:
        Task.objects.filter(pk=task.pk).update(reported=True)


def wake_queued() -> None:
    """Offer each free place to the person with the fewest running tasks; among equals, to who has waited longest."""
    running = list(Task.objects.running().values_list("user_id", flat=True))
    waiting = list(Task.objects.queued().order_by("created_at").only("user_id", "host"))
    while waiting := [task for task in waiting if policy.has_room(task.user_id, running)]:
        task = min(waiting, key=lambda task: running.count(task.user_id))
        waiting.remove(task)
        running.append(task.user_id)
        journal.wake(task)


def delete(task: Task, by: Any) -> None:
    if task.ended_at and not task.reported:
        report(task)
    with journal.locked(task) as row:
        if not row.ended_at:
            raise Conflict(_("The task has not ended. Abort it first."), code="task_running")
        if row.follow_ups.filter(ended_at=None, phase="").exists():
            raise Conflict(
                _("A follow-up still needs this task's files. Wait until it has started."), code="task_needed"
            )
        journal.record("task.deleted", row, actor=by)
        row.delete()

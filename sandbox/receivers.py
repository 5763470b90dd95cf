"""What coding tasks listen to."""

from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from approvals import outstanding, owners
from approvals.models import Approval
from sandbox import decisions, journal, policy
from sandbox.models import Artifact, Decision, Task
from sandbox.outstanding import SOURCE

ACTIONS = ["sandbox.plan", "sandbox.egress", *(f"sandbox.tool.{tool}" for tool in policy.PERMISSIONS)]


def _lock_task(approval: Approval) -> None:
    list(Task.objects.select_for_update(no_key=True).filter(pk=approval.card.bound["task"]).values("pk"))


def _review_decisions(approval: Approval) -> None:
    # After the commit, as whoever settled it may not have finished with the task. The sweep makes up for a failure.
    if decision := Decision.objects.filter(approval=approval).first():
        transaction.on_commit(lambda: decisions.review(decision.task), robust=True)


def _follow_replacement(old: Approval, new: Approval) -> None:
    if decision := Decision.objects.filter(approval=old).first():
        with journal.locked(decision.task) as row:
            decisions.follow(row, decision, new)


owners.register(
    decisions.OWNER,
    actions=lambda user: [owners.Action(name) for name in ACTIONS],
    lock=_lock_task,
    settled=_review_decisions,
    replaced=_follow_replacement,
    revisable=lambda approval: approval.action == "sandbox.plan",
)
outstanding.register("task", SOURCE)


@receiver(post_delete, sender=Artifact)
def delete_file(instance: Artifact, **kwargs: Any) -> None:
    transaction.on_commit(lambda: instance.file.delete(save=False), robust=True)

"""Who may approve, and whether enough of them have. Standing is always read afresh from the database."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import QuerySet

from approvals.models import Approval, Decider, Requirement, Rule, Status, Switches


def people() -> QuerySet[Any]:
    return get_user_model()._default_manager.filter(is_active=True)


def admins() -> QuerySet[Any]:
    return people().filter(is_superuser=True)


def members(need: Requirement | Rule) -> QuerySet[Any]:
    if need.decider == Decider.ADMINS:
        return admins()
    return people().filter(groups=need.group_id) if need.group_id else people().none()


def may_self_approve(user_id: int) -> bool:
    """The one-admin switch counts only while this person really is the only admin."""
    return Switches.current().self_approval and list(admins().values_list("pk", flat=True)[:2]) == [user_id]


def approvers(need: Requirement, requester_id: int) -> QuerySet[Any]:
    if need.decider == Decider.ADMINS and may_self_approve(requester_id):
        return members(need)
    return members(need).exclude(pk=requester_id)


def is_approver(approval: Approval, user: Any) -> bool:
    needs = approval.requirements.all()
    return any(approvers(need, approval.requester_id).filter(pk=user.pk).exists() for need in needs)


def missing(approval: Approval, needs: Iterable[Requirement] | None = None) -> list[tuple[Requirement, int]]:
    """Each requirement that is not met yet, with the number of approvals that it lacks."""
    voters = approval.votes.filter(approve=True, digest=approval.digest).values("voter")
    counts = (
        (need, approvers(need, approval.requester_id).filter(pk__in=voters).count())
        for need in (approval.requirements.all() if needs is None else needs)
    )
    return [(need, need.quorum - count) for need, count in counts if count < need.quorum]


def unmeetable(needs: Iterable[Requirement], requester_id: int) -> Requirement | None:
    return next((need for need in needs if approvers(need, requester_id).count() < need.quorum), None)


def awaiting(approval: Approval) -> str:
    """Who decides next, in English; empty once it is settled."""
    if approval.status != Status.PENDING:
        return ""
    if not approval.confirmed:
        return "the requester"
    lacking = missing(approval) or [(need, 1) for need in approval.requirements.all()]
    return " and ".join(need.describe(count) for need, count in lacking)

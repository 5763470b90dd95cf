"""Who may approve, and whether enough of them have. Standing is always read afresh from the database."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import QuerySet

from approvals.models import Approval, Decider, Requirement, Rule, StandIn, Status, Switches, Vote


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


def manager_of(user_id: int) -> QuerySet[Any]:
    return people().filter(reports=user_id).exclude(pk=user_id)


def approvers(need: Requirement, requester_id: int) -> QuerySet[Any]:
    if need.decider == Decider.MANAGER:
        return manager_of(requester_id)
    if need.decider == Decider.ADMINS and may_self_approve(requester_id):
        return members(need)
    return members(need).exclude(pk=requester_id)


def is_approver(approval: Approval, user: Any) -> bool:
    needs = approval.requirements.all()
    return any(approvers(need, approval.requester_id).filter(pk=user.pk).exists() for need in needs)


def stand_ins(need: Requirement, approval: Approval) -> QuerySet[StandIn]:
    """Of those approvers for whom nobody has voted yet. The requester has none, and is none."""
    votes, requester = approval.votes.all(), approval.requester_id
    unheard = approvers(need, requester).exclude(pk=requester).exclude(pk__in=votes.values("voter"))
    unheard = unheard.exclude(pk__in=votes.exclude(in_place_of=None).values("in_place_of"))
    return StandIn.objects.current().filter(approver__in=unheard).exclude(person=requester)


def place_of(approval: Approval, user: Any) -> Any:
    """The approver in whose place this person would vote, or None. A vote fills at most one such place."""
    needs = list(approval.requirements.all())
    if not needs or not StandIn.objects.current().filter(person=user).exists():
        return None
    lacking = [need for need, _count in missing(approval, needs)]
    for need in lacking if is_approver(approval, user) else [*lacking, *needs]:
        in_own_right = approvers(need, approval.requester_id).filter(pk=user.pk).exists()
        if not in_own_right and (stand_in := stand_ins(need, approval).filter(person=user).first()):
            return stand_in.approver
    return None


def may_vote(approval: Approval, user: Any) -> bool:
    return is_approver(approval, user) or place_of(approval, user) is not None


def counts(vote: Vote, approval: Approval) -> bool:
    return any(_places(need, approval, [vote]) for need in approval.requirements.all())


def missing(approval: Approval, needs: Iterable[Requirement] | None = None) -> list[tuple[Requirement, int]]:
    """Each requirement that is not met yet, with the number of approvals that it lacks."""
    votes = approval.votes.filter(approve=True, digest=approval.digest).select_related("voter")
    filled = (
        (need, len(_places(need, approval, votes)))
        for need in (approval.requirements.all() if needs is None else needs)
    )
    return [(need, need.quorum - count) for need, count in filled if count < need.quorum]


def _places(need: Requirement, approval: Approval, votes: Iterable[Vote]) -> set[int]:
    """The approvers for whom these votes count. An approver and their stand-in together count once."""
    pairs = [(vote.voter_id, vote.in_place_of_id) for vote in votes if vote.voter.is_active]
    named = approvers(need, approval.requester_id).filter(pk__in=[each for pair in pairs for each in pair if each])
    valid = set(named.values_list("pk", flat=True))
    return valid.intersection(voter if voter in valid else place for voter, place in pairs)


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

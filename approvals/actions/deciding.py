"""A person's vote on a card. The only other way for a request to become approved is their standing permission."""

from typing import Any

from django.utils.translation import gettext as _

from approvals import notices, owners, quorum
from approvals.actions.asking import edited, expire
from approvals.actions.permitting import grant
from approvals.actions.steps import announce, change, locked, record, require_digest, settle, too_late
from approvals.base.errors import Conflict, Forbidden, Invalid
from approvals.base.text import storable
from approvals.models import Approval, Status

COMMENT_LENGTH = 10_000


def decide(
    approval: Approval,
    user: Any,
    *,
    approve: bool,
    digest: str,
    comment: str = "",
    via: str,
    revise: bool = False,
    allow_for: int | None = None,
) -> Approval:
    """With `allow_for`, in seconds, an approval also gives a standing permission."""
    if allow_for is not None and not approve:
        raise Invalid(_("Only an approval can give a standing permission."))
    comment = storable(comment).strip()
    if revise:
        _require_revisable(approval, user, comment)
    if len(comment) > COMMENT_LENGTH:
        raise Invalid(_("A comment can have at most %(limit)d characters.") % {"limit": COMMENT_LENGTH})
    if approval.is_overdue:
        expire(approval)  # In a transaction of its own, which the refusal below does not undo.
    with locked(approval) as row:
        _require_turn(row, user)
        require_digest(row, digest)
        place = quorum.place_of(row, user)
        row.votes.create(
            voter=user, in_place_of=place, approve=approve, revise=revise, comment=comment, via=via, digest=digest
        )
        own = user.pk == row.requester_id
        remarks: dict[str, Any] = {"self_approved": True} if own and approve and quorum.is_approver(row, user) else {}
        if place:
            remarks["in_place_of"] = place.get_username()
        record(
            "approval.voted",
            row,
            actor=user,
            decision="approve" if approve else "revise" if revise else "reject",
            role="requester" if own else "approver",
            via=via,
            digest=digest,
            **remarks,
        )
        if allow_for is not None:
            grant(row, allow_for)
        if approve:
            _count(row, user)
        else:
            settle(row, Status.REJECTED, actor=user)
    return approval


def approve_items(approval: Approval, user: Any, places: list[int], *, digest: str, **vote: Any) -> Approval:
    """Approve some of a card's items: the edit to just those, and the vote, in one transaction."""
    card, kept = approval.card, sorted(set(places))
    if not card.items:
        raise Invalid(_("This request has no items to choose from."))
    if not kept or kept[0] < 0 or kept[-1] >= len(card.items):
        raise Invalid(_("Keep at least one of the card's items, or reject it."))
    if len(kept) == len(card.items):
        return decide(approval, user, approve=True, digest=digest, **vote)
    entries = [approval.arguments[card.items_argument][place] for place in kept]
    with edited(approval, user, approval.arguments | {card.items_argument: entries}, digest) as new:
        return decide(new, user, approve=True, digest=new.digest, **vote)


def _require_revisable(approval: Approval, user: Any, comment: str) -> None:
    owner = owners.of(approval)
    if not (owner.revisable(approval) or (owner.takes_changes and user.pk == approval.requester_id)):
        raise Forbidden(_("You cannot ask for changes to this request. Reject it, with a comment."))
    if not comment:
        raise Invalid(_("Say what should change first."))


def inspect(approval: Approval, auditor: Any) -> None:
    """Reading someone else's request is itself audited."""
    record("approval.inspected", approval, actor=auditor)


def _require_turn(row: Approval, user: Any) -> None:
    own = user.pk == row.requester_id
    voted = row.votes.filter(voter=user).exists()
    active = quorum.people().filter(pk=user.pk).exists()
    if not active or not (own or voted or quorum.may_vote(row, user)):
        raise Forbidden(_("This request is not yours to decide."))
    if row.status != Status.PENDING or row.is_overdue:
        raise too_late(row)
    if voted and own:
        raise Conflict(_("You have already confirmed this. Someone else must approve it."), code="already_voted")
    if voted:
        raise Conflict(_("You have already approved this. It needs someone else as well."), code="already_voted")
    if not row.confirmed and not own:
        raise Forbidden(_("The requester has not confirmed this yet."))
    if row.confirmed and not quorum.may_vote(row, user):
        raise Forbidden(_("Someone else must approve your own request."))


def _count(row: Approval, user: Any) -> None:
    confirming = not row.confirmed
    if confirming:
        change(row, confirmed=True)
    if not quorum.missing(row):
        settle(row, Status.APPROVED, actor=user)
        return
    if confirming:
        notices.post(row)
    announce(row)

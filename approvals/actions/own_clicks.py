"""What the requester does with their own click, and with no further approval: undoing, and saving as a draft."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from approvals import owners, rules
from approvals.actions.asking import cancel
from approvals.actions.steps import announce, change, locked, record, require_digest, too_late
from approvals.base.errors import Conflict, Forbidden
from approvals.base.leases import Lease
from approvals.base.phrases import phrase
from approvals.models import Approval, Status
from approvals.preview import ItemState

SAVED = phrase("It was saved in Drafts instead.")


def record_items(approval: Approval, outcomes: list[dict[str, Any]]) -> None:
    with locked(approval) as row:
        change(row, item_outcomes=outcomes)
        announce(row)


def undo(approval: Approval, user: Any) -> Approval:
    """What could not be put back for now stays done, and can be undone again."""
    _require_own(approval, user)
    too_late_to_undo = Conflict(_("There is nothing here that can be undone now."), code="not_undoable")
    lease = Lease(Approval, approval.pk, "claimed_until")
    if not approval.can_be_undone or not lease.take(Q(outcome=approval.outcome)):
        raise too_late_to_undo
    try:
        with lease:
            approval.refresh_from_db()  # A click just before this one may have done it.
            if not approval.can_be_undone:
                raise too_late_to_undo
            record("action.undoing", approval, actor=user)
            owners.of(approval).undo(approval)
    finally:
        lease.release()
    undone = sum(outcome["state"] == ItemState.UNDONE for outcome in approval.item_outcomes)
    record("action.undone", approval, actor=user, items=undone)
    return approval


def save_draft(approval: Approval, user: Any, digest: str) -> Approval:
    """The draft is made first, so that a failure leaves the card as it was."""
    _require_own(approval, user)
    require_digest(approval, digest)
    if not approval.card.draftable:
        raise Conflict(_("This kind of request has no draft."), code="not_draftable")
    if approval.status != Status.PENDING or approval.is_overdue:
        raise too_late(approval)
    owners.of(approval).save_draft(approval)
    record("action.drafted", approval, actor=user)
    cancel(approval, SAVED)
    return approval


def _require_own(approval: Approval, user: Any) -> None:
    if user.pk != approval.requester_id:
        raise Forbidden(_("Only the requester can do that."))
    if rules.stopped():
        raise Conflict(rules.STOPPED, code="stopped")

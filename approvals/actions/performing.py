"""The one chance to perform an approved action, and what came of it."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import quorum, rules
from approvals.actions.asking import replace
from approvals.actions.permitting import spend
from approvals.actions.steps import announce, change, locked, record, settle
from approvals.base import leases
from approvals.base.errors import Conflict
from approvals.base.leases import Lease
from approvals.base.phrases import phrase
from approvals.base.text import storable
from approvals.models import LONGEST_EXPIRY, Approval, Outcome, Status

ALTERED = phrase("The stored request no longer matches what was approved.")
STRICTER = phrase("The rules or the approvers changed after it was approved.")
PERMISSION_ENDED = phrase("Your standing permission no longer covers this, so it needs your decision.")
LAPSED = phrase("Deputy was interrupted while doing this.")


def claim(approval: Approval, lease: Lease | None = None) -> bool:
    """Take the one chance to perform this action. Whatever made it acceptable is checked again first.

    The claim lapses unless `lease` renews it. A caller that records the outcome at once needs none.
    """
    with locked(approval) as row:
        if row.lease != (lease.token if lease else None):
            return False
        if row.status != Status.APPROVED or row.outcome is not None or not _still_holds(row):
            return False
        change(row, outcome=Outcome.RUNNING, claimed_until=leases.expiry())
        record("action.started", row, outcome=Outcome.RUNNING, digest=row.digest, account=row.card.account)
        announce(row)
        return True


def _still_holds(row: Approval) -> bool:
    """If it does not, the approval is ended, or asked for again."""
    vote = row.votes.filter(approve=True, digest=row.digest).first()
    if not vote or not row.is_intact():
        settle(row, Status.CANCELLED, reason=ALTERED)
        return False
    try:
        terms = rules.terms(row)
        if min(row.expires_at, row.created_at + terms.expiry) <= timezone.now():
            settle(row, Status.EXPIRED)
            return False
        if quorum.missing(row, terms.needs):
            replace(row, arguments=row.arguments, preview=row.card, reason=STRICTER)
            return False
        # A permission is for what a person decides alone. An only admin's would otherwise meet a new rule too.
        if vote.permission_id and (terms.needs or not spend(vote)):
            replace(row, arguments=row.arguments, preview=row.card, reason=PERMISSION_ENDED)
            return False
    except rules.Refused as refusal:
        settle(row, Status.CANCELLED, reason=refusal.detail)
        return False
    except Conflict:  # It ran out between the check and the replacement.
        settle(row, Status.EXPIRED)
        return False
    return True


def postpone(approval: Approval, lease: Lease, seconds: float) -> None:
    """The service did nothing, and asked for a pause. Until that is over, the request can be withdrawn or expire."""
    with locked(approval) as row:
        if row.lease == lease.token and row.status == Status.APPROVED and row.outcome in (None, Outcome.RUNNING):
            pause = timedelta(seconds=min(max(seconds, 1), LONGEST_EXPIRY.total_seconds()))
            change(row, outcome=None, not_before=timezone.now() + pause, lease=None, claimed_until=None)
            record("action.postponed", row, not_before=row.not_before)
            announce(row)


def record_outcome(approval: Approval, outcome: str, detail: str = "") -> bool:
    if outcome not in (Outcome.SUCCEEDED, Outcome.FAILED, Outcome.UNKNOWN):
        raise ValueError(f"{outcome!r} is not how an action ends.")
    with locked(approval) as row:
        if row.outcome not in (Outcome.RUNNING, Outcome.UNKNOWN):
            return False
        _store_outcome(row, Outcome(outcome), detail)
        return True


def fail_unclaimed(approval: Approval, detail: str) -> bool:
    """The owner found, before claiming, that it cannot be done."""
    with locked(approval) as row:
        if row.status != Status.APPROVED or row.outcome is not None:
            return False
        _store_outcome(row, Outcome.FAILED, detail)
        return True


def lapse(approval: Approval) -> bool:
    """A claim that nobody renews may or may not have been carried out, so it is never tried again."""
    with locked(approval) as row:
        if row.outcome != Outcome.RUNNING or (row.claimed_until and row.claimed_until > timezone.now()):
            return False
        change(row, lease=None, claimed_until=None)
        _store_outcome(row, Outcome.UNKNOWN, LAPSED, settled=True)
        return True


def note_check(approval: Approval, admin: Any, *, happened: bool) -> None:
    """The outcome stays unknown: this is a person's word, and the audit log says whose."""
    with locked(approval) as row:
        if not row.needs_checking:
            raise Conflict(_("This has been checked already, or its outcome is known."), code="already_checked")
        change(row, checked_at=timezone.now())
        record("action.checked", row, actor=admin, happened=happened)


def _store_outcome(row: Approval, outcome: Outcome, detail: str, *, settled: bool = False) -> None:
    change(row, outcome=outcome, outcome_detail=storable(str(detail)))
    record("action.finished", row, outcome=outcome)  # Not the detail: a provider's answer may quote the message.
    announce(row, settled=settled)

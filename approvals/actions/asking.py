"""Making a request, changing it and taking it back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import notices, owners, quorum, rules
from approvals.actions.permitting import vote_by_permission
from approvals.actions.steps import announce, change, locked, record, require_digest, settle, too_late
from approvals.audit import actions as audit
from approvals.audit.chain import plain
from approvals.base.errors import Conflict, Forbidden
from approvals.base.phrases import phrase
from approvals.base.text import storable
from approvals.models import LONGEST_EXPIRY, Approval, Decider, Requirement, Status
from approvals.preview import Preview

EDITED = phrase("The requester edited it.")
APPROVERS_CHANGED = phrase("Who may approve it changed while it waited.")
WITHDRAWN = phrase("The requester withdrew it.")


@audit.atomic()
def request(
    requester: Any,
    *,
    owner: str,
    action: str,
    arguments: dict[str, Any],
    preview: Preview,
    decider: str = "requester",
    expires_in: float | None = None,
    confirmed: bool = False,
    escalate: bool = False,
) -> Approval:
    """Freeze a request. Raises rules.Refused if it could never be approved."""
    approval = Approval(
        requester=requester,
        owner=owner,
        action=storable(action),
        default_decider=decider,
        escalated=escalate,
        expires_in=None if expires_in is None else timedelta(seconds=min(expires_in, LONGEST_EXPIRY.total_seconds())),
        confirmed=confirmed,
    )
    vote_by_permission(_create(approval, arguments, preview))
    return approval


def replace(
    approval: Approval, *, arguments: dict[str, Any], preview: Preview, reason: str, actor: Any = None
) -> Approval:
    """Ask again, from the start: no vote carries over. Raises Refused, and changes nothing, if the rules deny it."""
    with locked(approval) as old:
        if not old.is_open or old.is_overdue:
            raise too_late(old)
        new = Approval(
            requester=old.requester,
            owner=old.owner,
            action=old.action,
            default_decider=old.default_decider,
            escalated=old.escalated,
            expires_in=old.expires_in,
            replaces_id=old.pk,
            reason=storable(str(reason)),
        )
        record("approval.replaced", old, actor=actor, outcome=Status.CANCELLED, by=new.pk, reason=new.reason[:300])
        _create(new, arguments, preview)
        change(old, status=Status.CANCELLED, reason=new.reason, settled_at=timezone.now())
        owners.of(old).replaced(old, new)
        announce(old)
    return new


def edit(approval: Approval, user: Any, arguments: dict[str, Any], digest: str) -> Approval:
    with edited(approval, user, arguments, digest) as new:
        return new


@contextmanager
def edited(approval: Approval, user: Any, arguments: dict[str, Any], digest: str) -> Iterator[Approval]:
    """The request that replaces this one, inside the transaction that makes it."""
    current = Approval.objects.get(pk=approval.pk)
    if user.pk != current.requester_id:
        raise Forbidden(_("Only the requester can edit a request."))
    _require_pending(current)
    require_digest(current, digest)
    owner = owners.of(current)
    if owner.rebuild is None:
        raise Forbidden(_("This kind of request cannot be edited."), code="not_editable")
    arguments, preview = owner.rebuild(current, arguments)  # It may call a provider, so it runs before the lock.
    with locked(approval) as row:
        _require_pending(row)
        yield replace(row, arguments=arguments, preview=preview, reason=EDITED, actor=user)


def withdraw(approval: Approval, user: Any) -> Approval:
    with locked(approval) as row:
        if user.pk != row.requester_id:
            raise Forbidden(_("Only the requester can withdraw a request."))
        if row.outcome:
            raise Conflict(_("It is too late to withdraw this: it has already started."), code="already_settled")
        if not row.is_open:
            raise too_late(row)
        settle(row, Status.CANCELLED, reason=WITHDRAWN, actor=user)
    return approval


def cancel(approval: Approval, reason: str, *, only_unconfirmed: bool = False) -> bool:
    with locked(approval) as row:
        if not row.is_open or (only_unconfirmed and row.confirmed):
            return False
        settle(row, Status.CANCELLED, reason=reason)
        return True


def cancel_all(user: Any, reason: str) -> int:
    """Cancel everything of this user's that has not started. Gives how many there were."""
    count = 0
    while batch := list(Approval.objects.open().filter(requester=user)):  # Again, for one replaced meanwhile.
        count += sum(cancel(approval, reason) for approval in batch)
    return count


def expire(approval: Approval) -> bool:
    with locked(approval) as row:
        if not row.is_overdue:
            return False
        settle(row, Status.EXPIRED)
        return True


def ask_again(approval: Approval, reason: str) -> None:
    """The same request from the start; or none, if the rules now refuse it."""
    with locked(approval) as row:
        try:
            if row.is_open and not row.is_overdue:
                replace(row, arguments=row.arguments, preview=row.card, reason=reason)
        except rules.Refused as refusal:
            settle(row, Status.CANCELLED, reason=refusal.detail)


def reconsider(approval: Approval) -> None:
    """A switch or someone's role has changed, so its card may say something else, and its votes count differently."""
    with locked(approval) as row:
        if has_lost_its_manager(row):
            _hand_to_admins(row)
        # Only a vote approves. Votes that came to be enough by a change of roles would wait for ever.
        if is_stranded(row):
            ask_again(row, APPROVERS_CHANGED)
        elif row.is_open:
            announce(row)


def has_lost_its_manager(approval: Approval) -> bool:
    asks_manager = any(need.decider == Decider.MANAGER for need in approval.requirements.all())
    return approval.status == Status.PENDING and asks_manager and not quorum.manager_of(approval.requester_id)


def _hand_to_admins(row: Approval) -> None:
    row.requirements.filter(decider=Decider.MANAGER).delete()
    need, new = row.requirements.get_or_create(decider=Decider.ADMINS)
    record("approval.handed_over", row, needs=[str(need)])
    if new and row.confirmed:
        notices.tell(row, [need])


def is_stranded(approval: Approval) -> bool:
    waiting = approval.status == Status.PENDING and approval.confirmed
    return waiting and not quorum.missing(approval) and not rules.stopped()


def _require_pending(row: Approval) -> None:
    if row.status != Status.PENDING or row.is_overdue:
        raise too_late(row)


def _create(approval: Approval, arguments: dict[str, Any], preview: Preview) -> Approval:
    approval.arguments = plain(arguments)
    approval.marks = sorted(map(str, preview.marks))
    approval.preview = plain({**preview.model_dump(), "marks": approval.marks})
    approval.digest = approval.compute_digest()
    terms = rules.terms(approval)
    approval.expires_at = approval.created_at + terms.expiry
    approval.rules = [{"id": rule.pk, **rule.summary()} for rule in terms.rules]
    # With nobody else to ask, an assumed confirmation would be an approval that no person gave.
    approval.confirmed = approval.confirmed and bool(terms.needs)
    approval.save(force_insert=True)
    for need in terms.needs:
        need.approval = approval
    Requirement.objects.bulk_create(terms.needs)
    origin: dict[str, Any] = {"replaces": approval.replaces_id} if approval.replaces_id else {}
    record(
        "approval.requested",
        approval,
        actor=approval.requester,
        digest=approval.digest,
        marks=approval.marks,
        account=preview.account,
        needs=[str(need) for need in terms.needs],
        rules=[rule.pk for rule in terms.rules],
        expires_at=approval.expires_at,
        **origin,
    )
    if approval.confirmed:
        notices.post(approval)
    announce(approval)
    return approval

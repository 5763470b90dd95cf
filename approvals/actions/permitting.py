"""Standing permissions: giving one, casting its vote, spending a use, and revoking it."""

from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import standing
from approvals.actions.steps import record, settle
from approvals.audit import actions as audit
from approvals.base.errors import Invalid, TooMany
from approvals.models import Approval, StandingPermission, StandingRule, Status, Vote

MOST_LIVE = 50  # For one person.
VIA = "permission"


def grant(row: Approval, seconds: int) -> None:
    """Inside the transaction of the requester's vote, so that a refusal here decides nothing."""
    offer = standing.offer_for(row)
    if not 0 < seconds <= offer.longest.total_seconds():
        sentence = _("A standing permission for this can last from 1 to %(most)d seconds.")
        raise Invalid(sentence % {"most": offer.longest.total_seconds()})
    own = StandingPermission.objects.live().filter(user=row.requester_id)
    for older in own.filter(action=row.action):
        if older.limit == offer.limit:  # Two cards that were both on the screen must not double the count.
            revoke_permission(older, row.requester)
    if own.count() >= MOST_LIVE:
        raise TooMany(_("You have %(limit)d standing permissions. Revoke one first.") % {"limit": MOST_LIVE})
    now = timezone.now()
    terms = {"expires_at": now + timedelta(seconds=seconds), "most_uses": offer.most_uses}
    permission = StandingPermission.objects.create(
        user=row.requester, action=row.action, title=row.card.title, limit=offer.limit, created_at=now, **terms
    )
    _record("permission.granted", permission, row.requester, on=row.pk, changes=offer.limit["changes"], **terms)


def vote_by_permission(row: Approval) -> None:
    """Approve a new request if one of its requester's permissions covers it. Only the claim spends a use."""
    own = list(StandingPermission.objects.live().filter(user=row.requester_id, action=row.action))
    if not (own and (offer := standing.offered_for(row))):
        return
    for permission in own:
        if standing.covers(permission, offer) and permission.used < offer.most_uses:
            row.votes.create(voter=row.requester, approve=True, via=VIA, digest=row.digest, permission=permission)
            vote = {"decision": "approve", "role": "requester", "via": VIA, "digest": row.digest}
            record("approval.voted", row, actor=row.requester, permission=permission.pk, **vote)
            row.confirmed = True
            row.save(update_fields=["confirmed"])
            return settle(row, Status.APPROVED, actor=row.requester)


def spend(vote: Vote) -> bool:
    """Inside the claim's transaction. An action that a service put off has paid already, and is only checked again."""
    offer = standing.offered_for(vote.approval)
    if not (offer and vote.permission and standing.covers(vote.permission, offer)):
        return False
    # The WHERE clause is the lock: of two claims on the last use, or a claim and a revocation, one comes first.
    rows = StandingPermission.objects.filter(pk=vote.permission.pk)
    if vote.spent:
        return bool(rows.unexpired().update(used=F("used")))
    if not rows.live().filter(used__lt=offer.most_uses).update(used=F("used") + 1):
        return False
    Vote.objects.filter(pk=vote.pk).update(spent=True)
    return True


@audit.atomic()
def revoke_permission(permission: StandingPermission, by: Any) -> None:
    if StandingPermission.objects.unexpired().filter(pk=permission.pk).update(revoked_at=timezone.now()):
        _record("permission.revoked", permission, by)


def revoke_permissions_of(user: Any, by: Any = None) -> None:
    for permission in StandingPermission.objects.unexpired().filter(user=user):
        revoke_permission(permission, by)


@audit.atomic()
def save_standing_rule(rule: StandingRule, by: Any = None) -> None:
    """It becomes the newest, and takes the place of one with the same pattern."""
    rule.full_clean()
    StandingRule.objects.filter(pattern__iexact=rule.pattern).delete()
    rule.save()
    audit.record("standing_rule.saved", actor=by, target=rule, **rule.summary())


@audit.atomic()
def remove_standing_rule(rule: StandingRule, by: Any = None) -> None:
    audit.record("standing_rule.removed", actor=by, target=rule, **rule.summary())
    rule.delete()


def _record(event: str, permission: StandingPermission, actor: Any, **data: Any) -> None:
    about = {"action": permission.action, "recipients": permission.limit["recipients"]}
    audit.record(event, actor=actor, subject=permission.user, target=permission, **about, **data)

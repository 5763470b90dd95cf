"""A standing permission in words, on the card that offers it and wherever it is listed."""

from datetime import UTC, datetime
from typing import Any

from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from approvals import standing
from approvals.card import wording
from approvals.models import Approval, StandingPermission


def limit(title: str, bounds: dict[str, Any]) -> str:
    changes = [wording.with_name(group, name) for group, name in bounds["changes"]]
    if changes:
        return _("Only these changes: %(changes)s.") % {"changes": _(", ").join(changes)}
    names = {"action": wording.translated(title), "people": _(", ").join(bounds["recipients"])}
    return _("%(action)s, to exactly %(people)s, with any text and no attachment.") % names


def terms(permission: StandingPermission) -> str:
    names = {"used": permission.used, "most": permission.most_uses}
    if permission.revoked_at:
        return _("Revoked. Uses: %(used)d.") % names
    if not permission.is_live:
        return _("Ended. Uses: %(used)d of %(most)d.") % names
    until = wording.moment(permission.expires_at, dated=True)
    return _("Until %(time)s. Uses: %(used)d of %(most)d.") % (names | {"time": until})


def offered(approval: Approval) -> dict[str, Any] | None:
    if not (offer := standing.offered_for(approval)):
        return None
    period, start = min(offer.longest, standing.OFFERED), datetime(2001, 1, 1, tzinfo=UTC)
    shorter = _("Allow this for %(period)s") % {"period": timesince(start, start + period)}
    count = _("Up to %(count)d times, without asking. A card with a warning still asks.") % {"count": offer.most_uses}
    return {
        "seconds": int(period.total_seconds()),
        "label": _("Allow this for a week") if period == standing.OFFERED else shorter,
        "limit": f"{limit(approval.card.title, offer.limit)} {count}",
    }

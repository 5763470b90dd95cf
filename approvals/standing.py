"""What a standing permission may cover. The limit is derived from the card, so that no model or client words it."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import owners
from approvals.base.errors import Forbidden
from approvals.models import Approval, StandingPermission, StandingRule, names
from approvals.owners import Action
from approvals.preview import Preview

OFFERED = timedelta(weeks=1)


class Offer(NamedTuple):
    limit: dict[str, Any]
    longest: timedelta
    most_uses: int


def limit_of(card: Preview) -> dict[str, Any]:
    return {
        "account": card.account,
        "changes": sorted(map(list, {(item.group, item.group_name) for item in card.items})),
        "recipients": sorted({fact.value.lower() for fact in card.facts if fact.kind == "recipient"}),
    }


def is_within(asked: dict[str, Any], permitted: dict[str, Any]) -> bool:
    """Fewer kinds of change are within it. Fewer recipients are not: leaving someone out changes a mail."""
    same = all(asked[name] == permitted[name] for name in ("account", "recipients"))
    return same and all(change in permitted["changes"] for change in asked["changes"])


def offer_for(approval: Approval) -> Offer:
    """What may be permitted for requests like this one. Raises Forbidden with the cause if nothing may."""
    card, standing_rules = approval.card, list(StandingRule.objects.all())
    action = owners.action_of(approval) if standing_rules else Action(approval.action)
    rule = next((each for each in standing_rules if names(each.pattern, action.name, action.kind)), None)
    limit = limit_of(card)
    if not (rule and rule.allowed):
        cause = _("No admin has allowed standing permissions for this action.")
    elif not (action.permittable and (limit["changes"] or limit["recipients"])):
        cause = _("This kind of action always asks, so it cannot be permitted beforehand.")
    elif approval.marks:
        cause = _("A card with a warning always asks, so it cannot be permitted beforehand.")
    elif card.attachments:
        cause = _("A mail with an attachment always asks, so it cannot be permitted beforehand.")
    elif approval.requirements.exists():
        cause = _("Someone else must also approve this, so it cannot be permitted beforehand.")
    else:
        return Offer(limit, timedelta(seconds=rule.longest_seconds), rule.most_uses)
    raise Forbidden(cause, code="not_permittable")


def offered_for(approval: Approval) -> Offer | None:
    try:
        return offer_for(approval)
    except Forbidden:
        return None


def covers(permission: StandingPermission, offer: Offer) -> bool:
    """By today's rules, which may be stricter than those that it was given under."""
    return is_within(offer.limit, permission.limit) and permission.created_at + offer.longest > timezone.now()


def warning(rule: StandingRule) -> str:
    permittable = [action for action in owners.declared_actions() if action.permittable]
    if any(names(rule.pattern, action.name, action.kind) for action in permittable):
        return ""
    sentence = _("This matches no action that can be permitted beforehand, so it has no effect. These can: %(names)s.")
    return sentence % {"names": ", ".join(action.name for action in permittable)}

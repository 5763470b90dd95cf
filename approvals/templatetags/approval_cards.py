from typing import Any

from django import template
from django.utils.safestring import SafeString

from approvals import access, rules
from approvals.base import phrases
from approvals.card import drawing, permission, reveal, wording
from approvals.models import Approval

register = template.Library()


@register.simple_tag
def approval_card(approval: Approval, viewer: Any) -> SafeString:
    return drawing.draw(approval, viewer)


@register.inclusion_tag("approvals/badge.html", takes_context=True)
def inbox_badge(context: template.Context) -> dict[str, Any]:
    """How many requests wait for the signed-in person, and the module that keeps the number fresh."""
    user = context.get("user")
    if not (user and user.is_authenticated):
        return {}
    # Only approvers get requests that they did not cause themselves, so only they need to look often.
    return {"count": access.count_waiting(user), "seconds": 5 if access.may_be_asked(user) else 60}


@register.simple_tag
def actions_stopped() -> bool:
    return rules.stopped()


@register.filter
def revealed(text: object) -> SafeString:
    return reveal.as_html(str(text))


@register.filter
def as_words(value: Any) -> str:
    """A JSON value, for people."""
    if isinstance(value, dict):
        return ", ".join(f"{name}={as_words(item)}" for name, item in value.items())
    return ", ".join(map(as_words, value)) if isinstance(value, list) else str(value)


register.filter("moment", wording.moment, expects_localtime=True)
register.filter("permission_limit", lambda row: permission.limit(row.title, row.limit))
register.filter("permission_terms", permission.terms)
register.filter("retold", phrases.translated)
register.filter("state", wording.state)
register.filter("translated", wording.translated)

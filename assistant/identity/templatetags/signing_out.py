from typing import Any

from django import template

from assistant.identity.models import User
from assistant.identity.sign_in import actions, methods

register = template.Library()


@register.inclusion_tag("identity/sign_out.html")
def sign_out_button(user: User) -> dict[str, Any]:
    """It warns first if the person has no way back in."""
    offered = bool(methods.offered())
    return {"user": user, "offered": offered, "warn": user.is_authenticated and not actions.has_method(user)}

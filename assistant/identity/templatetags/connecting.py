from collections.abc import Iterable
from typing import Any

from django import template

from approvals.base import phrases
from assistant.identity import connections, providers, refusals

register = template.Library()


@register.simple_tag
def connect_offer(
    provider: str, scopes: Iterable[str], reason: str = "", next: str = "", for_run: str = ""
) -> dict[str, Any]:
    """What the connect card and its landing page show."""
    service, scopes = providers.get(provider), sorted(scopes or ())
    return {
        "provider": service,
        "path": connections.connect_path(provider, scopes, next, reason, for_run),
        "scopes": [service.describe_scope(scope) for scope in scopes],
        "token_url": service.new_token_url(scopes),
    }


@register.filter
def refusal_cause(code: str) -> str:
    return phrases.translated(refusals.cause_of(code))

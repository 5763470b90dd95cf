from collections.abc import Iterable
from typing import Any

from django import template

from assistant.identity import connections, providers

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

"""What an API request may do. The authenticator that accepts a request puts a `Grant` in `request.auth`."""

from dataclasses import dataclass

from django.http import HttpRequest

from approvals.base.errors import Forbidden

SCOPES = ("chat", "approve", "tasks")
SCIM = "scim"  # Only an admin's key has it, and never a session.
KEY_SCOPES = (*SCOPES, SCIM)


@dataclass(frozen=True)
class Grant:
    scopes: frozenset[str]
    via: str  # "page", "api_key" or "jwt"


def require_scope(request: HttpRequest, scope: str) -> Grant:
    grant: Grant = request.auth  # type: ignore[attr-defined]
    if scope not in grant.scopes:
        raise Forbidden(f"This needs the '{scope}' scope.", code="missing_scope")
    return grant

"""A provider's tokens, on their way into and out of the vault."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import structlog
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.base.errors import Invalid
from assistant.identity import vault
from assistant.identity.errors import OutcomeUnknown, ServiceError
from assistant.identity.models import Connection
from assistant.identity.providers import Provider

log = structlog.get_logger(__name__)

TOKEN = re.compile(r"[!-~]{1,16000}")
LONGEST_LIFE = 10 * 365 * 24 * 3600


@dataclass(frozen=True)
class Tokens:
    access: str = field(repr=False)
    refresh: str = field(default="", repr=False)
    expires_at: datetime | None = None
    scopes: list[str] | None = None
    grant: str = field(default="", repr=False)  # Of a provider with its own flow.

    @classmethod
    def parse(cls, provider: Provider, reply: Mapping[str, Any], grant: str = "") -> "Tokens":
        """From an OAuth token reply, or the like typed by an operator. No error quotes a value."""
        scope = reply.get("scope")
        if isinstance(scope, list) and all(isinstance(part, str) for part in scope):
            scope = " ".join(scope)
        if scope is not None and not (isinstance(scope, str) and "".join(scope.split()).isprintable()):
            raise Invalid('"scope" must be text, such as "Mail.Read Mail.Send".')
        return cls(
            access=_token(reply, "access_token"),
            refresh=_token(reply, "refresh_token") if reply.get("refresh_token") else "",
            expires_at=_expiry(reply.get("expires_in")),
            scopes=None if scope is None else provider.parse_scopes(scope),
            grant=grant,
        )

    @classmethod
    def of(cls, connection: Connection) -> "Tokens":
        stored = vault.unseal(connection)
        return cls(
            stored["access"], stored["refresh"], connection.expires_at, connection.scopes, stored.get("grant", "")
        )

    def sealed_for(self, connection: Connection) -> str:
        return vault.seal(connection, {"access": self.access, "refresh": self.refresh, "grant": self.grant})

    def expires_within(self, seconds: float) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now() + timedelta(seconds=seconds)

    def revoke_at(self, provider: Provider) -> bool:
        """Ask the provider to forget the token. Our copy is gone already, so a failure is only reported."""
        try:
            if provider.flow:
                return bool(self.grant) and provider.flow.revoke(self.grant)
            return provider.configured and provider.revoke(self.access)
        except (ServiceError, OutcomeUnknown) as error:
            log.warning("token not revoked at the provider", provider=provider.name, status=getattr(error, "status", 0))
            return False


def trimmed(pasted: str) -> str:
    """A token without what copying adds: white space, zero-width characters, quotes, or its header's scheme."""
    bare = re.sub(r"[\u200b-\u200d\u2060\ufeff]", "", pasted).strip().strip("\"'").strip()
    bare = re.sub(r"^(bearer|token)\s+", "", bare, flags=re.IGNORECASE)
    if not TOKEN.fullmatch(bare):
        raise Invalid(_("That is not a token: a token is one word of letters, digits and punctuation. Copy it again."))
    return bare


def _token(reply: Mapping[str, Any], name: str) -> str:
    value = reply.get(name)
    if not isinstance(value, str) or not TOKEN.fullmatch(value.strip()):
        raise Invalid(f'"{name}" must be a token: one word of letters, digits and punctuation.')
    return value.strip()


def _expiry(seconds: Any) -> datetime | None:
    if seconds is None:
        return None
    try:
        return timezone.now() + timedelta(seconds=min(max(int(float(seconds)), 0), LONGEST_LIFE))
    except (TypeError, ValueError, OverflowError):
        raise Invalid('"expires_in" must be a number of seconds.') from None

"""Getting a new access token. A refresh token may work only once, so one worker at a time holds a lease to use it."""

import time
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db.models import F, Q, QuerySet
from social_core.exceptions import SocialAuthBaseException

from approvals.audit import actions as audit
from approvals.base import outgoing
from approvals.base.errors import Invalid
from approvals.base.leases import Lease
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from assistant.identity import oauth, providers, provisioning, refusals
from assistant.identity.errors import GrantEnded, ServiceError
from assistant.identity.models import Connection
from assistant.identity.providers import Provider
from assistant.identity.tokens import Tokens

EXCHANGE_SECONDS = 2 * oauth.TIMEOUT_SECONDS  # One time-out to connect, and one to read.
DEAD_GRANT = {"invalid_grant", "bad_refresh_token", "interaction_required", "consent_required", "login_required"}
BAD_REGISTRATION = {"invalid_client", "unauthorized_client", "incorrect_client_credentials"}


def refresh(stale: Connection) -> Connection | None:
    """The row as it is once `stale`'s token has been replaced, by us or another, or found dead. None if revoked."""
    provider = providers.get(stale.provider)
    deadline = time.monotonic() + EXCHANGE_SECONDS + settings.DEPUTY_LEASE_SECONDS
    lease = Lease(Connection, stale.pk, until="refreshing_until")
    while _unchanged(stale).exists():
        if lease.take(Q(version=stale.version, dead=False)):
            try:
                with lease:
                    _exchange(provider, stale)
            finally:
                lease.release()
        elif time.monotonic() > deadline:
            raise ServiceError(
                phrase("%(label)s is slow to renew the connection. Try again.", label=provider.label),
                code="refresh_failed",
            )
        else:
            with long_call():
                time.sleep(0.1)
    return Connection.objects.filter(pk=stale.pk).first()


@audit.atomic()
def mark_dead(connection: Connection, cause: str, refusal: str = "") -> None:
    if _unchanged(connection).update(dead=True, refusal=refusal):
        facts: dict[str, Any] = {"provider": connection.provider, "cause": cause}
        if refusal:
            facts["code"] = refusal
        audit.record("connection.expired", subject=connection.user, target=connection, **facts)


def _unchanged(connection: Connection) -> QuerySet[Connection]:
    return Connection.objects.filter(pk=connection.pk, version=connection.version, dead=False)


def _exchange(provider: Provider, connection: Connection) -> None:
    old = Tokens.of(connection)
    if not old.refresh or not provider.configured:
        return mark_dead(connection, "not_refreshable")
    try:
        with long_call():
            new = oauth.refresh(provider, old)
    except GrantEnded as ended:
        return mark_dead(connection, str(ended))
    except Invalid:
        raise _failure(provider, "", 0) from None
    except SocialAuthBaseException as error:
        refusal = refusals.code_in(error.detail) if (error.status_code or 0) < 500 else ""
        if refusal == refusals.DISABLED and provider.name == "microsoft":
            provisioning.offboard_disabled(connection)
        if error.provider_code in DEAD_GRANT and (error.status_code or 0) < 500:
            return mark_dead(connection, str(error.provider_code), refusal)
        if cause := outgoing.known_cause(error, provider.token_url):
            message = phrase(
                "%(label)s could not be reached to renew the connection, which is kept. %(cause)s",
                label=provider.label,
                cause=cause,
            )
            raise ServiceError(message, code="refresh_failed") from None
        raise _failure(provider, str(error.provider_code), error.status_code or 0, refusal) from None
    new = replace(new, refresh=new.refresh or old.refresh)
    written = _unchanged(connection).update(
        sealed=new.sealed_for(connection),
        expires_at=new.expires_at,
        scopes=None if old.scopes is None else new.scopes or old.scopes,
        version=F("version") + 1,
    )
    if not written:  # Revoked or connected anew meanwhile. That wins, and nobody will hold these tokens.
        new.revoke_at(provider)


def _failure(provider: Provider, code: str, status: int, refusal: str = "") -> ServiceError:
    if refusal in refusals.BY_CODE:
        message = phrase(
            "%(label)s did not renew the connection, which is kept. %(cause)s",
            label=provider.label,
            cause=refusals.cause_of(refusal),
        )
    elif code in BAD_REGISTRATION:
        message = phrase(
            "%(label)s refused Deputy's registration. An admin must check %(prefix)s_CLIENT_SECRET.",
            label=provider.label,
            prefix=provider.prefix,
        )
    else:
        message = phrase(
            "%(label)s could not renew the connection just now. It is kept; try again in a minute.",
            label=provider.label,
        )
    return ServiceError(message, status=status, code="refresh_failed")

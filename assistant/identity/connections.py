"""Making, asking about and revoking a person's connections."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import F
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base import phrases
from approvals.base.errors import Conflict, Invalid, Problem, Unavailable
from assistant import small_reads
from assistant.identity import access, hooks, providers, vault
from assistant.identity.errors import ServiceError, Unreadable
from assistant.identity.models import Connection, User
from assistant.identity.providers import Account, Provider
from assistant.identity.tokens import Tokens, trimmed

Source = Connection.Source


def available(user: User) -> set[str]:
    """The providers that are configured, or that this person has connected."""
    connected = {row["provider"] for row in small_reads.read("connections", user)}
    return {provider.name for provider in providers.all() if provider.configured} | connected


def covers(user: User, provider: str, scopes: Iterable[str], account_id: str = "") -> bool:
    connection = Connection.objects.filter(user=user, user__is_active=True, provider=provider, dead=False).first()
    if connection is None or (account_id and connection.account_id not in ("", account_id)):
        return False
    service = providers.get(provider)
    usable = service.issued(connection.account_id) and vault.is_readable(connection)
    return usable and not service.missing(connection.scopes, scopes)


def connect_path(provider: str, scopes: Iterable[str], next: str = "", reason: str = "", for_run: str = "") -> str:
    fields = {"scope": " ".join(sorted(scopes)), "reason": reason, "next": next, "for": for_run}
    query = urlencode({name: value for name, value in fields.items() if value})
    return reverse("connect", args=[provider]) + (f"?{query}" if query else "")


def connect_url(provider: str, scopes: Iterable[str], next: str = "", reason: str = "", for_run: str = "") -> str:
    """The page that starts connecting, for terminals and bots. It names nobody: whoever opens it connects their own."""
    return settings.DEPUTY_BASE_URL + connect_path(provider, scopes, next, reason, for_run)


def connect(
    user: User,
    provider: Provider,
    reply: Mapping[str, Any],
    asked: list[str],
    *,
    switch: bool,
    for_run: str = "",
    grant: str = "",
) -> Connection:
    """Keep the tokens of a finished OAuth flow. A reply without `scope` means that all that was asked is granted."""
    tokens = Tokens.parse(provider, reply, grant)
    if tokens.scopes is None:
        tokens = replace(tokens, scopes=asked)
    try:
        account = _identify(provider, tokens)
        if account.scopes is None:
            account = replace(account, scopes=tokens.scopes)
        return _store(user, provider, tokens, account, Source.OAUTH, switch=switch, for_run=for_run)
    except Problem:
        tokens.revoke_at(provider)  # Nobody will hold it.
        raise


def paste(user: User, provider: Provider, token: str, *, switch: bool = False, for_run: str = "") -> Connection:
    if not provider.new_token_url(()):
        raise Invalid(_("%(service)s has no personal tokens to paste.") % {"service": provider.label})
    tokens = Tokens(trimmed(token))
    return _store(user, provider, tokens, _identify(provider, tokens), Source.PASTED, switch=switch, for_run=for_run)


def import_tokens(user: User, provider: str, issued: Any) -> Connection:
    service = providers.get(provider)
    if providers.is_stored(provider) and not service.is_open_to(user):
        raise Invalid(f"{user.username} cannot connect {provider}: it does not exist, or is not open to them.")
    if not isinstance(issued, Mapping):
        raise Invalid('Expected a JSON object with "access_token" and "scope".')
    tokens = Tokens.parse(service, issued)
    # An expired token cannot show whose it is. The first use refreshes it, and reads the account then.
    account = Account("", "")
    if not tokens.expires_within(0):
        try:
            account = _identify(service, tokens)
        except Invalid as error:
            if error.code != "token_refused" or not tokens.refresh:
                raise
    return _store(user, service, tokens, account, Source.IMPORTED, switch=True)


def revoke(connection: Connection, by: User | None = None) -> bool:
    """Delete the tokens, then revoke them at the provider. Gives whether the provider confirmed that."""
    with audit.atomic():
        removed = remove(connection, by)
    return removed is not None and revoke_at_provider(removed)


def remove(connection: Connection, by: User | None) -> Connection | None:
    """Delete the row within the caller's transaction. Gives it as it was last, since a refresh may have changed it."""
    latest = Connection.objects.select_for_update().filter(pk=connection.pk).first()
    if latest is not None:
        Connection.objects.filter(pk=latest.pk).delete()
        _record("connection.revoked", latest, by)
    return latest


def revoke_at_provider(removed: Connection) -> bool:
    # A pasted token is the person's own, and may be in use elsewhere.
    if removed.source != Source.PASTED:
        with suppress(Unreadable, Invalid):
            return Tokens.of(removed).revoke_at(providers.get(removed.provider))
    return False


def _identify(provider: Provider, tokens: Tokens) -> Account:
    try:
        return provider.read_account(provider.api_with(tokens.access))
    except ServiceError as error:
        names = {"service": provider.label, "error": phrases.translated(str(error))}
        if error.status == 401:
            message = _("%(service)s does not accept this token. It may be incomplete, expired or revoked.")
            raise Invalid(message % names, code="token_refused") from None
        if error.status == 403 and error.code != "rate_limited":
            raise Invalid(_("This token may not read its own account's name. %(error)s") % names) from None
        raise Unavailable(_("The token could not be checked. %(error)s") % names) from None


def _store(
    user: User, provider: Provider, tokens: Tokens, account: Account, source: str, *, switch: bool, for_run: str = ""
) -> Connection:
    with audit.atomic():
        access.lock_active(user)
        previous = Connection.objects.filter(user=user, provider=provider.name).first()
        if (
            previous
            and previous.account_id not in ("", account.id)
            and provider.issued(previous.account_id)
            and not switch
        ):
            message = _("That is %(new)s, but %(old)s is connected. Use %(old)s, or disconnect it first to change.")
            raise Conflict(message % {"new": account.name, "old": previous.account}, code="other_account")
        connection = Connection(user=user, provider=provider.name, account_id=account.id, account=account.name)
        connection.scopes = provider.granted(tokens.access, tokens.scopes, account)
        connection.sealed, connection.expires_at = tokens.sealed_for(connection), tokens.expires_at
        connection.source, connection.connected_at = source, timezone.now()
        if previous:
            connection.pk, connection.last_used_at = previous.pk, previous.last_used_at
        _write(connection)
        _record("connection.made", connection, None if source == Source.IMPORTED else user, source=source)
    try:
        hooks.connected(user, provider.name, for_run)  # At once: a sweep that came first would not know `for_run`.
    finally:
        # A server that Deputy does not know may end the new token together with the old (RFC 7009, section 2.1).
        if previous and previous.source == Source.OAUTH and not provider.flow and vault.is_readable(previous):
            replaced = Tokens.of(previous)
            if replaced.access != tokens.access:
                replaced.revoke_at(provider)
    return connection


def _write(connection: Connection) -> None:
    """Raising the version makes a refresh that is under way discard its result."""
    fields = ("account_id", "account", "scopes", "sealed", "expires_at", "source", "connected_at", "dead", "refusal")
    values = {name: getattr(connection, name) for name in fields}
    if not Connection.objects.filter(pk=connection.pk).update(
        **values, version=F("version") + 1, refreshing_until=None
    ):
        connection.save(force_insert=True)
    connection.refresh_from_db()


def _record(event: str, connection: Connection, by: User | None, **data: Any) -> None:
    facts = {"provider": connection.provider, "account": connection.account, "scopes": connection.scopes}
    audit.record(event, actor=by, subject=connection.user, target=connection, **facts, **data)

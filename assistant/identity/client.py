"""Signed-in clients. A tool gets one of these, and never a token."""

import threading
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import structlog
from django.utils import timezone

from assistant.identity import providers, refresh, secrets
from assistant.identity.errors import NeedsConnection, NeedsScope, Reason, ServiceError, Unreadable
from assistant.identity.models import Connection, User
from assistant.identity.providers import Provider
from assistant.identity.replies import Reply
from assistant.identity.tokens import Tokens
from assistant.identity.transport import Api, Credential, Verbatim, same_origin

__all__ = ["Api", "Credential", "Reply", "Verbatim", "git_authorization", "signed_in", "with_secret"]

log = structlog.get_logger(__name__)

EARLY_SECONDS = 60

_slots: WeakValueDictionary[tuple[str, str], threading.Semaphore] = WeakValueDictionary()
_slots_lock = threading.Lock()


def signed_in(user: User, provider: str, scopes: Iterable[str], *, account_id: str = "") -> Api:
    """A client with a valid token for these scopes; with `account_id`, for that very account."""
    service = providers.get(provider)
    connection = Connection.objects.filter(user=user, user__is_active=True, provider=provider).first()
    credential = ConnectedAccount(service, connection, scopes, account_id)
    credential.refresh_if_due()
    connection = credential.connection
    api = Api(
        service.api_url,
        service.label,
        credential,
        headers=service.headers,
        origins=service.origins,
        slots=_slots_of(service, connection.account_id or str(connection.pk)),
    )
    if not connection.account_id:
        _identify(service, connection, api)
    credential.require_account(account_id or connection.account_id, connection)
    api.account, api.account_id, api.connection_id = connection.account, connection.account_id, str(connection.pk)
    api.connected_at = connection.connected_at
    Connection.objects.filter(pk=connection.pk).update(last_used_at=timezone.now())
    return api


def git_authorization(user: User, url: str) -> str:
    """The Authorization header for git over HTTP, if `url` is at a provider that the person has connected; else ""."""
    for provider in providers.all():
        if provider.git_url and same_origin(url, provider.git_url):
            try:
                api = signed_in(user, provider.name, ())
            except NeedsConnection:
                return ""
            token = api.authorization_for(url)["Authorization"].removeprefix("Bearer ")
            return "Basic " + b64encode(f"{provider.git_username(api.account)}:{token}".encode()).decode()
    return ""


def with_secret(base_url: str, secret_name: str, header: str = "Authorization", prefix: str = "Bearer ") -> Api:
    """The same guarded client, sending one of the installation's secrets (or nothing, if there is none)."""
    credential = Credential(secrets.get(secret_name), header, prefix)
    return Api(base_url, urlsplit(base_url).hostname or "The service", credential)


class ConnectedAccount(Credential):
    """A connection's access token, which a 401 renews once."""

    def __init__(
        self, provider: Provider, connection: Connection | None, scopes: Iterable[str], account_id: str
    ) -> None:
        super().__init__()
        self._provider, self._scopes, self._account_id = provider, list(scopes), account_id
        self._renewed = False
        self._held: set[str] = set()
        self._adopt(connection)

    def refresh_if_due(self) -> None:
        renewable = self._tokens.refresh and self._provider.configured
        if not self._tokens.expires_within(EARLY_SECONDS if renewable else 0):
            return
        try:
            self._adopt(refresh.refresh(self.connection))
        except ServiceError:
            if self._tokens.expires_within(5):
                raise

    def renew(self) -> bool:
        if self._renewed:
            return False
        self._adopt(refresh.refresh(self.connection))
        self._renewed = True
        return True

    def ask_for(self, scopes: list[str]) -> None:
        # If nothing is missing, connecting again would only lead to the same refusal.
        missing = self._provider.missing(self.connection.scopes, scopes)
        if missing and self._provider.admit_scopes(missing):
            raise NeedsScope(self._provider.name, missing)

    def require_account(self, account_id: str, connection: Connection) -> None:
        """From now on, accept no other account's token, whatever is connected meanwhile."""
        self._account_id = account_id
        if connection.account_id != account_id:
            raise self._needs("account")

    def redact(self, text: str) -> str:
        for secret in self._held:
            text = text.replace(secret, "[redacted]")
        return text

    def _adopt(self, connection: Connection | None) -> None:
        if connection is None or not self._provider.issued(connection.account_id):
            raise self._needs("missing")
        if self._account_id and connection.account_id not in ("", self._account_id):
            raise self._needs("account")
        if self._held and self.connection.account_id and not connection.account_id:
            raise self._needs("account")
        if connection.dead:
            raise NeedsConnection(self._provider.name, self._scopes, "expired", connection.refusal)
        if self._provider.missing(connection.scopes, self._scopes):
            raise self._needs("scope")
        try:
            self._tokens = Tokens.of(connection)
        except Unreadable as error:
            # The row is left alone: putting a lost key back repairs it, and so does connecting again.
            log.error("connection unreadable", detail=error.detail)
            raise self._needs("expired") from None
        self.connection: Connection = connection
        self._secret = self._tokens.access
        self._held |= {self._tokens.access, self._tokens.refresh} - {""}

    def _needs(self, reason: Reason) -> NeedsConnection:
        return NeedsConnection(self._provider.name, self._scopes, reason)


def _identify(provider: Provider, connection: Connection, api: Api) -> None:
    account = provider.read_account(api)
    connection.account_id, connection.account = account.id, account.name
    unknown = Connection.objects.filter(pk=connection.pk, connected_at=connection.connected_at, account_id="")
    unknown.update(account_id=account.id, account=account.name)


def _slots_of(provider: Provider, account_id: str) -> threading.Semaphore:
    with _slots_lock:
        return _slots.setdefault((provider.name, account_id), threading.Semaphore(provider.concurrency))

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.conf import settings

from approvals.base.phrases import phrase
from assistant.identity.errors import ServiceError
from assistant.identity.transport import Api, Credential

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from assistant.identity.models import User


MOST_SCOPES = 100
SCOPE = re.compile(r"[!#-+\--\[\]-~]{1,200}")  # RFC 6749's, less the comma at which GitHub separates them.


def plain_scopes(named: Iterable[str]) -> list[str]:
    """Of the scopes that a server named, those that are fit to store and show."""
    return [scope for scope in dict.fromkeys(named) if SCOPE.fullmatch(scope)][:MOST_SCOPES]


@dataclass(frozen=True)
class Account:
    id: str
    name: str  # For people: an address or a login.
    scopes: list[str] | None = None  # If the provider's reply lists the token's scopes.


@dataclass(frozen=True)
class Begun:
    """An authorisation that waits for the person's consent at `url`."""

    url: str
    state: str
    scopes: list[str]
    pending: str = field(default="", repr=False)


class Flow(ABC):
    """OAuth with a service whose addresses and client are not in the settings, but are agreed for each connection.

    `pending` and `grant` are what the next step needs. They hold secrets, and the caller keeps them sealed.
    Each step raises ServiceError.
    """

    @abstractmethod
    def begin(self, redirect_uri: str, scopes: list[str]) -> Begun: ...

    @abstractmethod
    def finish(self, pending: str, callback_url: str) -> tuple[dict[str, Any], str]:
        """The token reply, and the grant."""

    @abstractmethod
    def refresh(self, grant: str) -> tuple[dict[str, Any], str]:
        """The same. Raises GrantEnded if only connecting again can help."""

    @abstractmethod
    def revoke(self, grant: str) -> bool: ...


class Provider(ABC):
    """How to reach one service. Addresses are properties, as settings are read when they are needed."""

    name: str
    label: str
    prefix: str  # Of its settings: PREFIX_CLIENT_ID and PREFIX_CLIENT_SECRET.
    purpose: "StrOrPromise"
    # The scopes that Deputy may ask for, in plain words.
    scopes: Mapping[str, "StrOrPromise"]
    # Asked for every time, to tell whose account it is and to stay connected.
    base_scopes: tuple[str, ...] = ()
    rare_scopes: tuple[str, ...] = ()  # Asked for only by a tool that needs them, never along with the rest.
    # Asked for when a person connects before any tool needs it.
    default_scopes: tuple[str, ...] = ()
    implies: Mapping[str, tuple[str, ...]] = {}
    headers: Mapping[str, str] = {}
    concurrency = 8  # Requests at once for one account, in one process.
    refresh_names_scopes = False
    paste_help: "StrOrPromise" = ""
    connect_help: "StrOrPromise" = ""
    flow: Flow | None = None  # Without one, the two addresses below are used with the client in the settings.

    @property
    @abstractmethod
    def api_url(self) -> str: ...

    @property
    def authorize_url(self) -> str:
        raise NotImplementedError

    @property
    def token_url(self) -> str:
        raise NotImplementedError

    @property
    def grants_url(self) -> str:
        """The provider's page where a person withdraws their consent, if Deputy knows it."""
        return ""

    @abstractmethod
    def read_account(self, api: Api) -> Account: ...

    @property
    def origins(self) -> list[str]:
        """URLs whose origins may receive a person's token. Only the environment can name them."""
        return [url for url in (self.api_url, self.git_url) if url]

    @property
    def git_url(self) -> str:
        """Where its repositories are cloned from, if it has any."""
        return ""

    def is_open_to(self, user: "User") -> bool:
        return True

    def issued(self, account_id: str) -> bool:
        """Whether a stored connection is to this service, and not to one that had its name before."""
        return True

    def admit_scopes(self, scopes: list[str]) -> bool:
        """The service has refused a request for want of these. Gives whether a person may be asked for them."""
        return set(scopes) <= set(self.scopes)

    def api_with(self, token: str = "") -> Api:
        """A client for a token that is not a stored connection's, such as one that is being checked."""
        return Api(self.api_url, self.label, Credential(token), headers=self.headers)

    def git_username(self, account: str) -> str:
        return account

    @property
    def client_id(self) -> str:
        return getattr(settings, f"{self.prefix}_CLIENT_ID")

    @property
    def client_secret(self) -> str:
        return getattr(settings, f"{self.prefix}_CLIENT_SECRET")

    @property
    def configured(self) -> bool:
        return bool(self.client_id)

    @property
    def tokens_url(self) -> str:
        """The provider's page that lists a person's own tokens."""
        return self.grants_url

    def new_token_url(self, scopes: Iterable[str]) -> str:
        """Where a person makes a token to paste; "" if the provider has no personal tokens."""
        return ""

    def authorize_params(self, account: str) -> dict[str, str]:
        """Extra parameters that steer the consent page to this account or, given "", let the person choose."""
        return {}

    def granted(self, token: str, stated: list[str] | None, account: Account) -> list[str] | None:
        """The token's scopes, from what came with it and what the provider showed. None if nobody says."""
        return stated or account.scopes

    def revoke(self, token: str) -> bool:
        """Make the provider forget a token issued to our app. False if it has no way to."""
        return False

    def normalise(self, scope: str) -> str:
        return scope

    def parse_scopes(self, text: str) -> list[str]:
        return sorted({self.normalise(scope) for scope in re.split(r"[\s,]+", text) if scope})

    def missing(self, granted: Iterable[str] | None, needed: Iterable[str]) -> list[str]:
        if granted is None:
            return []
        held = {implied for scope in granted for implied in (scope, *self.implies.get(scope, ()))}
        return sorted({self.normalise(scope) for scope in needed} - held)

    def describe_scope(self, scope: str) -> str:
        return str(self.scopes.get(self.normalise(scope), scope))

    def account_from(self, profile: object, *name_fields: str, scopes: list[str] | None = None) -> Account:
        """The account in a profile that has an `id`, named by the first of the fields that is filled."""
        if isinstance(profile, dict) and isinstance(profile.get("id"), str | int):
            for name in map(profile.get, name_fields):
                if name and isinstance(name, str) and name.isprintable():
                    return Account(str(profile["id"])[:255], name[:255], scopes)
        raise ServiceError(phrase("%(label)s did not say whose account this is.", label=self.label), code="malformed")

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.conf import settings

from approvals.base.phrases import phrase
from assistant.identity.errors import ServiceError
from assistant.identity.transport import Api, Credential

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Account:
    id: str
    name: str  # For people: an address or a login.
    scopes: list[str] | None = None  # If the provider's reply lists the token's scopes.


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
    # Asked for when a person connects before any tool needs it.
    default_scopes: tuple[str, ...] = ()
    implies: Mapping[str, tuple[str, ...]] = {}
    headers: Mapping[str, str] = {}
    concurrency = 8  # Requests at once for one account, in one process.
    refresh_names_scopes = False
    paste_help: "StrOrPromise" = ""

    @property
    @abstractmethod
    def api_url(self) -> str: ...

    @property
    @abstractmethod
    def authorize_url(self) -> str: ...

    @property
    @abstractmethod
    def token_url(self) -> str: ...

    @property
    @abstractmethod
    def grants_url(self) -> str:
        """The provider's page where a person withdraws their consent."""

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

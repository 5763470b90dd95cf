"""OAuth for connections: state, PKCE, the code exchange and refresh, by social-auth.

Its backend is not among Django's authentication backends and its app is not installed. So it can sign nobody in,
and the table in which it would keep tokens as plain text does not exist.
A provider with a `flow` of its own uses that instead.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from django.http import HttpRequest
from social_core.backends.oauth import BaseOAuth2PKCE
from social_django.strategy import DjangoStrategy

from approvals.base import outgoing
from assistant.identity import browser, vault
from assistant.identity.errors import GrantEnded
from assistant.identity.models import Secret
from assistant.identity.providers import Begun, Provider
from assistant.identity.tokens import Tokens

TIMEOUT_SECONDS = 10


def begin(request: HttpRequest, provider: Provider, scopes: list[str], account: str) -> Begun:
    """What it gives is fit for the session."""
    redirect_uri = browser.callback_url(request, provider.name)
    if provider.flow:
        begun = provider.flow.begin(redirect_uri, sorted({*provider.base_scopes, *scopes}))
        return replace(begun, pending=vault.seal(_pending_of(request, provider), begun.pending))
    backend = Backend(provider, scopes, request, redirect_uri, account)
    backend.prepare_auth(user=cast(Any, request.user))
    return Begun(backend.auth_url(), str(backend.get_association_state()), backend.scopes)


def finish(request: HttpRequest, provider: Provider, pending: str) -> tuple[Any, str]:
    """The token reply, and the grant."""
    if provider.flow:
        return provider.flow.finish(vault.unseal(_pending_of(request, provider, pending)), request.get_full_path())
    return Backend(provider, (), request, browser.callback_url(request, provider.name)).complete(user=request.user), ""


def refresh(provider: Provider, old: Tokens) -> Tokens:
    if not provider.flow:
        return Tokens.parse(provider, Backend(provider, old.scopes or ()).refresh_token(old.refresh))
    if not old.grant:  # An imported token, whose client is unknown.
        raise GrantEnded("not_refreshable")
    return Tokens.parse(provider, *provider.flow.refresh(old.grant))


def _pending_of(request: HttpRequest, provider: Provider, sealed: str = "") -> Secret:
    """Never saved. It binds the sealed value to this person and this provider."""
    return Secret(name=f"connecting:{request.user.pk}:{provider.name}", sealed=sealed)


class Backend(BaseOAuth2PKCE):
    ASSOCIATION_ONLY = True  # Binds the state to the signed-in person, and spends it at the callback.
    REDIRECT_STATE = False

    def __init__(
        self,
        provider: Provider,
        scopes: Iterable[str] = (),
        request: HttpRequest | None = None,
        redirect_uri: str | None = None,
        account: str = "",
    ) -> None:
        self.provider, self.scopes, self.account = provider, sorted({*provider.base_scopes, *scopes}), account
        self.name = f"connect_{provider.name}"
        super().__init__(DjangoStrategy(None, request), redirect_uri)

    def setting(self, name: str, default: Any = None) -> Any:
        if option := {"PROXIES": "proxies", "VERIFY_SSL": "verify"}.get(name):
            return outgoing.for_requests(self.provider.token_url)[option]
        return {
            "KEY": self.provider.client_id,
            "SECRET": self.provider.client_secret,
            "AUTHORIZATION_URL": self.provider.authorize_url,
            "ACCESS_TOKEN_URL": self.provider.token_url,
            "AUTH_EXTRA_ARGUMENTS": self.provider.authorize_params(self.account),
            "SCOPE": self.scopes,
            "REQUESTS_TIMEOUT": TIMEOUT_SECONDS,
            "USER_AGENT": "Deputy",
        }.get(name, default)

    def refresh_token_params(self, token: str, *args: Any, **kwargs: Any) -> dict[str, str]:
        params = super().refresh_token_params(token)
        return params | self.get_scope_argument() if self.provider.refresh_names_scopes else params

    def do_auth(self, access_token: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """In place of the sign-in pipeline: hand the token reply to the caller, who seals it."""
        return kwargs["response"]

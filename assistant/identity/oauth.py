"""OAuth for connections: state, PKCE, the code exchange and refresh, by social-auth.

Its backend is not among Django's authentication backends and its app is not installed. So it can sign nobody in,
and the table in which it would keep tokens as plain text does not exist.
"""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest
from social_core.backends.oauth import BaseOAuth2PKCE
from social_django.strategy import DjangoStrategy

from approvals.base import outgoing
from assistant.identity.providers import Provider

TIMEOUT_SECONDS = 10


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

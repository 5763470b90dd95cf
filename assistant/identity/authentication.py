"""Who is calling the API. Ninja runs these in a thread for async views."""

from django.http import HttpRequest
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer, SessionAuth

from approvals.base.errors import Forbidden
from approvals.base.scopes import SCOPES, Grant
from assistant.identity import entra, keys
from assistant.identity.models import User


def from_bearer(token: str) -> tuple[User, Grant] | None:
    if token.count(".") == 2:
        user = entra.bearer_of(token)
        return (user, Grant(frozenset({"chat"}), "jwt")) if user else None
    key = keys.find(token)
    return (key.user, Grant(frozenset(key.scopes), "api_key")) if key else None


class Bearer(HttpBearer):
    def __call__(self, request: HttpRequest) -> Grant | None:
        scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
        return self.authenticate(request, token.strip()) if scheme.lower() == "bearer" else None

    def authenticate(self, request: HttpRequest, token: str) -> Grant:
        # Raising keeps a bad key from falling back to the session, which may do more.
        if (found := from_bearer(token)) is None:
            raise AuthenticationError
        user, grant = found
        if grant.scopes.isdisjoint(SCOPES):  # Any of these may read its owner's approvals. The directory may not.
            raise Forbidden("This key is for /scim/v2/ alone.", code="missing_scope")

        async def auser() -> User:
            return user

        request.user, request.auser = user, auser
        return grant


class Session(SessionAuth):
    def __call__(self, request: HttpRequest) -> Grant | None:
        # Asked before the CSRF check, so that an ended session is a 401 and not a 403.
        return super().__call__(request) if request.user.is_authenticated else None

    def authenticate(self, request: HttpRequest, key: str | None) -> Grant:
        return Grant(frozenset(SCOPES), "page")


AUTHENTICATORS = [Bearer(), Session()]

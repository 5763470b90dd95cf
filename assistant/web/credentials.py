"""What a reader signed in with. A socket outlives its request, so this is checked again for as long as it stays."""

import math
import time
from collections.abc import Collection
from typing import NamedTuple, cast

import jwt
from django.contrib import auth
from django.contrib.sessions.middleware import SessionMiddleware
from django.contrib.sessions.models import Session
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja.errors import HttpError

from approvals.base.errors import Forbidden
from approvals.base.scopes import require_scope
from assistant.identity import keys
from assistant.identity.authentication import AUTHENTICATORS
from assistant.identity.models import ApiKey, User


class Credential(NamedTuple):
    user_id: int
    via: str
    key: str  # The session's key, or the API key's digest.
    expires: float = math.inf  # An Entra token's end, as a Unix time. Sessions and keys end in the database.


def authenticate(request: HttpRequest) -> User:
    """Do for a socket's handshake what the middleware and the API's authenticators do for a request."""
    SessionMiddleware(lambda request: HttpResponse()).process_request(request)
    request.user = auth.get_user(request)
    try:
        grant = next(filter(None, (authenticator(request) for authenticator in AUTHENTICATORS)))
    except (StopIteration, HttpError):
        raise Forbidden("No valid session or key.") from None
    request.auth = grant  # type: ignore[attr-defined]
    return cast(User, request.user)


def of(request: HttpRequest) -> Credential:
    via, user = require_scope(request, "chat").via, cast(User, request.user)
    if via == "page":
        return Credential(user.pk, via, request.session.session_key or "")
    token = request.headers["Authorization"].split()[-1]
    if via == "jwt":  # It was verified when the request was let in.
        return Credential(user.pk, via, "", float(jwt.decode(token, options={"verify_signature": False})["exp"]))
    return Credential(user.pk, via, keys.digest(token))


class Standing(NamedTuple):
    active: bool
    session: bool
    api_key: bool

    def admits(self, credential: Credential) -> bool:
        lasts = {"page": self.session, "api_key": self.api_key, "jwt": time.time() < credential.expires}
        return self.active and lasts[credential.via]


def still_valid(credentials: Collection[Credential]) -> set[Credential]:
    """Three queries, however many there are."""
    given = [credential.key for credential in credentials]
    sessions, api_keys = Session.objects.filter(expire_date__gt=timezone.now()), ApiKey.objects.filter(revoked_at=None)
    users = User.objects.filter(pk__in={credential.user_id for credential in credentials}, is_active=True)
    active = set(users.values_list("pk", flat=True))
    in_session = set(sessions.filter(pk__in=given).values_list("pk", flat=True))
    keyed = set(api_keys.filter(digest__in=given).values_list("digest", flat=True))
    return {
        each
        for each in credentials
        if Standing(each.user_id in active, each.key in in_session, each.key in keyed).admits(each)
    }

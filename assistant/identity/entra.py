"""Checking tokens that Entra signed: ID tokens at sign-in, and access tokens sent to our API."""

import time
from dataclasses import dataclass, replace
from typing import Any

import jwt
import structlog
from django.conf import settings

from approvals.base.errors import Unavailable
from assistant.identity.errors import ServiceError
from assistant.identity.models import User
from assistant.identity.providers.microsoft import Microsoft
from assistant.identity.transport import Api

log = structlog.get_logger(__name__)

ANY_TENANT = "{tenantid}"
KEYS_SECONDS = 3600
# Anyone can send a token that names an unknown key, and must not be able to make us hammer Entra.
REFETCH_SECONDS = 60
LEEWAY_SECONDS = 60

Claims = dict[str, Any]


@dataclass(frozen=True)
class Directory:
    """Not PyJWKClient: once its cache has run out, an outage at Entra locks everyone out and costs a request for each
    token. It also drops the issuer that a key names."""

    issuer: str  # With ANY_TENANT in it.
    pinned: str  # The id of the tenant that the settings name; "" for a shared endpoint.
    keys: dict[str, Claims]
    fetched: float


_directories: dict[str, Directory] = {}


def fetch_directory() -> Directory:
    document = Api(Microsoft().authority, "Entra").get("v2.0", ".well-known", "openid-configuration")
    try:
        keys = {key["kid"]: key for key in Api(document["jwks_uri"], "Entra").get()["keys"]}
        host, tenant, version = document["issuer"].rsplit("/", 2)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ServiceError("Entra's OpenID configuration is malformed.", code="malformed") from None
    return Directory(f"{host}/{ANY_TENANT}/{version}", "" if tenant == ANY_TENANT else tenant, keys, time.time())


def _directory(key_id: str = "") -> Directory:
    authority = Microsoft().authority
    known = _directories.get(authority)
    if known:
        lifetime = REFETCH_SECONDS if key_id and key_id not in known.keys else KEYS_SECONDS
        if time.time() < known.fetched + lifetime:
            return known
    try:
        _directories[authority] = fetch_directory()
    except ServiceError as error:
        if not known:
            raise Unavailable(f"Entra's signing keys could not be read. {error}") from None
        _directories[authority] = replace(known, fetched=time.time())
    return _directories[authority]


def verify(token: str) -> Claims:
    """The claims of a live token that Entra issued for our app, in any tenant. Raises jwt.PyJWTError."""
    key_id = str(jwt.get_unverified_header(token).get("kid"))
    directory = _directory(key_id)
    if (key := directory.keys.get(key_id)) is None:
        raise jwt.InvalidKeyError("Unknown signing key")
    claims = jwt.decode(
        token,
        jwt.PyJWK(key, "RS256"),
        algorithms=["RS256"],
        audience=[settings.DEPUTY_ENTRA_CLIENT_ID, f"api://{settings.DEPUTY_ENTRA_CLIENT_ID}"],
        leeway=LEEWAY_SECONDS,
        options={"require": ["exp", "iss", "aud", "tid", "oid"]},
    )
    # A key that names an issuer is good for that one alone.
    for issuer in (directory.issuer, key.get("issuer", directory.issuer)):
        if claims["iss"] != issuer.replace(ANY_TENANT, str(claims["tid"])):
            raise jwt.InvalidIssuerError("Invalid issuer")
    return claims


def identity(claims: Claims) -> str:
    return f"{claims['tid']}:{claims['oid']}"


def admits_tenant(claims: Claims) -> bool:
    return str(claims["tid"]).lower() in {_directory().pinned.lower(), *settings.DEPUTY_ENTRA_ALLOWED_TENANTS} - {""}


def is_guest(claims: Claims) -> bool:
    """A guest's token comes from the host tenant, and names their home as the identity provider."""
    return "idp" in claims and str(claims["tid"]) not in str(claims["idp"])


def bearer_of(token: str) -> User | None:
    """The active person for whom this access token was issued."""
    if not settings.DEPUTY_ENTRA_CLIENT_ID:
        return None
    try:
        claims = verify(token)
    except (jwt.PyJWTError, UnicodeError) as error:
        return _refused(type(error).__name__)
    # Only a token that an app got on a person's behalf has `scp`.
    if not claims.get("scp") or claims.get("idtyp") == "app":
        return _refused("an ID token or an app-only token")
    if not admits_tenant(claims):
        return _refused("tenant not admitted")
    people = User.objects.filter(socialaccount__provider="microsoft", socialaccount__uid=identity(claims))
    return people.filter(is_active=True).first() or _refused("no active person signs in with this account")


def _refused(reason: str) -> Any:
    log.info("Entra token refused", reason=reason)

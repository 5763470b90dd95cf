"""A practice Microsoft Entra: the v2.0 OpenID Connect endpoints of one app registration."""

import hashlib
import time
import uuid
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from assistant.demo.oauth import OAuthService, Token
from assistant.demo.people import TENANT, Person
from assistant.demo.service import JSON, Refusal

SCOPES = {
    "openid": "Sign you in",
    "profile": "Read your profile",
    "email": "Read your profile",
    "offline_access": "Keep this access while you are away",
    "User.Read": "Read your profile",
    "Mail.Read": "Read your mail",
    "Mail.ReadWrite": "Read and change your mail",
    "Mail.Send": "Send mail as you",
    "Files.Read": "Read your files",
    "User.ReadBasic.All": "Read all users' basic profiles",
    "Calendars.Read": "Read your calendars",
    "Calendars.ReadWrite": "Read and change your calendars",
}
SHARED_TENANTS = ("common", "organizations")
KEY_ID = "practice-1"
MOST_GROUPS_IN_A_TOKEN = 200


@cache
def signing_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def refusal(error: str, number: int, description: str, status: int = 400) -> Refusal:
    body = {"error": error, "error_description": f"AADSTS{number}: {description}", "error_codes": [number]}
    return Refusal(status, body | {"trace_id": str(uuid.uuid4()), "correlation_id": str(uuid.uuid4())})


class Entra(OAuthService):
    title = "Microsoft Entra"
    tenant = TENANT
    client_id = "5a1d7c3e-92b4-4e60-8f17-3b9d0c6e2a45"
    client_secret = "practice-entra-client-secret"
    hint_parameter = "login_hint"
    scope_descriptions = SCOPES

    def reset(self) -> None:
        super().reset()
        self.single_use_refresh = False  # Entra leaves a used refresh token valid; stricter providers do not.
        self.lifetime = 3600
        self.claim_overrides: JSON = {}  # Laid over the claims of each ID token.

    def environment(self) -> dict[str, str]:
        return {
            "DEPUTY_ENTRA_URL": self.url,
            "DEPUTY_ENTRA_TENANT": self.tenant,
            "DEPUTY_ENTRA_CLIENT_ID": self.client_id,
            "DEPUTY_ENTRA_CLIENT_SECRET": self.client_secret,
        }

    def routes(self) -> Iterable[web.RouteDef]:
        return [
            web.get("/{tenant}/v2.0/.well-known/openid-configuration", self.discovery),
            web.get("/{tenant}/discovery/v2.0/keys", self.keys),
            web.get("/{tenant}/oauth2/v2.0/authorize", self.authorization_page),
            web.post("/{tenant}/oauth2/v2.0/authorize", self.authorization_page),
            web.post("/{tenant}/oauth2/v2.0/token", self.token),
        ]

    def parse_scopes(self, text: str) -> frozenset[str]:
        spelling = {scope.lower(): scope for scope in SCOPES}
        names = (scope.rpartition("/")[2] for scope in text.split())
        return frozenset(spelling.get(name.lower(), name) for name in names)

    def issue(self, name: str, scopes: str = "Mail.Read Mail.Send", expires_in: int = 3600) -> JSON:
        """Tokens as if the person had gone through the flow, in the form that `connections import` reads."""
        person, granted = self.practice.people[name], self.parse_scopes(f"{scopes} User.Read")
        self.consent(person, granted)
        reply = self._tokens(person, granted, expires_in, offline=True)
        return {key: reply[key] for key in ("access_token", "refresh_token", "scope", "expires_in")}

    def id_token(self, name: str, /, **overrides: Any) -> str:
        person, now = self.practice.people[name], int(time.time())
        claims = {
            "ver": "2.0",
            "iss": f"{self.url}/{person.tid}/v2.0",
            "aud": self.client_id,
            "iat": now,
            "nbf": now,
            "exp": now + 3600,
            "sub": hashlib.sha256(f"{self.client_id}{person.oid}".encode()).hexdigest()[:43],
            "tid": person.tid,
            "oid": person.oid,
            "name": person.full_name,
            "email": person.address,
            "preferred_username": person.address,
        }
        if len(person.groups) > MOST_GROUPS_IN_A_TOKEN:
            source = {"endpoint": f"{self.url}/{person.tid}/users/{person.oid}/getMemberObjects"}
            claims |= {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": source}}
        elif person.groups:
            claims["groups"] = person.groups
        return jwt.encode(claims | overrides | self.claim_overrides, signing_key(), "RS256", {"kid": KEY_ID})

    async def discovery(self, request: web.Request) -> web.Response:
        tenant = request.match_info["tenant"]
        issuer = "{tenantid}" if tenant in SHARED_TENANTS else self._tenant_id(request)
        return web.json_response(
            {
                "issuer": f"{self.url}/{issuer}/v2.0",
                "authorization_endpoint": f"{self.url}/{tenant}/oauth2/v2.0/authorize",
                "token_endpoint": f"{self.url}/{tenant}/oauth2/v2.0/token",
                "jwks_uri": f"{self.url}/{tenant}/discovery/v2.0/keys",
                "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
                "response_types_supported": ["code"],
                "response_modes_supported": ["query"],
                "subject_types_supported": ["pairwise"],
                "id_token_signing_alg_values_supported": ["RS256"],
                "scopes_supported": ["openid", "profile", "email", "offline_access"],
            }
        )

    async def keys(self, request: web.Request) -> web.Response:
        key = RSAAlgorithm.to_jwk(signing_key().public_key(), as_dict=True)
        described = {"kid": KEY_ID, "use": "sig", "issuer": f"{self.url}/{{tenantid}}/v2.0"}
        return web.json_response({"keys": [{"kty": "RSA", "n": key["n"], "e": key["e"]} | described]})

    async def token(self, request: web.Request) -> web.Response:
        form = {name: str(value) for name, value in (await request.post()).items()}
        if form.get("grant_type") == "password":
            return web.json_response(self._for_front_end(form))
        if not self.is_client(request, form):
            raise refusal("invalid_client", 7000215, "The client secret is not valid.", 401)
        if form.get("grant_type") == "authorization_code":
            return web.json_response(self._redeem(form))
        if form.get("grant_type") == "refresh_token":
            return web.json_response(self._refresh(form))
        raise refusal("unsupported_grant_type", 70003, "This grant type is not supported.")

    def _tenant_id(self, request: web.Request) -> str:
        if request.match_info["tenant"] not in (self.tenant, "contoso.example"):
            raise refusal("invalid_tenant", 90002, "There is no such tenant.")
        return self.tenant

    def _for_front_end(self, form: Mapping[str, str]) -> JSON:
        """A token for Deputy's own API, as a portal or desktop agent holds one. Practice accounts need no password."""
        if not (person := self.practice.people.find(form.get("username", ""))):
            raise refusal("invalid_grant", 50034, "The user account does not exist.")
        token = self.id_token(person.name, scp="chat")
        self.issued.append(token)
        return {"token_type": "Bearer", "expires_in": 3600, "access_token": token}

    def _redeem(self, form: Mapping[str, str]) -> JSON:
        # A stranger gets tokens even from the tenant's own endpoint, which leaves Deputy's check of `tid` to refuse.
        if not (code := self.codes.pop(form.get("code", ""), None)):
            raise refusal("invalid_grant", 54005, "The authorization code is unknown or was already redeemed.")
        if form.get("redirect_uri") != code.query["redirect_uri"]:
            raise refusal("invalid_grant", 50011, "The redirect URI differs from the one in the authorization request.")
        if not code.verified_by(form.get("code_verifier", "")):
            raise refusal("invalid_grant", 501481, "The code_verifier does not match the code_challenge.")
        consented = self.consent(code.person, code.scopes)
        reply = self._tokens(code.person, consented, self.lifetime, offline="offline_access" in code.scopes)
        if "openid" in code.scopes:
            nonce = {"nonce": code.query["nonce"]} if "nonce" in code.query else {}
            reply["id_token"] = self.id_token(code.person.name, **nonce)
        return reply

    def _refresh(self, form: Mapping[str, str]) -> JSON:
        if not (grant := self.refresh_tokens.get(form.get("refresh_token", ""))):
            raise refusal("invalid_grant", 50173, "The grant has expired or was revoked.")
        consented = self.consented[grant.person.name]
        if self.parse_scopes(form.get("scope", "")) - consented - {"openid", "profile", "email", "offline_access"}:
            raise refusal("invalid_grant", 65001, "The user has not consented to these scopes.")
        if self.single_use_refresh:
            del self.refresh_tokens[form["refresh_token"]]
        return self._tokens(grant.person, consented, self.lifetime, offline=True)

    def _tokens(self, person: Person, scopes: frozenset[str], lifetime: int, *, offline: bool) -> JSON:
        if person.disabled:
            raise refusal("invalid_grant", 50057, "The user account is disabled.")
        access = self.mint(self.access_tokens, "entra-access-", Token(person, scopes, time.time() + lifetime))
        reply = {
            "token_type": "Bearer",
            "scope": " ".join(sorted(scopes - {"offline_access"})),
            "expires_in": lifetime,
            "ext_expires_in": lifetime,
            "access_token": access,
        }
        if offline:
            reply["refresh_token"] = self.mint(self.refresh_tokens, "entra-refresh-", Token(person, scopes))
        return reply

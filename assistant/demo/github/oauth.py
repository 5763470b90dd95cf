"""GitHub's OAuth app endpoints."""

import time
from collections.abc import Mapping
from urllib.parse import urlencode

from aiohttp import web

from assistant.demo.oauth import OAuthService, Token
from assistant.demo.people import Person
from assistant.demo.service import JSON, Refusal

IMPLIED = {"repo": {"public_repo"}, "user": {"read:user", "user:email"}, "admin:org": {"read:org"}}
FINE_GRAINED = "github_pat_"


def expanded(scopes: frozenset[str]) -> frozenset[str]:
    return scopes.union(*(IMPLIED.get(scope, ()) for scope in scopes))


def normalised(scopes: frozenset[str]) -> list[str]:
    return sorted(scopes.difference(*(IMPLIED.get(scope, ()) for scope in scopes)))


class GitHubOAuth(OAuthService):
    title = "GitHub"
    client_id = "Ov23practice0client1"
    client_secret = "practice-github-client-secret"
    hint_parameter = "login"
    scope_descriptions = {
        "repo": "Read and change your repositories, private ones too",
        "public_repo": "Star and change public repositories",
        "workflow": "Change GitHub Actions workflows",
        "read:user": "Read your profile",
        "user:email": "Read your mail addresses",
        "read:org": "See which organisations you belong to",
    }

    def reset(self) -> None:
        super().reset()
        self.lifetime: int | None = None  # With one, tokens expire and come with a refresh token that works once.
        self._access_of: dict[str, str] = {}

    def issue(
        self, name: str, scopes: str = "public_repo", expires_in: int | None = None, *, fine_grained: bool = False
    ) -> JSON:
        """A token in the form that `connections import` reads. A fine-grained one has powers but lists no scopes."""
        person, granted = self.practice.people[name], self.parse_scopes(scopes)
        if fine_grained:
            return {"access_token": self.mint(self.access_tokens, FINE_GRAINED, Token(person, granted)), "scope": ""}
        reply = self._tokens(person, granted, expires_in)
        return {key: reply[key] for key in ("access_token", "scope", "refresh_token", "expires_in") if key in reply}

    async def access_token(self, request: web.Request) -> web.Response:
        given = await request.json() if request.content_type == "application/json" else await request.post()
        form = {**request.query, **{name: str(value) for name, value in given.items()}}
        if not self.is_client(request, form):
            reply = _error("incorrect_client_credentials", "The client id or secret is wrong.")
        else:
            reply = self._refresh(form) if form.get("grant_type") == "refresh_token" else self._redeem(form)
        # Errors, too, come with status 200.
        if "application/json" in request.headers.get("Accept", ""):
            return web.json_response(reply)
        return web.Response(text=urlencode(reply), content_type="application/x-www-form-urlencoded")

    async def delete_token(self, request: web.Request) -> web.Response:
        value = (await request.json()).get("access_token")
        ours = request.match_info["client_id"] == self.client_id and self.is_client(request, {})
        if not ours or value not in self.access_tokens or value.startswith(FINE_GRAINED):
            raise Refusal(404, {"message": "Not Found"})
        token = self.access_tokens.pop(value)
        if request.match_info["what"] == "grant":
            self.revoke(token.person.name)
        return web.Response(status=204)

    def _redeem(self, form: Mapping[str, str]) -> JSON:
        code = self.codes.pop(form.get("code", ""), None)
        if not code or not code.verified_by(form.get("code_verifier", "")):
            return _error("bad_verification_code", "The code is wrong or has expired.")
        if form.get("redirect_uri", code.query["redirect_uri"]) != code.query["redirect_uri"]:
            return _error("redirect_uri_mismatch", "The redirect_uri does not match the callback URL.")
        return self._tokens(code.person, code.scopes, self.lifetime)

    def _refresh(self, form: Mapping[str, str]) -> JSON:
        if not (grant := self.refresh_tokens.pop(form.get("refresh_token", ""), None)):
            return _error("bad_refresh_token", "The refresh token is wrong or has expired.")
        self.access_tokens.pop(self._access_of[form["refresh_token"]], None)
        return self._tokens(grant.person, grant.scopes, self.lifetime or 8 * 3600)

    def _tokens(self, person: Person, scopes: frozenset[str], lifetime: int | None) -> JSON:
        token = Token(person, scopes) if lifetime is None else Token(person, scopes, time.time() + lifetime)
        access = self.mint(self.access_tokens, "gho_", token)
        reply: JSON = {"access_token": access, "token_type": "bearer", "scope": ",".join(normalised(scopes))}
        if lifetime is not None:
            refresh = self.mint(self.refresh_tokens, "ghr_", Token(person, scopes))
            self._access_of[refresh] = access
            reply |= {"expires_in": lifetime, "refresh_token": refresh, "refresh_token_expires_in": 15897600}
        return reply


def _error(name: str, description: str) -> JSON:
    return {"error": name, "error_description": description}

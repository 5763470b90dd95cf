"""A ticket tracker behind an MCP server that takes only its own OAuth, as most hosted ones do."""

import secrets
import time
from collections.abc import Iterable, Mapping

from aiohttp import web

from assistant.demo.mcp.service import McpService, tool
from assistant.demo.oauth import OAuthService, Token
from assistant.demo.service import JSON, Refusal, bearer

TEXT = {"type": "string"}
READ, WRITE = "tickets:read", "tickets:write"


class Tracker(OAuthService, McpService):
    title = "a ticket tracker"
    hint_parameter = "login_hint"
    scope_descriptions = {READ: "Read your tickets", WRITE: "Create tickets in your name"}

    def reset(self) -> None:
        super().reset()
        self.clients: dict[str, JSON] = {}
        self.lifetime = 3600
        self.created: list[JSON] = []
        self.tools = [
            tool("list_tickets", "List the user's open tickets in the tracker.", {}),
            tool("create_ticket", "Create a ticket in the tracker.", {"title": TEXT}),
        ]
        # What it says of itself. A test may change either.
        self.resource_metadata: JSON = {}
        self.issuer_metadata: JSON = {}

    def environment(self) -> dict[str, str]:
        return {}

    def routes(self) -> Iterable[web.RouteDef]:
        return [
            *super().routes(),
            web.get("/.well-known/oauth-protected-resource/mcp", self.describe_resource),
            web.get("/.well-known/oauth-authorization-server", self.describe_issuer),
            web.post("/register", self.register),
            web.route("*", "/authorize", self.authorization_page),
            web.post("/token", self.token),
            web.post("/revoke", self.forget),
        ]

    async def describe_resource(self, request: web.Request) -> web.Response:
        about = {"resource": self.url + self.path, "authorization_servers": [self.url], "scopes_supported": [READ]}
        return web.json_response(about | self.resource_metadata)

    async def describe_issuer(self, request: web.Request) -> web.Response:
        paths = {"authorization": "authorize", "token": "token", "registration": "register", "revocation": "revoke"}
        about: JSON = {f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()}
        about |= {"issuer": self.url, "code_challenge_methods_supported": ["S256"]}
        about |= {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
        return web.json_response(about | self.issuer_metadata)

    async def register(self, request: web.Request) -> web.Response:
        client = await request.json() | {"client_id": secrets.token_hex(8), "client_secret": secrets.token_hex(18)}
        self.clients[client["client_id"]] = client
        self.issued.append(client["client_secret"])
        return web.json_response(client, status=201)

    def _check(self, query: Mapping[str, str]) -> None:
        if query.get("redirect_uri") not in self.clients.get(query.get("client_id", ""), {}).get("redirect_uris", ()):
            raise Refusal(400, "No application has this client_id and redirect_uri.")
        if query.get("code_challenge_method") != "S256" or query.get("resource") != self.url + self.path:
            raise Refusal(400, "PKCE and the resource are required.")

    async def token(self, request: web.Request) -> web.Response:
        form = await self._form_of_client(request)
        if form.get("resource") != self.url + self.path:
            raise Refusal(400, {"error": "invalid_target"})
        if form.get("grant_type") == "refresh_token":
            grant = self.refresh_tokens.pop(form.get("refresh_token", ""), None)  # Each works once.
        elif (code := self.codes.pop(form.get("code", ""), None)) and code.verified_by(form.get("code_verifier", "")):
            grant = Token(code.person, code.scopes)
        else:
            grant = None
        if grant is None:
            raise Refusal(400, {"error": "invalid_grant"})
        return web.json_response(self.issue(grant.person.name, " ".join(sorted(grant.scopes))))

    def issue(self, name: str, scopes: str = READ) -> JSON:
        person, granted = self.practice.people[name], self.parse_scopes(scopes)
        return {
            "access_token": self.mint(self.access_tokens, "trk_", Token(person, granted, time.time() + self.lifetime)),
            "refresh_token": self.mint(self.refresh_tokens, "trr_", Token(person, granted)),
            "token_type": "Bearer",
            "expires_in": self.lifetime,
            "scope": scopes,
        }

    async def forget(self, request: web.Request) -> web.Response:
        if token := self.refresh_tokens.get((await self._form_of_client(request)).get("token", "")):
            self.revoke(token.person.name)
        return web.Response()

    async def _form_of_client(self, request: web.Request) -> dict[str, str]:
        form = {name: str(value) for name, value in (await request.post()).items()}
        client = self.clients.get(form.get("client_id", ""))
        if client is None or client.get("client_secret") != form.get("client_secret"):
            raise Refusal(401, {"error": "invalid_client"})
        return form

    def caller(self, request: web.Request) -> Token:
        token = self.access_tokens.get(bearer(request))
        if token is None or token.expired:
            challenge = f'Bearer resource_metadata="{self.url}/.well-known/oauth-protected-resource/mcp"'
            raise Refusal(401, {"error": "invalid_token"}, {"WWW-Authenticate": challenge})
        return token

    def list_tickets(self, token: Token) -> list[JSON]:
        name = token.person.name
        first = {"id": "OPS-1", "title": f"Renew the laptop of {token.person.full_name}", "owner": name}
        return [first, *(ticket for ticket in self.created if ticket["owner"] == name)]

    def create_ticket(self, token: Token, title: str) -> str:
        if WRITE not in token.scopes:
            raise Refusal(403, None, {"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{WRITE}"'})
        self.created.append({"id": f"OPS-{len(self.created) + 2}", "title": title, "owner": token.person.name})
        return f"{self.created[-1]['id']}: {title}"

"""Deputy against the SDK's own server with authorisation switched on: its discovery, registration, PKCE and checks."""

import secrets
import time

import httpx2
import pytest
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken

from assistant.demo.model import Calls, Say
from assistant.integrations.mcp import actions
from assistant.integrations.mcp.models import Server
from tests.contracts.test_mcp_servers import serving
from tests.support.services import free_port


class Store:
    """What the SDK leaves to its host: keeping clients, codes and tokens. `person` is who consents next."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh, self.refreshed, self.person = {}, {}, {}, {}, 0, ""

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex()
        asked = params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, subject=self.person, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self.issue(code)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        self.refreshed += 1
        return self.issue(self.refresh.pop(token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        del self.refresh[token.token]

    def issue(self, grant):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        facts = grant.model_dump(include={"client_id", "scopes", "resource", "subject"})
        self.access[access], self.refresh[refresh] = (
            AccessToken(token=access, **facts),
            RefreshToken(token=refresh, **facts),
        )
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@pytest.fixture
def notes():
    port, store = free_port(), Store()
    auth = AuthSettings(
        issuer_url=f"http://127.0.0.1:{port}",
        resource_server_url=f"http://127.0.0.1:{port}/mcp",
        validate_token_resource=True,
        required_scopes=["notes"],
        client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["notes"]),
        revocation_options=RevocationOptions(enabled=True),
    )
    server = MCPServer("notes", auth_server_provider=store, auth=auth)
    server.store = store

    @server.tool()
    def whoami() -> str:
        """Whose token this is."""
        return get_access_token().subject

    with serving(server, port):
        yield server


def sign_in(notes, browser, name):
    notes.store.person = name
    consent = httpx2.get(browser.post("/connections/mcp-notes/").url, trust_env=False)
    browser.come_back(consent.headers["Location"])


def test_alice_connects_calls_refreshes_and_disconnects_at_the_sdks_server(notes, visit, root, alice, chat_as):
    server, chat, hers = Server.objects.create(name="notes", url=notes.url), chat_as(alice), visit(alice)
    assert actions.refresh(server, by=root) == actions.NO_READER
    sign_in(notes, visit(root), "root")
    chat.say("who am I?", Calls(("mcp_notes_whoami", {})))
    assert chat.calls[0].need["provider"] == "mcp-notes"

    sign_in(notes, hers, "alice")
    chat.work()
    notes.store.access.clear()
    chat.decide(chat.card, Say("Done."))
    assert (chat.results, notes.store.refreshed) == (["Approved and done. <data>alice</data>"], 1)

    hers.post("/connections/mcp-notes/disconnect/")
    assert [token.subject for token in notes.store.refresh.values()] == ["root"]

"""OAuth with a registered server, by the SDK's steps. The SDK takes a second to import, so each step loads it."""

from typing import TYPE_CHECKING, Any

from assistant.identity.providers import Begun, Flow
from assistant.integrations.mcp.models import Server

if TYPE_CHECKING:
    from assistant.integrations.mcp.steps import Steps


class ServerFlow(Flow):
    def __init__(self, server: Server) -> None:
        self._server = server

    def discover(self) -> tuple[str, list[str]]:
        """The issuer, and the scopes that the server suggests."""
        return self._steps().discover()

    def begin(self, redirect_uri: str, scopes: list[str]) -> Begun:
        return self._steps(redirect_uri).begin(scopes)

    def finish(self, pending: str, callback_url: str) -> tuple[dict[str, Any], str]:
        return self._steps().finish(pending, callback_url)

    def refresh(self, grant: str) -> tuple[dict[str, Any], str]:
        return self._steps().refresh(grant)

    def revoke(self, grant: str) -> bool:
        return bool(self._server.issuer) and self._steps().revoke(grant)

    def _steps(self, redirect_uri: str | None = None) -> "Steps":
        from assistant.integrations.mcp.steps import Steps

        return Steps(self._server, redirect_uri)

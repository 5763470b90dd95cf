"""Reaching a registered server with the right credential."""

from contextlib import AbstractContextManager
from functools import partial

from approvals.base.phrases import phrase
from assistant.identity import client, providers
from assistant.identity.client import Api
from assistant.identity.models import User
from assistant.integrations.mcp.models import Server
from assistant.tools import ToolError, mcp


def scopes(server: Server) -> set[str]:
    """A server with its own OAuth says for itself what a token lacks."""
    return set(server.scopes.replace(",", " ").split()) if server.provider and not server.has_oauth else set()


def own_client(server: Server, user: User) -> Api | None:
    """The person's own connection, if the server takes one."""
    return client.signed_in(user, server.connects_to, scopes(server)) if server.provider else None


def connection_used(server: Server, own: Api | None) -> dict[str, str]:
    return {"provider": server.connects_to, "connection": own.connection_id, "account": own.account} if own else {}


def connect(server: Server, own: Api | None) -> AbstractContextManager[mcp.Session]:
    if own and server.has_oauth:
        # One origin can hold many owners' servers, so the whole address must be the one that the token is for.
        if own.base_url != server.url:
            raise ToolError(phrase("%(label)s was changed just now. Try again.", label=server.label))
        return mcp.connect(own, server.url, server.label, renew=own.renew)
    if own:
        # Only the provider can say that a token is dead; asking it also renews one that merely expired.
        return mcp.connect(
            own, server.url, server.label, renew=partial(providers.get(server.provider).read_account, own)
        )
    return mcp.connect(server.signed_in(), server.url, server.label)

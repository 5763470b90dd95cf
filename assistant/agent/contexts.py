"""Signing a tool in to its provider."""

from typing import Any

from assistant.agent.provenance import Evidence
from assistant.chat.models import ToolCall
from assistant.identity import client, providers
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.identity.models import User
from assistant.tools import Context, Tool


def for_call(tool: Tool[Any], user: User, call: ToolCall, *, account_id: str = "", **fields: Any) -> Context:
    api = client.signed_in(user, tool.provider, tool.scopes, account_id=account_id) if tool.provider else None
    fields["version_read"] = Evidence(call.run.conversation_id).version_read
    return Context(user=user, client=api, call_id=str(call.pk), conversation_id=call.run.conversation_id, **fields)


def prove_token(tool: Tool[Any], context: Context) -> None:
    """Find a revoked grant by reading, while the action can still wait for the user to connect again."""
    if context.client is not None:
        try:
            providers.get(tool.provider).read_account(context.api)
        except ServiceError as error:
            if error.code == "rate_limited":  # Any other failure says nothing about the action, which has its try.
                raise


def describe_need(need: NeedsConnection) -> dict[str, Any]:
    described = {"provider": need.provider, "scopes": sorted(need.scopes), "reason": need.reason}
    return described | ({"refusal": need.refusal} if need.refusal else {})


def for_audit(tool: Tool[Any], context: Context) -> dict[str, Any]:
    if context.client is None:
        return {}
    return {"provider": tool.provider, "connection": str(context.api.connection_id), "account": context.api.account}

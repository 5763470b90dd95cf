"""Deputy as the MCP server of a coding task. No message is passed through: each call is checked, then made afresh."""

from typing import Any

from django.db.models import Model

from approvals import rules
from approvals.audit import actions as audit
from assistant.identity.models import User
from assistant.integrations.mcp import access, actions, calling, definitions, sessions
from assistant.integrations.mcp.models import ServerTool
from assistant.tools import mcp

JSON = dict[str, Any]

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
INVALID_REQUEST, METHOD_NOT_FOUND = -32600, -32601


def server_names(user: User) -> set[str]:
    return {tool.server.name for tool in access.tools_of(user) if tool.read_only}


def answer(user: User, server: str, message: Any, task: Model) -> JSON | None:
    """The reply to one JSON-RPC message; None for a notification."""
    if not isinstance(message, dict) or not isinstance(params := message.get("params", {}), dict):
        return {
            "jsonrpc": "2.0",
            "id": None,
            "error": {"code": INVALID_REQUEST, "message": "Send one JSON-RPC object."},
        }
    if "id" not in message:
        return None
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    match message.get("method"):
        case "initialize":
            return reply | {"result": _welcome(server, params.get("protocolVersion"))}
        case "ping":
            return reply | {"result": {}}
        case "tools/list":
            return reply | {
                "result": {"tools": [tool.definition for tool in _tools(user, server) if not _bar(user, tool)]}
            }
        case "tools/call":
            said = _call(user, server, params, task)
            return reply | {"result": {"content": [{"type": "text", "text": said.text}], "isError": said.is_error}}
    return reply | {"error": {"code": METHOD_NOT_FOUND, "message": "Coding tasks can only list and call tools."}}


def _welcome(server: str, version: object) -> JSON:
    return {
        "protocolVersion": version if version in VERSIONS else VERSIONS[0],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": server, "version": "1"},
    }


def _tools(user: User, server: str) -> list[ServerTool]:
    return [tool for tool in access.tools_of(user) if tool.server.name == server]


def _bar(user: User, tool: ServerTool) -> str:
    if not tool.read_only:
        return "Coding tasks may call only tools marked read-only."
    return rules.refusal(tool.action, user=user)


def _call(user: User, server: str, params: JSON, task: Model) -> mcp.Answer:
    tool = next((each for each in _tools(user, server) if each.name == params.get("name")), None)
    arguments = params.get("arguments") or {}

    def fail(outcome: str, why: str) -> mcp.Answer:
        action = tool.action if tool else ""  # An invented name is the task's text.
        audit.record("tool.failed", actor=user, target=task, action=action, outcome=outcome, server=server)
        return mcp.Answer(why, True)

    if tool is None:
        return fail("refused", "There is no such tool.")
    if bar := _bar(user, tool):
        return fail("refused", bar)
    if objection := definitions.objection(tool.definition, arguments):
        return fail("failed", f"The arguments are not valid: {objection}")
    try:
        own = sessions.own_client(tool.server, user)
        used: JSON = sessions.connection_used(tool.server, own)
        audit.record("tool.called", actor=user, target=task, action=tool.action, **used)
        return calling.read(tool, own, arguments)
    except actions.UNREACHED as error:
        return fail("failed", str(error))

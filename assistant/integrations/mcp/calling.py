"""Calling a registered tool, always after comparing its definition with the server's."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, tzinfo
from typing import Any

from django.utils.translation import gettext_noop as _

from approvals.base.phrases import phrase
from approvals.preview import Fact, Preview
from assistant.identity.client import Api
from assistant.integrations.mcp import actions, definitions, sessions
from assistant.integrations.mcp.definitions import Definition
from assistant.integrations.mcp.models import ServerTool
from assistant.tools import ToolError, mcp

# Wider than any mail system's idea of an address: one too many on the card does less harm than one too few.
ADDRESS = re.compile(r"""(?:"[^"\n]{1,64}"|[^\s@<>()\[\],;:"\\/]{1,64})@(?:[\w-]+(?:[.。．][\w-]+)+|\[[\w.:]+\])""")


def read(tool: ServerTool, own: Api | None, arguments: dict[str, Any]) -> mcp.Answer:
    with sessions.connect(tool.server, own) as session:
        if definitions.digest(_current(tool, session)) != tool.digest:
            raise ToolError(
                phrase("The server has changed this tool, so it is no longer read-only. Calls now need approval.")
            )
        return session.call(tool.name, arguments, write=False)


def preview(tool: ServerTool, own: Api | None, arguments: dict[str, Any], zone: tzinfo = UTC) -> Preview:
    with sessions.connect(tool.server, own) as session:
        definition = _current(tool, session)
    if objection := definitions.fault(definition) or definitions.objection(definition, arguments):
        raise ToolError(
            phrase(
                "The server has changed this tool, and the call no longer fits it: %(objection)s", objection=objection
            )
        )
    lines = [line for name, value in sorted(arguments.items()) for line in _spell(_key(name), value)]
    body = "\n".join(lines)
    recipients = dict.fromkeys(address.lower() for address in ADDRESS.findall(body))
    # Such a server does not say whose a token is. After a new sign-in it may be another account, so Deputy asks again.
    signed_in = [own.connected_at] if own and own.connected_at and tool.server.has_oauth else []
    return Preview(
        title=_("Run a tool on an MCP server"),
        facts=(
            Fact(label=_("Server"), value=f"{tool.server.name} ({tool.server.host})"),
            Fact(label=_("Tool"), value=tool.name),
            *(Fact(label=_("Your sign-in"), value=f"{at.astimezone(zone):%Y-%m-%d %H:%M:%S}") for at in signed_in),
            *(Fact(label=_("Address"), value=address, kind="recipient") for address in recipients),
        ),
        body=body,
        bound=_binding(tool, definition) | ({"signed_in": signed_in[0].isoformat()} if signed_in else {}),
    )


def perform(tool: ServerTool, own: Api | None, arguments: dict[str, Any], approved: Preview) -> mcp.Answer:
    with sessions.connect(tool.server, own) as session:
        if not _binding(tool, _current(tool, session)).items() <= approved.bound.items():
            raise ToolError(phrase("The server changed this tool after the call was approved."))
        return session.call(tool.name, arguments, write=True)


def _current(tool: ServerTool, session: mcp.Session) -> Definition:
    listed = next((each for each in session.tools() if each["name"] == tool.name), None)
    if listed is None:  # Perhaps only for this person, so the stored tool stays until the next refresh.
        raise ToolError(phrase("%(label)s no longer offers %(name)s.", label=tool.server.label, name=tool.name))
    definition = definitions.essence(listed)
    if definitions.digest(definition) != tool.digest:
        actions.redefine(tool, definition)
    return definition


def _binding(tool: ServerTool, definition: Definition) -> dict[str, str]:
    server = tool.server
    # As a digest, because approvers can read this, and some servers' URLs hold a key.
    where = definitions.digest([server.pk, server.url, server.provider])
    return {"server": where, "definition": definitions.digest(definition)}


def _spell(path: str, value: Any) -> Iterator[str]:
    """A line for each value. Text of several lines is set off, so that it cannot pass for further arguments."""
    if isinstance(value, dict) and value:
        for name, child in sorted(value.items()):
            yield from _spell(f"{path}.{_key(name)}", child)
    elif isinstance(value, list) and value:
        for position, child in enumerate(value):
            yield from _spell(f"{path}[{position}]", child)
    elif isinstance(value, str) and json.dumps(value, ensure_ascii=False) != f'"{value}"':
        yield f"{path}:"
        yield from (f"  | {line}" for line in value.split("\n"))
    else:
        yield f"{path}: {json.dumps(value, ensure_ascii=False)}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name) else json.dumps(name, ensure_ascii=False)

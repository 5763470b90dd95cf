from collections.abc import Iterator

from approvals.base.checkup import Finding
from assistant.integrations.mcp import actions, definitions
from assistant.integrations.mcp.models import Server

PAGE = "Admin > MCP servers"


def check() -> Iterator[Finding]:
    servers = Server.objects.filter(enabled=True)
    if not servers:
        yield Finding("MCP servers", "off", "None is registered.", f"Add one under {PAGE}.")
    yield from map(_check, servers)


def _check(server: Server) -> Finding:
    part = f"MCP server {server.name}"
    try:
        listed = actions.list_tools(server)
    except actions.UNREACHED as error:
        return Finding(part, "failed", str(error), f"Check its URL and credential under {PAGE}, and save it.")
    tools = list(server.tools.all())
    if {definitions.digest(each) for each in listed if not definitions.fault(each)} != {tool.digest for tool in tools}:
        return Finding(part, "warning", "Its tools have changed.", f'Choose "Read the tools again" under {PAGE}.')
    sign_in = f" People sign in at {server.issuer}." if server.has_oauth else ""
    return Finding(
        part, "ok", f"{len(tools)} tools, {sum(tool.read_only for tool in tools)} marked read-only.{sign_in}"
    )

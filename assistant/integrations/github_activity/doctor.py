from collections.abc import Iterator

from django.conf import settings

from approvals.base.checkup import Finding
from assistant.identity import providers
from assistant.identity.client import Api
from assistant.identity.errors import ServiceError
from assistant.identity.models import Connection
from assistant.integrations.github_activity import server
from assistant.tools import mcp

PART = "GitHub activity"


def check() -> Iterator[Finding]:
    in_use = providers.get("github").configured or Connection.objects.filter(provider="github").exists()
    if not in_use or not server.configured():
        yield Finding(PART, "off", "Not set up.", "It needs GitHub, and DEPUTY_GITHUB_MCP_URL (docs/reference/mcp.md).")
        return
    try:
        # With nobody's token: a server that asks for one is there.
        with mcp.connect(Api(settings.DEPUTY_GITHUB_MCP_URL, server.LABEL), server.url(), server.LABEL):
            pass
    except ServiceError as error:
        if error.status != 401:
            yield Finding(PART, "failed", str(error), "Check DEPUTY_GITHUB_MCP_URL, and that this host may reach it.")
            return
    yield Finding(PART, "ok", f"{server.url()} answers.")

from assistant import small_reads
from assistant.identity.models import User
from assistant.integrations.mcp.models import ServerTool


def tools_of(user: User) -> list[ServerTool]:
    """Those of the enabled servers that are for everyone, or for a group of this person's."""
    servers = [row["id"] for row in small_reads.read("mcp_servers", user)] if user.is_active else []
    return list(ServerTool.objects.filter(server__in=servers, offered=True).select_related("server")) if servers else []

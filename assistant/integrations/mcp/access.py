from django.db.models import Q

from assistant import small_reads
from assistant.identity.models import User
from assistant.integrations.mcp.models import ServerTool


def tools_of(user: User) -> list[ServerTool]:
    if not user.is_active or small_reads.known_empty("mcp_servers", user):
        return []
    allowed = Q(server__group=None) | Q(server__group__in=User.objects.filter(pk=user.pk).values("groups"))
    return list(ServerTool.objects.filter(allowed, server__enabled=True, offered=True).select_related("server"))

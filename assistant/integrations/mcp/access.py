from django.db.models import Q

from assistant.identity.models import User
from assistant.integrations.mcp.models import ServerTool


def tools_of(user: User) -> list[ServerTool]:
    if not user.is_active:
        return []
    allowed = Q(server__group=None) | Q(server__group__in=User.objects.filter(pk=user.pk).values("groups"))
    return list(ServerTool.objects.filter(allowed, server__enabled=True, offered=True).select_related("server"))

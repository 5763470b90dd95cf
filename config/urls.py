from django.contrib import admin
from django.urls import include, path

from config.api import api

urlpatterns = [
    path("admin/", admin.site.urls),
    path("", include("assistant.identity.urls")),
    path("", include("assistant.web.urls")),
    path("", include("assistant.feishu.urls")),
    path("", include("assistant.integrations.mcp.urls")),
    path("", include("assistant.scim.urls")),
    path("", include("assistant.playground.urls")),
    path("", include("assistant.monitoring.urls")),
    path("", include("assistant.abilities.memory.urls")),
    path("", include("assistant.prompts.urls")),
    path("", include("sandbox.urls")),
    path("", include("approvals.urls")),
    path("", api.urls),
]

handler500 = "assistant.web.middleware.server_error"

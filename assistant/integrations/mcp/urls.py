from django.urls import path

from assistant.integrations.mcp import client_document

urlpatterns = [path("oauth/mcp-<slug:name>/client.json", client_document.show, name="mcp_client_document")]

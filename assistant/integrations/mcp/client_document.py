"""Deputy's description of itself, for an issuer that takes a client's URL as its id and registers nobody."""

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_safe

from assistant.integrations.mcp.models import OAUTH, Server


def url_of(server: Server) -> str | None:
    if not settings.DEPUTY_BASE_URL.startswith("https://"):
        return None
    return settings.DEPUTY_BASE_URL + reverse("mcp_client_document", args=[server.name])


def redirect_uri(server: Server) -> str:
    return settings.DEPUTY_BASE_URL + reverse("oauth_callback", args=[server.connects_to])


@require_safe
def show(request: HttpRequest, name: str) -> JsonResponse:
    server = get_object_or_404(Server, name=name, provider=OAUTH, enabled=True)
    return JsonResponse(
        {
            "client_id": url_of(server),
            "client_name": "Deputy",
            "redirect_uris": [redirect_uri(server)],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        }
    )

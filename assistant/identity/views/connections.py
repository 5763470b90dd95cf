from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from assistant.identity import access, connections, providers, vault
from assistant.identity.models import Connection
from assistant.identity.providers import Provider


@login_required
@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    own = {connection.provider: connection for connection in user.connections.all()}
    listed = {provider.name: provider for provider in providers.open_to(user)}
    # One that is no longer open to them is still theirs to disconnect.
    listed |= {name: providers.get(name) for name in own if name not in listed and providers.is_stored(name)}
    services = [_describe(provider, own.get(name)) for name, provider in listed.items()]
    return render(request, "identity/connections.html", {"services": services})


@login_required
@require_POST
def disconnect(request: HttpRequest, provider: str) -> HttpResponse:
    user: Any = request.user
    connection, service = access.access_connection(user, provider), providers.get(provider)
    names = {"service": service.label}
    if connections.revoke(connection, by=user):
        messages.success(request, _("%(service)s is disconnected, and its token is revoked.") % names)
    else:
        text = _("%(service)s is disconnected, and Deputy has deleted its token.") % names
        hint = _("Withdraw the access at %(service)s too") % names
        url = service.tokens_url if connection.source == Connection.Source.PASTED else service.grants_url
        messages.success(
            request, format_html('{} <a href="{}" rel="noreferrer">{}</a>', text, url, hint) if url else text
        )
    return redirect("connections")


def _describe(provider: Provider, connection: Connection | None) -> dict[str, Any]:
    if connection is None:
        return {"provider": provider, "connect": connections.connect_path(provider.name, provider.default_scopes)}
    lacking = provider.missing(connection.scopes, set(provider.scopes) - {*provider.base_scopes, *provider.rare_scopes})
    return {
        "provider": provider,
        "connection": connection,
        "broken": connection.dead or not vault.is_readable(connection),
        "connect": connections.connect_path(provider.name, (), reason="expired"),
        "granted": [provider.describe_scope(scope) for scope in connection.scopes or () if scope != "offline_access"],
        "more": [
            (provider.describe_scope(scope), connections.connect_path(provider.name, [scope], reason="scope"))
            for scope in lacking
        ],
    }

"""Connecting an account: in the browser through OAuth, or with a pasted token."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import structlog
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods
from social_core.exceptions import SocialAuthBaseException

from approvals.access import waiting_for
from approvals.base import phrases
from approvals.base.errors import Invalid, Problem
from assistant.identity import browser, connections, oauth, providers
from assistant.identity.errors import ServiceError
from assistant.identity.models import Connection
from assistant.identity.providers import Provider
from assistant.identity.sign_in.adapters import stale_page

log = structlog.get_logger(__name__)

FLOW_SECONDS = 15 * 60


@dataclass(frozen=True)
class Wish:
    """What the person came to connect, and where they go afterwards."""

    provider: str
    scopes: list[str]
    reason: str
    next: str
    for_run: str = ""  # Only that run's approved actions go on without asking again.

    @property
    def path(self) -> str:
        return connections.connect_path(self.provider, self.scopes, self.next, self.reason, self.for_run)


@sensitive_post_parameters("token")
@never_cache
@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def connect(request: HttpRequest, provider: str) -> HttpResponse:
    try:
        service = providers.get(provider)
    except Invalid:
        raise Http404 from None
    user: Any = request.user
    if not service.is_open_to(user):
        raise Http404
    # Anyone can write this address, so it can ask for nothing that Deputy has no use for.
    asked = [scope for scope in service.parse_scopes(request.GET.get("scope", "")) if scope in service.scopes]
    reason, for_run = request.GET.get("reason", "")[:16], request.GET.get("for", "")[:36]
    wish = Wish(provider, asked, reason, browser.next_path(request), for_run)
    if request.method == "POST" and "token" in request.POST:
        return _paste(request, service, wish)
    if request.method == "POST" and service.configured:
        return _begin(request, service, wish)
    return render(request, "identity/connect.html", {"wish": wish, "service": service})


def is_pending(request: HttpRequest, provider: str) -> bool:
    flow = request.session.get(f"connecting_{provider}")
    return flow is not None and flow["state"] == request.GET.get("state")


def finish(request: HttpRequest, provider: str) -> HttpResponse:
    flow, service = request.session.pop(f"connecting_{provider}"), providers.get(provider)
    user: Any = request.user
    if not user.is_authenticated or time.time() > flow["until"] or not service.is_open_to(user):
        return stale_page(request)
    wish = Wish(**flow["wish"])
    try:
        reply, grant = oauth.finish(request, service, flow.get("pending", ""))
        connection = connections.connect(
            user, service, reply, flow["asked"], switch=wish.reason == "account", for_run=wish.for_run, grant=grant
        )
    except SocialAuthBaseException as error:
        said = f"{error.provider_code} {error.detail}"
        cause = browser.unreachable(error, service) or browser.explain(said, service.label)
        log.warning("account not connected", provider=provider, cause=cause, code=error.code)
        messages.warning(request, cause)
    except ServiceError as error:
        _report(request, service, error)
    except Problem as problem:
        messages.error(request, problem.translated)
    else:
        return _connected(request, service, connection, wish)
    return redirect(wish.path)


def _begin(request: HttpRequest, service: Provider, wish: Wish) -> HttpResponse:
    user: Any = request.user
    current = user.connections.filter(provider=service.name).first()
    # The new token replaces the old one, so it must still cover what was granted before.
    held = [scope for scope in (current and current.scopes) or () if scope in service.scopes]
    account = current.account if current and wish.reason != "account" else ""
    try:
        begun = oauth.begin(request, service, [*held, *wish.scopes], account)
    except ServiceError as error:
        _report(request, service, error)
        return redirect(wish.path)
    request.session[f"connecting_{service.name}"] = {
        "state": begun.state,
        "asked": begun.scopes,
        "pending": begun.pending,
        "wish": asdict(wish),
        "until": time.time() + FLOW_SECONDS,
    }
    return redirect(begun.url)


def _report(request: HttpRequest, service: Provider, error: ServiceError) -> None:
    log.warning("account not connected", provider=service.name, cause=str(error), code=error.code)
    messages.warning(request, phrases.translated(str(error)))


def _paste(request: HttpRequest, service: Provider, wish: Wish) -> HttpResponse:
    user: Any = request.user
    try:
        connection = connections.paste(
            user, service, request.POST["token"], switch=wish.reason == "account", for_run=wish.for_run
        )
    except Problem as problem:
        context = {"wish": wish, "service": service, "paste_error": problem.translated}
        return render(request, "identity/connect.html", context, status=422)
    return _connected(request, service, connection, wish)


def _connected(request: HttpRequest, service: Provider, connection: Connection, wish: Wish) -> HttpResponse:
    names = {"service": service.label, "account": connection.account or service.label}
    if waiting_for(request.user).filter(replaces__isnull=False, created_at__gte=connection.connected_at).exists():
        text, link = _("Something that you approved earlier waited for this account, and has not run."), _("Review")
        messages.warning(request, format_html('{} <a href="{}">{}</a>', text, reverse("approval_inbox"), link))
    if missing := service.missing(connection.scopes, set(wish.scopes) - set(service.base_scopes)):
        messages.warning(request, _("%(account)s is connected, but without all that was asked for.") % names)
        return redirect(connections.connect_path(service.name, missing, wish.next, "scope", wish.for_run))
    if not wish.next:
        text = _("%(service)s is connected as %(account)s.") if connection.account else _("%(service)s is connected.")
        messages.success(request, text % names)
    return redirect(wish.next or "connections")

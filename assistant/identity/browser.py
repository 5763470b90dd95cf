"""What the sign-in and connect flows share: the callback address, safe redirects and pages for a dead end."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _

from approvals.base import outgoing, phrases
from assistant.identity import refusals, transport
from assistant.identity.providers import Provider

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def explain(provider_said: str, service: str) -> str:
    cause = phrases.translated(refusals.cause_of(refusals.code_in(provider_said)))
    return cause or _("%(service)s did not complete the request. Try again in a moment.") % {"service": service}


def unreachable(error: BaseException | None, service: Provider) -> str:
    """What kept Deputy from reaching the provider; or "" if that was not the trouble."""
    if error and outgoing.known_cause(error):
        return phrases.translated(str(transport.unreachable(service.label, error, service.token_url)))
    return ""


def callback_url(request: HttpRequest, provider: str) -> str:
    path = reverse("oauth_callback", args=[provider])
    # A browser keeps separate cookies for localhost and 127.0.0.1, so it has to come back to the one that it used.
    if urlsplit(settings.DEPUTY_BASE_URL).hostname in LOOPBACK:
        return request.build_absolute_uri(path)
    return settings.DEPUTY_BASE_URL + path


def next_path(request: HttpRequest) -> str:
    """The page on this site that the request asks to go on to, or ""."""
    target = (request.POST.get("next") or request.GET.get("next", "")).removeprefix(settings.DEPUTY_BASE_URL)
    local = target.startswith("/") and target.isprintable() and url_has_allowed_host_and_scheme(target, None)
    return target if local and len(target) < 1500 else ""


def dead_end(request: HttpRequest, heading: str, *paragraphs: str, status: int = 400) -> HttpResponse:
    return render(request, "identity/dead_end.html", {"heading": heading, "paragraphs": paragraphs}, status=status)

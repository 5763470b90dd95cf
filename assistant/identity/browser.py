"""What the sign-in and connect flows share: the callback address, safe redirects and pages for a dead end."""

import re
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.base import outgoing, phrases
from assistant.identity import transport
from assistant.identity.providers import Provider

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# Providers' error texts are for developers and can be forged in a URL, so only these codes are taken from them.
CAUSES = {
    r"AADSTS(65001|90094|90095)|consent_required": gettext_lazy(
        "Your organisation requires an admin to approve Deputy's permissions in Microsoft Entra first."
    ),
    r"AADSTS(53003|50105)": gettext_lazy("Your organisation's access policy does not allow this. Ask your admin."),
    r"AADSTS(7000215|7000222)|invalid_client|incorrect_client_credentials": gettext_lazy(
        "Deputy's client secret is wrong or has expired. An admin has to replace it."
    ),
    r"AADSTS(50011|9002325)|redirect_uri_mismatch": gettext_lazy(
        "Deputy's redirect address is not registered as it should be. An admin has to correct the app registration."
    ),
    r"AADSTS50194": gettext_lazy("Deputy's app is registered for one tenant. An admin has to set DEPUTY_ENTRA_TENANT."),
    r"unverified_user_email": gettext_lazy("GitHub wants you to verify your email address first."),
    r"AADSTS65004|access_denied": gettext_lazy("You cancelled, so nothing has changed."),
}


def explain(provider_said: str, service: str) -> str:
    for codes, cause in CAUSES.items():
        if re.search(rf"\b(?:{codes})\b", provider_said):
            return str(cause)
    message = _("%(service)s did not complete the request. Try again in a moment.") % {"service": service}
    code = re.search(r"AADSTS\d{1,10}", provider_said)
    return f"{message} ({code[0]})" if code else message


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

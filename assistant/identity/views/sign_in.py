from typing import Any

from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST, require_safe

from approvals.audit import actions as audit
from assistant.identity import actions, browser, languages, links
from assistant.identity.forms import FirstAdminForm
from assistant.identity.sign_in import methods
from assistant.identity.sign_in.actions import adopt_browser_zone, has_method
from assistant.identity.sign_in.adapters import stale_page
from assistant.identity.views import connect


@never_cache
@require_safe
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect(browser.next_path(request) or "/")
    context = {
        "methods": methods.offered().values(),
        "next": browser.next_path(request),
        "unclaimed": not actions.admins_exist(),
    }
    return render(request, "identity/sign_in.html", context)


@require_POST
def choose_language(request: HttpRequest) -> HttpResponse:
    """The choice waits in the session, and becomes that of whoever signs in."""
    if (code := request.POST.get("language", "")) not in dict(settings.LANGUAGES):
        raise BadRequest("There is no such language.")
    request.session[languages.PENDING] = code
    response = redirect(browser.next_path(request) or "sign_in")
    languages.copy_to_cookie(request, response, code)
    return response


@require_POST
def begin(request: HttpRequest, provider: str, add: bool = False, replace: bool = False) -> HttpResponse:
    """Leave for the provider, to sign in there or to add that account to one's own."""
    if (method := methods.offered().get(provider)) is None:
        raise Http404
    if not add:
        return method(request).redirect(request, AuthProcess.LOGIN, browser.next_path(request))
    if not request.user.is_authenticated:
        return redirect_to_login(reverse("account"))
    return method(request).redirect(request, AuthProcess.CONNECT, data={"user": request.user.pk, "replace": replace})


@never_cache
@require_GET
def callback(request: HttpRequest, provider: str) -> HttpResponse:
    """Both flows come back here, so that an app registration needs one redirect address. The state tells them apart."""
    if connect.is_pending(request, provider):
        return connect.finish(request, provider)
    if (method := methods.offered().get(provider)) is None:
        return stale_page(request)
    return OAuth2CallbackView.adapter_view(method.oauth2_adapter_class)(request)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def link(request: HttpRequest, token: str) -> HttpResponse:
    """Only the button spends a link: mail scanners and previews open it too."""
    if (found := links.find(token)) is None:
        return _dead_link(request)
    form = None if found.user else FirstAdminForm(request.POST if request.method == "POST" else None)
    if request.method != "POST" or (form is not None and not form.is_valid()):
        return render(request, "identity/link.html", {"invited": found.user, "form": form})
    if (user := links.spend(found, **(form.cleaned_data if form is not None else {}))) is None:
        return _dead_link(request)
    auth.login(request, user)
    adopt_browser_zone(request, user)
    if methods.offered() and not has_method(user):
        if found.invitation:
            return redirect("first_sign_in_method")
        advice = _("Add a sign-in method, so that you need no link next time.")
        messages.info(request, format_html('<a href="{}">{}</a>', reverse("first_sign_in_method"), advice))
    return redirect((browser.next_path(request) or "/") if found.user else "/setup/")


@require_POST
def sign_out(request: HttpRequest, extra_context: Any = None) -> HttpResponse:
    user = request.user
    if user.is_authenticated:
        auth.logout(request)
        audit.record("sign_out", actor=user)
    return redirect("sign_in")


def admin_sign_in(request: HttpRequest, extra_context: Any = None) -> HttpResponse:
    """In place of the admin site's password form."""
    target = browser.next_path(request) or reverse("admin:index")
    if not request.user.is_authenticated:
        return redirect_to_login(target)
    if request.user.is_staff:
        return redirect(target)
    return browser.dead_end(request, _("For admins and auditors"), _("Your account cannot open this page."), status=403)


def _dead_link(request: HttpRequest) -> HttpResponse:
    return browser.dead_end(
        request,
        _("This link no longer works"),
        _("A link works once, for a while, and only until a newer one is made."),
        _("If you have never signed in, ask an admin for a new one. Otherwise ask whoever runs Deputy's server."),
        status=410,
    )

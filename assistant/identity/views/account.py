from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.base.errors import Invalid, Problem
from assistant.identity import access, actions, keys, languages
from assistant.identity.forms import KeyForm, ProfileForm
from assistant.identity.sign_in import actions as sign_in
from assistant.identity.sign_in.methods import METHODS, offered


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    if request.method != "POST":
        return _page(request)
    if not (form := ProfileForm(request.POST)).is_valid():
        return _page(request, profile=form)
    languages.choose(user, form.cleaned_data.pop("language"))
    actions.update_profile(user, **form.cleaned_data, by=user)
    with translation.override(languages.settle(request, user)):
        messages.success(request, _("Saved."))
    return redirect("account")


@never_cache
@login_required
def create_key(request: HttpRequest) -> HttpResponse:
    """Answers with the key itself: a redirect would have to keep it in the session."""
    user: Any = request.user
    if request.method != "POST":
        return redirect("account")
    if not (form := KeyForm(user, request.POST)).is_valid():
        return _page(request, key_form=form)
    try:
        key, secret = keys.create(user, **form.cleaned_data, by=user)
    except Invalid as problem:
        form.add_error("name", problem.translated)
        return _page(request, key_form=form)
    return render(request, "identity/new_key.html", {"key": key, "secret": secret})


@login_required
@require_POST
def revoke_key(request: HttpRequest, key_id: UUID) -> HttpResponse:
    user: Any = request.user
    keys.revoke(access.access_key(user, key_id), by=user)
    messages.success(request, _("The key is revoked."))
    return redirect("account")


@login_required
@require_safe
def first_method(request: HttpRequest) -> HttpResponse:
    """Where an invitation leads: a person who signs in at a provider before adding it here gets a second account."""
    user: Any = request.user
    if not offered() or sign_in.has_method(user):
        return redirect("account")
    return render(request, "identity/first_method.html", {"methods": offered().values()})


@login_required
@require_POST
def remove_method(request: HttpRequest, provider: str) -> HttpResponse:
    user: Any = request.user
    try:
        sign_in.remove_method(user, access.access_method(user, provider))
    except Problem as problem:
        messages.error(request, problem.detail)
    return redirect("account")


def _page(request: HttpRequest, **bound_forms: Any) -> HttpResponse:
    user: Any = request.user
    own = {account.provider: account for account in user.socialaccount_set.all()}
    context = {
        "profile": ProfileForm(
            initial={
                "name": user.get_full_name(),
                "timezone": user.zone.key,
                "language": user.chosen_language,
                "signature": user.signature,
            }
        ),
        "key_form": KeyForm(user),
        "keys": user.api_keys.filter(revoked_at=None),
        "has_method": bool(own.keys() & offered().keys()),
        "methods": [
            {
                "method": method,
                "account": own.get(name),
                "offered": name in offered(),
                "removable": name in own and sign_in.is_removable(user, own[name]),
            }
            for name, method in METHODS.items()
            if name in own or name in offered()
        ],
    }
    return render(request, "identity/account.html", context | bound_forms, status=422 if bound_forms else 200)

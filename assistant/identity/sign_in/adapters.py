"""Deputy's answers to allauth's questions: who gets in, and what the others are told."""

from typing import Any, NoReturn

import structlog
from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.base import AuthProcess
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base import outgoing
from approvals.base.errors import Problem
from assistant.identity import browser, providers
from assistant.identity.models import User
from assistant.identity.sign_in import actions
from assistant.identity.sign_in.methods import METHODS, Method, Visitor

log = structlog.get_logger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Nobody needs telling that they have signed in."""

    def pre_login(self, request: HttpRequest, user: Any, **kwargs: Any) -> HttpResponse | None:
        account = kwargs["signal_kwargs"]["sociallogin"].account
        audit.record("sign_in", actor=user, method=account.provider, identity=account.uid)
        actions.adopt_browser_zone(request, user)
        return None


class SocialAdapter(DefaultSocialAccountAdapter):
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Method:
        """From the settings alone: no row in the database can add a way in."""
        return METHODS[provider](request)

    def get_requests_session(self) -> Any:
        return outgoing.routed(super().get_requests_session())

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        visitor, method = _visitor(sociallogin), sociallogin.account.provider
        if sociallogin.state.get("process") == AuthProcess.CONNECT:
            _add_method(request, sociallogin)
        if not sociallogin.is_existing and visitor.of_tenant:
            sociallogin.user = actions.enter_provisioned(visitor, sociallogin.account) or sociallogin.user
        user: Any = sociallogin.user if sociallogin.is_existing else None
        if user and not user.is_active:
            _refuse(request, sociallogin, "offboarded", _("Its access to Deputy has been ended."))
        if visitor.outside and (user is None or user.admitted_by == method):
            _refuse(request, sociallogin, "not_admitted", visitor.outside)
        if user:
            actions.follow_provider(user, visitor, method)

    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> User:
        sociallogin.user = user = actions.join(_visitor(sociallogin), sociallogin.account)
        return user

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> NoReturn:
        if "state" not in (extra_context or {}):
            raise ImmediateHttpResponse(stale_page(request))
        # The exception can quote the provider's whole reply, so it is neither shown nor logged.
        said = f"{request.GET.get('error', '')} {request.GET.get('error_description', '')} {exception or ''}"
        cause = browser.unreachable(exception, providers.get(provider.id)) or browser.explain(said, provider.name)
        log.warning("sign-in not completed", method=provider.id, cause=cause, error=type(exception).__name__)
        raise ImmediateHttpResponse(browser.dead_end(request, _("That did not sign you in"), cause))


def stale_page(request: HttpRequest) -> HttpResponse:
    return browser.dead_end(
        request,
        _("This page has expired"),
        _("It was already used, took too long, or was started in another browser. Nothing has changed."),
    )


def _visitor(sociallogin: SocialLogin) -> Visitor:
    return sociallogin.visitor


def _add_method(request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
    wish, visitor = sociallogin.state.get("data"), _visitor(sociallogin)
    if not request.user.is_authenticated or not isinstance(wish, dict) or wish["user"] != request.user.pk:
        raise ImmediateHttpResponse(stale_page(request))
    try:
        actions.add_method(request.user, sociallogin.account, visitor, replace=wish["replace"])
        messages.success(request, _("You can now sign in as %(account)s.") % {"account": visitor.account})
    except Problem as problem:
        messages.error(request, problem.detail)
    raise ImmediateHttpResponse(redirect("account"))


def _refuse(request: HttpRequest, sociallogin: SocialLogin, reason: str, why: str) -> NoReturn:
    visitor, known = _visitor(sociallogin), sociallogin.user if sociallogin.is_existing else None
    facts: dict[str, Any] = {
        "method": sociallogin.account.provider,
        "identity": visitor.uid,
        "account": visitor.account,
    }
    audit.record("sign_in.refused", subject=known, outcome=reason, **facts)
    page = browser.dead_end(
        request,
        _("This account has no access"),
        _("You signed in as %(account)s.") % {"account": visitor.account} + f" {why}",
        _("Try another account, or ask whoever runs Deputy for an invitation."),
        status=403,
    )
    raise ImmediateHttpResponse(page)

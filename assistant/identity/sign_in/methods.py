"""Entra and GitHub as allauth providers. Each finds out who the person is, and whether they belong here."""

from dataclasses import dataclass
from typing import Any

import jwt
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialLogin, SocialToken
from allauth.socialaccount.providers.base import ProviderAccount
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.provider import OAuth2Provider
from allauth.socialaccount.providers.oauth2.views import OAuth2Adapter
from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _

from approvals.base.errors import Problem
from approvals.base.text import storable
from assistant.identity import browser, entra, groups, providers, refusals
from assistant.identity.errors import ServiceError
from assistant.identity.models import User
from assistant.identity.tokens import Tokens
from assistant.identity.transport import Api


@dataclass(frozen=True)
class Visitor:
    uid: str
    account: str  # For people: an address or a login.
    name: str
    email: str
    outside: str  # Why the tenant or organisation does not vouch for them; "" if it does.
    of_tenant: bool = False  # Entra vouches for them in a tenant that is let in, as a member or as a guest.
    groups: tuple[str, ...] = ()  # The object ids of their groups there.


class Protocol(OAuth2Adapter):
    headers = {"Accept": "application/json"}

    @property
    def service(self) -> providers.Provider:
        return providers.get(self.provider_id)

    @property
    def authorize_url(self) -> str:
        return self.service.authorize_url

    @property
    def access_token_url(self) -> str:
        return self.service.token_url

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return browser.callback_url(request, self.provider_id)

    def get_access_token_data(self, *args: Any, **kwargs: Any) -> Any:
        try:
            reply = super().get_access_token_data(*args, **kwargs)
            return {"access_token": Tokens.parse(self.service, reply).access, "id_token": reply.get("id_token")}
        except (AttributeError, KeyError, TypeError, Problem):
            raise OAuth2Error("The token reply is malformed.") from None

    def complete_login(self, request: HttpRequest, app: SocialApp, token: SocialToken, **kwargs: Any) -> SocialLogin:
        try:
            visitor = self.identify(kwargs["response"])
        except (ServiceError, Problem, jwt.PyJWTError) as error:
            raise OAuth2Error(type(error).__name__) from None
        account = SocialAccount(provider=self.provider_id, uid=visitor.uid, extra_data={"account": visitor.account})
        login = SocialLogin(user=User(), account=account, provider=self.get_provider())
        login.visitor = visitor
        return login

    def identify(self, reply: dict[str, Any]) -> Visitor:
        raise NotImplementedError


class EntraProtocol(Protocol):
    provider_id = "microsoft"

    def identify(self, reply: dict[str, Any]) -> Visitor:
        claims = entra.verify(str(reply["id_token"]))
        account, outside = _text(claims, "preferred_username"), ""
        if not (of_tenant := entra.admits_tenant(claims)):
            outside = _("It is not in an organisation that this Deputy lets in.")
        elif entra.is_guest(claims):
            outside = _("It is a guest in this organisation, and guests need an invitation.")
        name, email = _text(claims, "name"), _text(claims, "email") or account
        member_of = self.groups_of(claims, reply["access_token"]) if of_tenant else ()
        return Visitor(entra.identity(claims), account, name, email, outside, of_tenant, member_of)

    def groups_of(self, claims: entra.Claims, access_token: str) -> tuple[str, ...]:
        """Above 200 groups, a token only says that there are too many. The address that it names is not followed."""
        listed = claims.get("groups", [])
        if ("groups" in claims.get("_claim_names", ()) or claims.get("hasgroups")) and groups.following_claims():
            api = self.service.api_with(access_token)
            try:
                listed = api.query("me", "getMemberObjects", json={"securityEnabledOnly": False})["value"]
            except (ServiceError, KeyError, TypeError):
                raise OAuth2Error(refusals.GROUPS_UNREAD) from None
        return tuple(map(str, listed)) if isinstance(listed, list) else ()


class GitHubProtocol(Protocol):
    provider_id = "github"

    def identify(self, reply: dict[str, Any]) -> Visitor:
        service, token = self.service, reply["access_token"]
        api = service.api_with(token)
        try:
            profile = api.get("user")
            account = service.account_from(profile, "login")
            member = any(_is_member(api, name) for name in settings.DEPUTY_GITHUB_ORGANIZATIONS)
        finally:
            # GitHub keeps ten tokens for each person and app: unused ones would push out their connection's.
            Tokens(token).revoke_at(service)
        outside = "" if member else _("It is not a member of a GitHub organisation that this Deputy lets in.")
        return Visitor(account.id, account.name, _text(profile, "name"), _text(profile, "email"), outside)


class Method(OAuth2Provider):
    account_class = ProviderAccount
    pkce_enabled_default = True
    do_not_call_in_templates = True  # Pages read `id` and `name` from the class.

    def __init__(self, request: HttpRequest) -> None:
        service = providers.get(self.id)
        app = SocialApp(provider=self.id, client_id=service.client_id, secret=service.client_secret)
        super().__init__(request, app)

    def get_auth_params(self) -> dict[str, str]:
        return providers.get(self.id).authorize_params("")


class Entra(Method):
    id = "microsoft"
    name = "Microsoft"
    oauth2_adapter_class = EntraProtocol

    def get_default_scope(self) -> list[str]:
        return ["openid", "profile", "email", *(["User.Read"] if groups.following_claims().exists() else [])]


class GitHub(Method):
    id = "github"
    name = "GitHub"
    oauth2_adapter_class = GitHubProtocol

    def get_default_scope(self) -> list[str]:
        return ["read:org"] if settings.DEPUTY_GITHUB_ORGANIZATIONS else []


METHODS: dict[str, type[Method]] = {"microsoft": Entra, "github": GitHub}


def offered() -> dict[str, type[Method]]:
    return {name: METHODS[name] for name in settings.DEPUTY_SIGN_IN_METHODS if providers.get(name).configured}


def _is_member(api: Api, organisation: str) -> bool:
    try:
        membership = api.get("user", "memberships", "orgs", organisation)
    except ServiceError as error:
        if error.status in (403, 404) and error.code != "rate_limited":
            return False
        raise
    return isinstance(membership, dict) and membership.get("state") == "active"


def _text(facts: dict[str, Any], name: str) -> str:
    return storable(str(facts.get(name) or ""))[:254]

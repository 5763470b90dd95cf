"""The SDK's OAuth steps, behind Deputy's vetting, certificates and proxy, and with errors that a person can act on."""

import asyncio
import time
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Discovery,
    OAuthError,
    OAuthSteps,
    OAuthUnavailableError,
    PendingAuthorization,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    Tokens,
)

from approvals.base import outgoing
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from assistant.identity import secrets
from assistant.identity.errors import GrantEnded, ServiceError
from assistant.identity.oauth import TIMEOUT_SECONDS
from assistant.identity.providers import Begun
from assistant.identity.providers.base import plain_scopes
from assistant.integrations.mcp import client_document, vetting
from assistant.integrations.mcp.models import Server

T = TypeVar("T")

SDK = OAuthSteps()
LONGEST_ISSUER = 500
# By the SDK's reason. Its own messages are for programmers, and a server's are not to be trusted.
CAUSES = {
    "access_denied": phrase("You cancelled, so nothing has changed."),
    "client_rejected": phrase("It refused Deputy's client id or secret. An admin has to check them."),
    "invalid_response": phrase("Its reply is not valid OAuth."),
    "invalid_url": phrase("It names an address that is not a web address."),
    "iss_mismatch": phrase("The answer came from another issuer than the one that was asked."),
    "iss_missing": phrase("The answer does not say which issuer it came from."),
    "issuer_mismatch": phrase("Its issuer's description is that of another issuer."),
    "metadata_not_found": phrase("It does not say how to sign in. An admin has to check its URL and issuer."),
    "pkce_not_advertised": phrase("Its sign-in does not offer PKCE with S256, without which it is not safe."),
    "resource_mismatch": phrase("It asks for tokens that are meant for another address."),
    "server_unavailable": phrase("Its sign-in is not available just now. Try again in a minute."),
    "timeout": phrase("It did not answer in time."),
    "unsafe_url": phrase("It names an address that is private, or does not use https."),
}


class Vetted(httpx2.AsyncBaseTransport):
    """Carries one request of the SDK's, and its redirects within that origin."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._transport: httpx2.AsyncHTTPTransport | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        _vet(self._server, str(request.url))
        self._transport = self._transport or httpx2.AsyncHTTPTransport(**outgoing.for_httpx(str(request.url)))
        return await self._transport.handle_async_request(request)

    async def aclose(self) -> None:
        if self._transport:
            await self._transport.aclose()


class Steps:
    def __init__(self, server: Server, redirect_uri: str | None) -> None:
        self._server = server
        settings = ServerSettings(
            client=_registered_by_hand(server),
            issuer=server.issuer or None,
            redirect_uri=redirect_uri,
            allow_fixed_redirect_uri=True,  # Each server has its own, and one issuer.
            allow_insecure_http=True,  # Vetting allows it only where DEPUTY_HTTP_HOSTS does.
            token_timeout=TIMEOUT_SECONDS,
        )
        self._context = StepContext(
            server_url=server.url,
            settings=settings,
            client_name="Deputy",
            client_metadata_url=client_document.url_of(server),
            http_client_factory=lambda: httpx2.AsyncClient(
                transport=Vetted(server), headers={"User-Agent": "Deputy"}, trust_env=False
            ),
        )

    def discover(self) -> tuple[str, list[str]]:
        found = self._discovery()
        issuer = found.authorization_server
        if len(issuer.issuer) > LONGEST_ISSUER:
            raise _failure(self._server, CAUSES["invalid_response"])
        if "S256" not in issuer.code_challenge_methods_supported:
            raise _failure(self._server, CAUSES["pkce_not_advertised"])
        return issuer.issuer, plain_scopes(self._run(SDK.select_scopes(self._context, found)))

    def begin(self, scopes: list[str]) -> Begun:
        found, context = self._discovery(), self._context
        # A self-hosted Deputy can often not be reached from outside, so its client document comes last.
        if found.authorization_server.registration_endpoint:
            context = replace(context, client_metadata_url=None)
        client = self._run(SDK.get_client(context, found, scopes))
        pending = self._run(SDK.start_authorization(context, found, client, scopes))
        return Begun(pending.url, pending.state, scopes, f"{self._server.binding} {pending.model_dump_json()}")

    def finish(self, pending: str, callback_url: str) -> tuple[dict[str, Any], str]:
        binding, _, begun = pending.partition(" ")
        if binding != self._server.binding:
            raise ServiceError(phrase("%(label)s was changed just now. Try again.", label=self._server.label))
        step = SDK.finish_authorization(self._context, PendingAuthorization.model_validate_json(begun), callback_url)
        return _issued(self._run(step))

    def refresh(self, grant: str) -> tuple[dict[str, Any], str]:
        async def step() -> Tokens:
            try:
                return await SDK.refresh(self._context, Tokens.model_validate_json(grant))
            except AuthorizationRequiredError as error:
                raise GrantEnded(error.error_code or error.reason) from None

        return _issued(self._run(step()))

    def revoke(self, grant: str) -> bool:
        return self._run(SDK.revoke(self._context, Tokens.model_validate_json(grant)))

    def _discovery(self) -> Discovery:
        found = self._run(SDK.discover(self._context))
        issuer = found.authorization_server
        # The first is visited by a person's browser, and the second only once they have given their consent.
        for url in (issuer.authorization_endpoint or "", issuer.token_endpoint):
            _vet(self._server, url)
        return found

    def _run(self, step: Coroutine[Any, Any, T]) -> T:
        try:
            with long_call():
                return asyncio.run(step)
        except OAuthError as error:
            raise _failure(self._server, _cause(error)) from None


def _registered_by_hand(server: Server) -> RegisteredClient | None:
    if not server.client_id or not server.issuer:
        return None
    secret = secrets.get(server.secret_name)
    # Read after the secret: one that was saved with a new issuer must not go to the old one.
    if not Server.objects.filter(pk=server.pk, url=server.url, issuer=server.issuer).exists():
        raise ServiceError(phrase("%(label)s was changed just now. Try again.", label=server.label))
    return RegisteredClient(issuer=server.issuer, client_id=server.client_id, client_secret=secret or None)


def _vet(server: Server, url: str) -> None:
    if fault := vetting.fault(url, server.url, server.issuer):
        host = httpx2.URL(url).netloc.decode()[:100]
        raise _failure(server, phrase("It names an address at %(host)s, which %(fault)s", host=host, fault=fault))


def _issued(tokens: Tokens) -> tuple[dict[str, Any], str]:
    reply = {
        "access_token": tokens.access_token,
        "refresh_token": tokens.refresh_token,
        "expires_in": tokens.expires_at and tokens.expires_at - time.time(),
        "scope": plain_scopes(tokens.scopes),
    }
    return reply, tokens.model_copy(update={"extra": {}}).model_dump_json()


def _cause(error: OAuthError) -> str:
    if isinstance(error, PreRegistrationRequiredError):
        return phrase(
            "It takes only clients that were registered by hand. An admin has to register Deputy at %(host)s, "
            "with the redirect address %(redirect)s, and enter the client id.",
            host=urlsplit(error.issuer).netloc,
            redirect=error.redirect_uri,
        )
    if isinstance(error, OAuthUnavailableError) and error.__cause__:
        return outgoing.cause(error.__cause__)
    return CAUSES.get(error.reason) or phrase("It refused (%(code)s).", code=error.error_code or error.reason)


def _failure(server: Server, cause: str) -> ServiceError:
    message = phrase("Signing in to %(name)s did not work. %(cause)s", name=server.name, cause=cause)
    return ServiceError(message, code="sign_in_failed")

"""What using a connected account can raise. Every message is safe for a person, a log and the model."""

from collections.abc import Iterable
from typing import Literal

from django.utils.translation import gettext_noop

from approvals.base.errors import Problem, Unavailable
from approvals.base.phrases import phrase
from assistant.identity import refusals

Reason = Literal["missing", "scope", "expired", "account"]

NEEDS = {
    "missing": gettext_noop("No %(provider)s account is connected."),
    "scope": gettext_noop(
        "The connected %(provider)s account has not granted everything that this needs (%(scopes)s)."
    ),
    "expired": gettext_noop("The %(provider)s connection has expired and must be made again."),
    "account": gettext_noop("This was prepared for another %(provider)s account than the one that is connected."),
}


class NeedsConnection(Problem):
    status = 409
    code = "needs_connection"

    def __init__(self, provider: str, scopes: Iterable[str], reason: Reason, refusal: str = "") -> None:
        """`refusal` is the provider's code for why a connection has died."""
        self.provider, self.scopes, self.reason, self.refusal = provider, sorted(scopes), reason, refusal
        if cause := refusals.cause_of(refusal):
            need = phrase("The %(provider)s connection must be made again. %(cause)s", provider=provider, cause=cause)
        else:
            need = phrase(NEEDS[reason], provider=provider, scopes=", ".join(self.scopes))
        super().__init__(need)


class NeedsScope(NeedsConnection):
    """The service itself refused a request for want of these scopes, and so did not act on it."""

    def __init__(self, provider: str, scopes: Iterable[str]) -> None:
        super().__init__(provider, scopes, "scope")


class GrantEnded(Exception):
    """The provider will not refresh this token again. The argument is its code for why."""


class ServiceError(Exception):
    """The service refused or could not be reached. A write did not happen. `status` is 0 without a reply."""

    def __init__(self, message: str, *, status: int = 0, code: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.retry_after = status, code, retry_after


class InsufficientScope(ServiceError):
    """The service says that the token needs these scopes."""

    def __init__(self, service: str, scopes: list[str]) -> None:
        message = (
            phrase(
                "%(service)s refused, as the token lacks a permission. It needs the scopes %(scopes)s.",
                service=service,
                scopes=", ".join(scopes),
            )
            if scopes
            else phrase("%(service)s refused, as the token lacks a permission. It did not say which.", service=service)
        )
        super().__init__(message, status=403, code="insufficient_scope")
        self.scopes = scopes


class OutcomeUnknown(Exception):
    """A write may or may not have happened, and must not be sent again."""


class Unreadable(Unavailable):
    """No vault key opens this value, or it was sealed for another row."""

    code = "vault_unreadable"

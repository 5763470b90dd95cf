"""What using a connected account can raise. Every message is safe for a person, a log and the model."""

from collections.abc import Iterable
from typing import Literal

from django.utils.translation import gettext_noop

from approvals.base.errors import Problem, Unavailable
from approvals.base.phrases import phrase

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

    def __init__(self, provider: str, scopes: Iterable[str], reason: Reason) -> None:
        self.provider, self.scopes, self.reason = provider, sorted(scopes), reason
        super().__init__(phrase(NEEDS[reason], provider=provider, scopes=", ".join(self.scopes)))


class ServiceError(Exception):
    """The service refused or could not be reached. A write did not happen. `status` is 0 without a reply."""

    def __init__(self, message: str, *, status: int = 0, code: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.retry_after = status, code, retry_after


class OutcomeUnknown(Exception):
    """A write may or may not have happened, and must not be sent again."""


class Unreadable(Unavailable):
    """No vault key opens this value, or it was sealed for another row."""

    code = "vault_unreadable"

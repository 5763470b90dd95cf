"""Refusals that a person can act on. The API gives them as {"code", "detail"}, and commands as one line."""

import pydantic

from approvals.base import phrases


class Problem(Exception):
    status = 400
    code = "bad_request"
    url = ""  # Where the person can put it right.

    def __init__(self, detail: object, *, code: str = "") -> None:
        self.detail = str(detail)
        self.code = code or self.code
        super().__init__(self.detail)

    @property
    def translated(self) -> str:
        return phrases.translated(self.detail)


class Forbidden(Problem):
    status = 403
    code = "forbidden"


class Conflict(Problem):
    status = 409
    code = "conflict"


class TooLarge(Problem):
    status = 413
    code = "too_large"


class Invalid(Problem):
    status = 422
    code = "invalid"


class TooMany(Problem):
    status = 429
    code = "too_many_requests"


class Unavailable(Problem):
    status = 503
    code = "unavailable"


def explain(error: pydantic.ValidationError) -> str:
    """Each fault with its field, and without the input, which may be long or secret."""
    faults = (
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")) for fault in error.errors()
    )
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults)

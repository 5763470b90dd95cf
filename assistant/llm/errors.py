"""Why the model server gave no answer, in words for the person who waits for it."""

import json
import re
from contextlib import suppress
from typing import Any

from approvals.base.phrases import phrase
from approvals.base.text import storable
from assistant.llm.profiles import PROFILES

# Every provider's wording counts for every profile, as gateways pass on the errors of what is behind them.
OVERFLOW = re.compile("|".join(profile.too_long for profile in PROFILES.values()), re.IGNORECASE)


class Refusal(Exception):
    """An error inside an answer that began with 200. Its argument is the body, for `describe`."""


class ModelError(Exception):
    """Trying again now would not help."""

    quoted = ""  # The server's own words in the message. They may repeat the request, so they are never logged.


class PassingError(ModelError):
    """Trying again may help."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class EmptyAnswer(PassingError):
    """Some servers drop a call of a tool that is not listed, so the same request would get the same answer."""

    for_model = "Your reply was empty, or named a tool that does not exist. Call a listed tool, or answer in words."


class NeedsAdmin(ModelError):
    """The message sends its reader to an admin, so the admin is told `for_admin` instead."""

    def __init__(self, message: str, for_admin: str) -> None:
        super().__init__(message)
        self.for_admin = for_admin


class BrokenCall(ModelError):
    """The reply is a tool call that cannot be run. Telling the model so may help, once."""

    def __init__(self, message: str, for_model: str) -> None:
        super().__init__(message)
        self.for_model = for_model


class BadRequest(ModelError):
    """The server refuses the request, in words that Deputy does not know. They may mean "too long"."""


class ContextOverflow(BadRequest):
    """A shorter request may help."""


def describe(status: int | None, body: object, key: str, retry_after: str = "") -> ModelError:
    """The error for a refusal; or, without a status, for an error event in a stream."""
    fields = _innermost(body)
    said = storable(str(fields.get("message") or fields.get("detail") or ""))
    said = " ".join((said.replace(key, "[key]") if key else said).split())[:300]
    code = fields.get("code")
    refusal = _classify(
        status or (code if isinstance(code, int) and 400 <= code < 600 else None), fields, said, retry_after
    )
    refusal.quoted = said
    return refusal


def _innermost(body: Any) -> dict[str, Any]:
    """Gemini wraps an error in a list, and OpenRouter keeps the real one, as text, in `metadata.raw`."""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {"message": body}
    raw = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None
    return body | _innermost(inner) if (inner := raw or body.get("error")) else body


def _classify(status: int | None, fields: dict[str, object], said: str, retry_after: str) -> ModelError:
    values = {"status": status, "said": "" if said.startswith("<") else said}  # A proxy's HTML page says nothing.
    if status in (401, 403):  # Its own words may quote part of the key.
        return NeedsAdmin(
            phrase("The model server refused Deputy's key (%(status)s). An admin must correct it.", **values),
            phrase("The model server refused the key (%(status)s). Check that it belongs to this address.", **values),
        )
    if status == 402 or fields.get("code") == "insufficient_quota":
        return NeedsAdmin(
            phrase("The account at the model server has no balance left. An admin must top it up."),
            phrase("The account at the model server has no balance left."),
        )
    if status == 429:
        wait = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else None
        return PassingError(phrase("The model server is limiting requests (429)."), wait)
    if status == 413 or OVERFLOW.search(f"{fields.get('code')} {said}"):
        return ContextOverflow(said)
    if status == 400 and "/responses" in said:
        message = phrase("This model calls tools only through the Responses API. An admin must choose that API for it.")
        return NeedsAdmin(message, phrase("This model calls tools only through the Responses API. Choose that API."))
    if status is None:
        return PassingError(phrase("The model server failed in mid-answer. %(said)s", **values))
    if status >= 500 or status == 408:
        return PassingError(phrase("The model server failed (%(status)s). %(said)s", **values))
    if status == 404:
        message = phrase(
            "The model server knows no such address or model (404). An admin must check both. %(said)s", **values
        )
        for_admin = phrase("The model server knows no such address or model (404). Check both. %(said)s", **values)
        return NeedsAdmin(message, for_admin)
    return BadRequest(phrase("The model server refused the request (%(status)s). %(said)s", **values))

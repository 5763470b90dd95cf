"""What a service answered, and what a refusal means."""

import json
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
from django.conf import settings

from approvals.base.phrases import phrase
from approvals.base.text import storable, storable_json
from assistant.identity.errors import ServiceError

RATE_LIMIT = re.compile(rb"rate limit", re.IGNORECASE)
DETAIL_FIELDS = ("message", "msg", "error_msg", "error_description", "detail")
# What GitHub asks for when its reply names no time.
UNSTATED_WAIT = 60.0


@dataclass(frozen=True)
class Reply:
    service: str
    status: int
    headers: httpx2.Headers = field(repr=False)
    content: bytes = field(repr=False)

    def json(self) -> Any:
        """The body as JSON; None for an empty one."""
        if not self.content.strip():
            return None
        try:
            return storable_json(json.loads(self.content))
        except (ValueError, RecursionError):
            message = phrase("%(service)s sent a reply that is not JSON.", service=self.service)
            raise ServiceError(message, status=self.status, code="malformed") from None

    @property
    def links(self) -> dict[str, str]:
        links = httpx2.Response(self.status, headers={"Link": self.headers.get("Link", "")}).links
        return {rel: link["url"] for rel, link in links.items() if rel}

    @property
    def throttled(self) -> bool:
        if self.status != 403:
            return self.status == 429
        return self.stated_wait is not None or bool(RATE_LIMIT.search(self.content[:2000]))

    @property
    def stated_wait(self) -> float | None:
        """The seconds that the service asks us to wait, if it says."""
        try:
            if after := self.headers.get("Retry-After") or self._feishu_wait:
                wait = parsedate_to_datetime(after).timestamp() - time.time() if "GMT" in after else float(after)
            elif self.headers.get("X-RateLimit-Remaining") == "0":
                wait = float(self.headers.get("X-RateLimit-Reset", "")) - time.time()
            else:
                return None
        except ValueError:
            return None
        return max(wait, 0.0) if math.isfinite(wait) else None

    @property
    def _feishu_wait(self) -> str | None:
        return self.headers.get("X-Ogw-Ratelimit-Reset") if self.status in (400, 429) else None

    def refusal(self, redact: Callable[[str], str], *, of_write: bool = False) -> ServiceError:
        if self.throttled:
            wait = self.stated_wait
            if wait is None and (self.status == 403 or "X-RateLimit-Remaining" in self.headers):
                wait = UNSTATED_WAIT
            message = _limited(self.service, wait)
            return ServiceError(message, status=self.status, code="rate_limited", retry_after=wait)
        if self.status == 403 and (sso := self.headers.get("X-GitHub-SSO", "")).startswith("required"):
            return ServiceError(_needs_single_sign_on(redact(sso)), status=self.status, code="sso")
        # Redact before cutting, or the start of a token could survive.
        code, detail = (" ".join(storable(redact(part)).split())[:300] for part in self._explanation())
        status = f"{self.status} ({code})" if code else self.status
        message = (
            phrase("%(service)s answered %(status)s: %(detail)s", service=self.service, status=status, detail=detail)
            if detail
            else phrase(
                "%(service)s answered %(status)s, an error, and gave no reason.", service=self.service, status=status
            )
        )
        if of_write and self.status == 404:  # GitHub says so, too, to a token that may not write.
            message = phrase("It is gone, or your connection may not change it. %(answer)s", answer=message)
        wait = self.stated_wait if self.status >= 500 else None
        return ServiceError(message, status=self.status, code=code, retry_after=wait)

    def _explanation(self) -> tuple[str, str]:
        try:
            body = self.json()
        except ServiceError:
            body = None
        if not isinstance(body, dict):
            return "", ""
        if isinstance(body.get("error"), dict):
            body = {**body, "error": None, **body["error"]}
        code = body.get("code") or body.get("error_code") or body.get("error") or ""
        details = [next(filter(None, map(body.get, DETAIL_FIELDS)), None)]
        if isinstance(body.get("errors"), list):
            details += [fault.get("message") for fault in body["errors"] if isinstance(fault, dict)]
        return str(code), " ".join(str(detail) for detail in details if detail)


def _needs_single_sign_on(header: str) -> str:
    """The header's link is passed on only if it leads to GitHub itself."""
    github = settings.DEPUTY_GITHUB_URL
    link = re.search(rf"\burl=({re.escape(github)}/[\w/?=&%.-]{{1,1000}})", header)
    return phrase(
        "The organisation requires single sign-on (SSO) for your GitHub token. Authorise it at %(link)s and try again.",
        link=link[1] if link else f"{github}/settings/tokens",
    )


def _limited(service: str, wait: float | None) -> str:
    if wait is None:
        return phrase("%(service)s is limiting requests. Try again in a minute.", service=service)
    minutes, seconds = math.ceil(wait / 60), max(math.ceil(wait), 2)
    if wait > 90:
        return phrase(
            "%(service)s is limiting requests. Try again in %(minutes)s minutes.", service=service, minutes=minutes
        )
    return phrase(
        "%(service)s is limiting requests. Try again in %(seconds)s seconds.", service=service, seconds=seconds
    )

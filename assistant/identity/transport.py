"""The one way out for a credential: origin check, time-outs, size caps and redaction."""

import ssl
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import lru_cache, partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

import httpx2
import structlog

from approvals.base import addresses, outgoing
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from assistant.identity import retries
from assistant.identity.errors import OutcomeUnknown, ServiceError
from assistant.identity.replies import Reply

log = structlog.get_logger(__name__)

MAX_BYTES = 10 * 1024 * 1024
MAX_SECONDS = 60  # For one reply: a read time-out never fires on a trickle.
MAX_REDIRECTS = 3
TIMEOUT = httpx2.Timeout(30, connect=10, pool=30)
QUERY, DOWNLOAD = "QUERY", "DOWNLOAD"  # Our own names for a POST that only reads, and a GET that may be sent elsewhere.
READS = {"GET": "GET", "HEAD": "HEAD", QUERY: "POST", DOWNLOAD: "GET"}  # With the method on the wire.
# These come before the first byte of the request is sent.
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)

Headers = Mapping[str, str] | None
Params = Mapping[str, Any] | None


@lru_cache(maxsize=4)
def _pool(tls: ssl.SSLContext, proxy: str | None) -> httpx2.Client:
    # Everyone shares it, so it must keep nobody's cookies.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return httpx2.Client(
        timeout=TIMEOUT,
        limits=httpx2.Limits(max_connections=256, max_keepalive_connections=32),
        cookies=no_cookies,
        headers={"User-Agent": "Deputy"},
        **outgoing.through(proxy),
    )


class Verbatim(str):
    """A part of a path that Deputy itself has written, such as $batch, and that is not escaped."""


class Credential:
    """A fixed secret in a header. Subclasses sign requests or renew tokens. With no secret, nothing is sent."""

    def __init__(self, secret: str = "", header: str = "Authorization", prefix: str = "Bearer ") -> None:
        self._secret, self._header, self._prefix = secret, header, prefix

    def headers(self) -> dict[str, str]:
        return {self._header: self._prefix + self._secret} if self._secret else {}

    def sign(self, request: httpx2.Request) -> None:
        request.headers.update(self.headers())

    def renew(self) -> bool:
        """The service answered 401. True if there is now something better to send."""
        return False

    def ask_for(self, scopes: list[str]) -> None:
        """The service answered that these scopes are needed. Raises NeedsScope if a person can grant them."""

    def redact(self, text: str) -> str:
        return text.replace(self._secret, "[redacted]") if self._secret else text


class Api:
    """A client for one service. It repeats reads, and a write only when the service shows that it did nothing."""

    account = account_id = connection_id = ""
    connected_at: datetime | None = None

    def __init__(
        self,
        base_url: str,
        label: str,
        credential: Credential | None = None,
        *,
        headers: Headers = None,
        origins: Iterable[str] = (),
        slots: AbstractContextManager[Any] | None = None,
    ) -> None:
        self.base_url, self.label = base_url, label
        self._credential = credential or Credential()
        self._headers = {"Accept": "application/json", **(headers or {})}
        self._origins = {_origin(url) for url in (base_url, *origins)}
        self._slots = slots or nullcontext()

    def get(self, *segments: object, params: Params = None, headers: Headers = None) -> Any:
        return self.request("GET", *segments, params=params, headers=headers).json()

    def post(self, *segments: object, json: Any = None, headers: Headers = None) -> Any:
        return _receipt(self.request("POST", *segments, json=json, headers=headers))

    def put(self, *segments: object, json: Any = None, headers: Headers = None) -> Any:
        return _receipt(self.request("PUT", *segments, json=json, headers=headers))

    def query(self, *segments: object, json: Any) -> Any:
        """A POST that changes nothing, and so may be repeated."""
        return self.request(QUERY, *segments, json=json).json()

    def download(self, *segments: object, max_bytes: int) -> bytes:
        """A file that the service may keep at another address, which is sent no credential."""
        return self.request(DOWNLOAD, *segments, headers={"Accept": "*/*"}, max_bytes=max_bytes).content

    def request(
        self,
        method: str,
        *segments: object,
        params: Params = None,
        json: Any = None,
        headers: Headers = None,
        max_bytes: int = MAX_BYTES,
    ) -> Reply:
        url = "/".join([self.base_url.rstrip("/"), *map(_escape, segments)]) if segments else self.base_url
        if given := {name: _plain(value) for name, value in (params or {}).items() if value is not None}:
            url += ("&" if "?" in url else "?") + urlencode(given, doseq=True, safe="$", quote_via=quote)
        return self._call(method.upper(), url, json, headers, max_bytes)

    def follow(self, url: str, headers: Headers = None) -> Reply:
        """GET a next-page link, which must lie inside the API."""
        if not same_origin(url, self.base_url) or not _is_below(url, self.base_url):
            raise ServiceError(
                phrase("That link leads outside %(label)s, so it was not followed.", label=self.label),
                code="foreign_link",
            )
        return self._call("GET", url, None, headers, MAX_BYTES)

    def authorization_for(self, url: str) -> dict[str, str]:
        """The credential's header, for a protocol with a client of its own (MCP, git), at an allowed origin only."""
        if _origin(url) not in self._origins:
            raise ServiceError(
                phrase("A %(label)s token may not be sent to that address.", label=self.label), code="foreign_link"
            )
        return self._credential.headers()

    def renew(self) -> bool:
        return self._credential.renew()

    def ask_for(self, scopes: list[str]) -> None:
        self._credential.ask_for(scopes)

    def redact(self, text: str) -> str:
        return self._credential.redact(text)

    def _call(self, method: str, url: str, json: Any, headers: Headers, max_bytes: int) -> Reply:
        attempt = partial(self._attempt, method, url, json, headers, max_bytes)
        return retries.persist(attempt, write=method not in READS)

    def _attempt(self, method: str, url: str, json: Any, headers: Headers, max_bytes: int) -> Reply:
        reply = self._through_redirects(method, url, json, headers, max_bytes)
        while reply.status == 401 and self._credential.renew():
            reply = self._through_redirects(method, url, json, headers, max_bytes)
        if method not in READS and (reply.status >= 500 or reply.status in (302, 303)):
            raise OutcomeUnknown(
                phrase(
                    "%(label)s answered %(status)s, so it may or may not have acted.",
                    label=self.label,
                    status=reply.status,
                )
            )
        if reply.status >= 300:
            raise reply.refusal(self.redact, of_write=method not in READS)
        return reply

    @property
    def _http(self) -> httpx2.Client:
        return _pool(outgoing.tls(), outgoing.proxy_for(self.base_url))

    def _through_redirects(self, method: str, url: str, json: Any, headers: Headers, max_bytes: int) -> Reply:
        followed = (301, 302, 303, 307, 308) if method in READS else (307, 308)
        for _ in range(MAX_REDIRECTS + 1):
            request = self._build(READS.get(method, method), url, json, headers)
            reply = self._send(request, max_bytes, writes=method not in READS)
            if reply.status not in followed or "Location" not in reply.headers:
                return reply
            url = _resolve(request.url, reply.headers["Location"])
            if method == DOWNLOAD and not same_origin(url, self.base_url) and _is_as_safe(url, self.base_url):
                return Api(url, self.label).request("GET", headers=headers, max_bytes=max_bytes)
            if not same_origin(url, self.base_url):
                message = phrase("%(label)s redirected to another site, which was not followed.", label=self.label)
                raise ServiceError(message, status=reply.status, code="foreign_link")
        raise ServiceError(phrase("%(label)s redirected too many times.", label=self.label), code="redirects")

    def _build(self, method: str, url: str, json: Any, headers: Headers) -> httpx2.Request:
        try:
            request = self._http.build_request(method, url, json=json, headers=self._headers)
            request.headers.update(headers or {})
            self._credential.sign(request)
        except (httpx2.InvalidURL, ValueError):
            raise ServiceError(
                phrase("That is not a valid request to %(label)s.", label=self.label), code="invalid"
            ) from None
        return request

    def _send(self, request: httpx2.Request, max_bytes: int, *, writes: bool) -> Reply:
        # The library's own messages can quote a header, so only the name of its exception is passed on.
        try:
            with long_call(), self._slots:
                if writes:
                    retries.about_to_write()  # Here, as the wait for a slot can be long.
                with long_call():  # Again, as that check takes a connection.
                    response = self._http.send(request, stream=True)
                try:
                    content = _read(response, max_bytes)
                finally:
                    response.close()
        except (httpx2.LocalProtocolError, httpx2.UnsupportedProtocol):
            raise ServiceError(
                phrase("That is not a valid request to %(label)s.", label=self.label), code="invalid"
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            if not writes or isinstance(error, NEVER_SENT):
                raise unreachable(self.label, error, self.base_url) from None
            log.warning("a write got no answer", service=self.label, error=type(error).__name__)
            raise OutcomeUnknown(
                phrase("%(label)s did not answer, so it may or may not have acted.", label=self.label)
            ) from None
        if content is None and not writes:
            message = phrase(
                "%(label)s sent more than the %(max_bytes)s bytes that Deputy reads.",
                label=self.label,
                max_bytes=f"{max_bytes:,}",
            )
            raise ServiceError(message, status=response.status_code, code="too_large")
        return Reply(self.label, response.status_code, response.headers, content or b"")


def unreachable(label: str, error: BaseException, url: str) -> ServiceError:
    cause = outgoing.cause(error, url)
    return ServiceError(
        phrase("%(label)s could not be reached. %(cause)s", label=label, cause=cause), code="unreachable"
    )


def same_origin(url: str, other: str) -> bool:
    return _origin(url) == _origin(other)


def _read(response: httpx2.Response, max_bytes: int) -> bytes | None:
    content, deadline = bytearray(), time.monotonic() + MAX_SECONDS
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > max_bytes:
            return None
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout("The reply took too long.")
    return bytes(content)


def _receipt(reply: Reply) -> Any:
    """The write happened, so a body that cannot be read must not look like a failure."""
    try:
        return reply.json()
    except ServiceError:
        return None


def _is_as_safe(url: str, base_url: str) -> bool:
    """https; and on this machine only if the service itself is."""
    here, there = (addresses.is_loopback(urlsplit(each).hostname or "") for each in (base_url, url))
    return not addresses.fault(url) and (here or not there)


def _escape(segment: object) -> str:
    if isinstance(segment, Verbatim):
        return segment
    if (text := str(segment)) in ("", ".", ".."):
        raise ServiceError(phrase("%(value)s is not a valid name or id.", value=repr(text)), code="invalid")
    return quote(text, safe="", errors="replace")


def _plain(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _resolve(base: httpx2.URL, location: str) -> str:
    try:
        return str(base.join(location))
    except (httpx2.InvalidURL, ValueError):
        return ""


def _origin(url: str) -> tuple[object, ...]:
    try:
        parsed = httpx2.URL(url)
        return parsed.scheme, parsed.userinfo, parsed.host, parsed.port
    except (httpx2.InvalidURL, TypeError, ValueError):
        return ()


def _is_below(url: str, base_url: str) -> bool:
    path = httpx2.URL(url).path
    inside = path.startswith(httpx2.URL(base_url).path.rstrip("/") + "/")
    return inside and ".." not in unquote(path).replace("\\", "/").split("/")

"""Fetching from the hosts that the operator allows. Each redirect is judged before it is followed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import httpx2
from django.conf import settings

from approvals.base import outgoing
from approvals.base.errors import Invalid, TooLarge
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from sandbox import addresses

MAX_DOWNLOAD_MB = 200
MAX_REDIRECTS = 5


class HostRefused(Invalid):
    code = "host_not_allowed"

    def __init__(self, host: addresses.Host) -> None:
        super().__init__(
            phrase("Workspaces may not be fetched from %(host)s: it is not in DEPUTY_SANDBOX_SOURCE_HOSTS.", host=host)
        )
        self.host = host


def checked(url: str) -> httpx2.URL:
    """The URL in one spelling, so that whatever fetches it reads the same host as we did."""
    try:
        parsed = httpx2.URL(url)
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise Invalid(phrase("A workspace's URL must start with https://."))
        host = addresses.Host.parse(parsed.netloc.decode())
    except (httpx2.InvalidURL, ValueError):
        raise Invalid(phrase("A workspace's URL is not a valid URL.")) from None
    if parsed.userinfo:
        raise Invalid(phrase("A workspace's URL must not hold a name or password. Connect the account instead."))
    host = addresses.Host(host.name, host.port or (443 if parsed.scheme == "https" else 80))
    if not addresses.is_source(host, settings.DEPUTY_SANDBOX_SOURCE_HOSTS):
        raise HostRefused(host)
    return parsed.copy_with(fragment=None)


@contextmanager
def opened(url: str) -> Iterator[httpx2.Response]:
    """The response at the end of the redirects."""
    for _ in range(MAX_REDIRECTS + 1):
        target = checked(url)
        try:
            with (
                long_call(),
                httpx2.Client(timeout=20, **outgoing.for_httpx(str(target))) as client,
                client.stream("GET", target, headers={"Accept-Encoding": "identity"}) as response,
            ):
                if not response.next_request:
                    yield response
                    return
                url = str(response.next_request.url)
        except httpx2.HTTPError as error:
            cause = outgoing.cause(error, str(target))
            raise Invalid(phrase("%(host)s could not be reached: %(cause)s", host=target.host, cause=cause)) from None
    raise Invalid(
        phrase("The workspace's URL redirects more than %(max_redirects)s times.", max_redirects=MAX_REDIRECTS)
    )


@long_call()
def _next(chunks: Iterator[bytes]) -> bytes:
    return next(chunks, b"")


def download(url: str, target: IO[bytes], pulse: Callable[[], None]) -> None:
    too_large = TooLarge(
        phrase("The archive is larger than the limit of %(max_download_mb)s MB.", max_download_mb=MAX_DOWNLOAD_MB)
    )
    with opened(url) as response:
        if response.status_code != 200:
            raise Invalid(
                phrase(
                    "%(host)s answered %(status_code)s for the archive.",
                    host=response.url.host,
                    status_code=response.status_code,
                )
            )
        if int(response.headers.get("Content-Length", 0)) > MAX_DOWNLOAD_MB << 20:
            raise too_large
        chunks = response.iter_raw()
        while chunk := _next(chunks):
            pulse()
            target.write(chunk)
            if target.tell() > MAX_DOWNLOAD_MB << 20:
                raise too_large

"""How every client reaches the outside: which certificates it trusts, which proxy it uses, and why it failed."""

import hashlib
import ipaddress
import os
import re
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies

import certifi
import httpx2
from django.conf import settings

from approvals.base.addresses import is_loopback
from approvals.base.phrases import phrase

if TYPE_CHECKING:
    from requests import Session

# OpenSSL's X509_V_ERR_* numbers.
NOT_YET_VALID, EXPIRED, WRONG_HOST, WRONG_ADDRESS = 9, 10, 62, 64
# How httpx2 and http.client word a proxy's answer to CONNECT. They give its status in no other way.
TUNNEL_STATUS = re.compile(r"(?:Tunnel connection failed: )?(\d{3})\b")


def tls() -> ssl.SSLContext:
    """Trusts the system's certificates (or SSL_CERT_FILE, in their place) and those of DEPUTY_CA_FILE."""
    return _context(settings.DEPUTY_CA_CERTIFICATES, os.environ.get("SSL_CERT_FILE"))


@lru_cache(maxsize=1)
def _context(private: str, system_file: str | None) -> ssl.SSLContext:
    # This is truststore on macOS and Windows. On Linux it is OpenSSL's own store, because there truststore would
    # load every certificate again for each connection, under a lock that one hung handshake holds against all.
    context = httpx2.create_ssl_context()
    if private:
        context.load_verify_locations(cadata=private)
    return context


def ca_bundle() -> str:
    """The same trust as a file, for what takes no context: requests and git."""
    system = ssl.get_default_verify_paths().cafile or certifi.where()
    files = dict.fromkeys(filter(os.path.isfile, [system, os.environ.get("REQUESTS_CA_BUNDLE", "")]))
    if len(files) == 1 and not settings.DEPUTY_CA_CERTIFICATES:
        return system
    content = b"\n".join([*(Path(file).read_bytes() for file in files), settings.DEPUTY_CA_CERTIFICATES.encode()])
    path = settings.DEPUTY_DATA_DIR / f"trusted-{hashlib.sha256(content).hexdigest()[:16]}.pem"
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)
    return str(path)


def proxy_for(url: str) -> str | None:
    """The proxy that HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY name for this URL. It may hold a password."""
    parts, named = urlsplit(url), getproxies()
    proxy, host = named.get(parts.scheme) or named.get("all"), parts.hostname or ""
    # Plain http is accepted on loopback because it stays on this machine.
    if not proxy or (parts.scheme == "http" and is_loopback(host)):
        return None
    if any(_exempts(entry, parts) for entry in named.get("no", "").lower().replace(",", " ").split()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, url: SplitResult) -> bool:
    """Each library reads NO_PROXY in its own way, so it is read here for all of them."""
    host = url.hostname or ""
    with suppress(ValueError):  # Either is a name.
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain = "." + entry.lstrip("*.")
    return entry == "*" or f".{host}".endswith(domain) or f".{url.netloc.lower()}".endswith(domain)


def for_httpx(url: str) -> dict[str, Any]:
    """Arguments for an httpx2 client that calls this URL's origin."""
    return through(proxy_for(url))


def through(proxy: str | None) -> dict[str, Any]:
    """Arguments for an httpx2 client that is shared between all origins that have this proxy."""
    hop = proxy and httpx2.Proxy(proxy, ssl_context=tls() if proxy.startswith("https:") else None)
    return {"verify": tls(), "proxy": hop, "trust_env": False}


def for_requests(url: str) -> dict[str, Any]:
    """Arguments for a call by requests."""
    return {"verify": ca_bundle(), "proxies": dict.fromkeys(("http", "https"), proxy_for(url) or "")}


def routed(session: "Session", **fixed: Any) -> "Session":
    """The same session of requests, with each of its calls made as `for_requests` says."""
    send = session.request

    def request(method: str, url: str, **options: Any) -> Any:
        return send(method, url, **options | for_requests(url) | fixed)

    session.request = request  # type: ignore[method-assign,assignment]
    return session


def cause(error: BaseException, url: str = "") -> str:
    """Why a connection failed, as a sentence. It quotes no library's message, which can hold a header or a URL."""
    kind = type(error).__name__
    return known_cause(error, url) or phrase("The connection failed (%(kind)s).", kind=kind)


def known_cause(error: BaseException, url: str = "") -> str:
    """As `cause`; but "" for an error that may not be about the connection at all."""
    chain = list(_chain(error))
    for link in chain:
        if isinstance(link, ssl.SSLCertVerificationError) and hasattr(link, "verify_code"):  # Not aiohttp's wrapper.
            return _certificate_fault(link.verify_code)
        if status := _proxy_status(link):
            if status == 407:
                return phrase("The proxy wants a user name and password, or refused the ones given (407).")
            return phrase("The proxy refused to connect to it (%(status)s).", status=status)
    unnamed = any(isinstance(link, socket.gaierror) for link in chain)
    refused = any(isinstance(link, ConnectionRefusedError) for link in chain)
    if (unnamed or refused) and url and proxy_for(url):
        return phrase("The proxy does not answer. Check HTTPS_PROXY and HTTP_PROXY.")
    if unnamed:
        return phrase("Its name was not found.")
    if refused:
        return phrase("It refused the connection.")
    if any(isinstance(link, TimeoutError | httpx2.TimeoutException) for link in chain):
        return phrase("It did not answer in time.")
    if any(isinstance(link, ssl.SSLError) and not isinstance(link, ssl.SSLWantReadError) for link in chain):
        return phrase("No secure connection could be agreed. Check that it speaks TLS on that port.")
    return ""


def _certificate_fault(code: int) -> str:
    if code == EXPIRED:
        return phrase("Its certificate has expired.")
    if code == NOT_YET_VALID:
        return phrase("Its certificate is not valid yet. Check this machine's clock.")
    if code in (WRONG_HOST, WRONG_ADDRESS):
        return phrase("Its certificate is for another host.")
    return phrase("Its certificate is not trusted. If a private CA signed it, name that CA in DEPUTY_CA_FILE.")


def _proxy_status(error: BaseException) -> int:
    if type(error).__name__ == "ClientHttpProxyError":  # By name, so that no process loads aiohttp for this.
        return getattr(error, "status", 0)
    worded = isinstance(error, httpx2.ProxyError) or type(error) is OSError
    return int(found[1]) if worded and (found := TUNNEL_STATUS.match(str(error))) else 0


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error and all that it wraps, in each way that the libraries do it."""
    waiting, seen = [error], set()
    while waiting:
        if id(link := waiting.pop(0)) not in seen:
            seen.add(id(link))
            yield link
            inner = (link.__cause__, link.__context__, *link.args, *getattr(link, "exceptions", ()))
            waiting += [item for item in inner if isinstance(item, BaseException)]

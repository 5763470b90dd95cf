"""What the address of a service may look like, whether it comes from the environment or from an admin."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from django.conf import settings

from approvals.base.phrases import phrase


def fault(url: str, http_hosts: Collection[str] | None = None) -> str:
    """What is wrong with the URL, as the end of a sentence about it; or "" if nothing is."""
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - raises for a port that is no number
    except ValueError as error:
        return phrase("is not a URL: %(error)s.", error=error)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable() or " " in url:
        return phrase("must start with https:// and name a host.")
    if parts.username is not None:
        return phrase("must not hold a user name or password.")
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        allowed = settings.DEPUTY_HTTP_HOSTS if http_hosts is None else http_hosts
        if parts.hostname not in allowed and "*" not in allowed:
            return phrase("must use https. Plain http is accepted on loopback, and for the hosts in DEPUTY_HTTP_HOSTS.")
    return ""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

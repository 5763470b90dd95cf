"""Which addresses a server may send Deputy and its people to, when it says where its sign-in is."""

import ipaddress
import socket
from urllib.parse import urlsplit

from approvals.base import addresses
from approvals.base.phrases import phrase
from assistant.identity.transport import same_origin
from sandbox.addresses import is_public


def fault(url: str, server_url: str, issuer: str) -> str:
    """What is wrong with the URL, as the end of a sentence about it; or "" if nothing is.

    Beyond the rules for every address, it may lead no further into the network than the server itself lies.
    """
    if wrong := addresses.fault(url):
        return wrong
    if same_origin(url, server_url) or (issuer and same_origin(url, issuer)):
        return ""
    if _zones(url) - {"public"} - (_zones(server_url) & {"loopback", "private"}):
        return phrase("leads into a private network, where the MCP server is not. An admin can enter it as the issuer.")
    return ""


def resolve(host: str) -> set[str]:
    """Empty for a name that only a proxy can look up."""
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()


def _zones(url: str) -> set[str]:
    return set(map(_zone, resolve(urlsplit(url).hostname or "")))


def _zone(address: str) -> str:
    if is_public(address):
        return "public"
    ip = ipaddress.ip_address(address)
    if ip.is_loopback:
        return "loopback"
    return "special" if ip.is_link_local or ip.is_unspecified or ip.is_global or ip.is_reserved else "private"

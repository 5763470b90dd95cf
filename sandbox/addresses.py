"""Which hosts and addresses may be reached. Pure functions: nothing here resolves or connects."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass

WEB_PORTS = (80, 443)
ENTRY = re.compile(
    r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*)\.?)(?::(?P<port>[0-9]{1,5}))?"
)
# IPv6 ranges that carry an IPv4 address, which might be a private one, and the retired site-local range.
DISGUISES = [
    ipaddress.ip_network(network)
    for network in ("::/96", "::ffff:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fec0::/10")
]
# Azure's platform address looks public, and answers only the machine itself.
PLATFORM = ipaddress.ip_address("168.63.129.16")


@dataclass(frozen=True)
class Host:
    """`name`, `*.name`, an address, or any of these with `:port`."""

    name: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Host":
        match = ENTRY.fullmatch(text.strip().lower()) if len(text) <= 260 else None
        if not match or not 0 < int(match["port"] or 1) < 65536:
            raise ValueError(f"{text[:80]!r} is not a host. Write it as name, *.name or name:port.")
        name = match["name"] or str(ipaddress.IPv6Address(match["v6"]))
        return cls(name, int(match["port"]) if match["port"] else None)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    def names(self, other: "Host") -> bool:
        return other.name == self.name or (self.name.startswith("*.") and other.name.endswith(self.name[1:]))

    @property
    def ports(self) -> set[int]:
        return {self.port} if self.port else set(WEB_PORTS)


def _parsed(entries: Iterable[str]) -> Iterable[Host]:
    """An entry that is no host allows nothing; `deputy doctor` points it out."""
    for entry in entries:
        try:
            yield Host.parse(entry)
        except ValueError:
            continue


def listed(host: Host, entries: Iterable[str]) -> bool:
    """Whether an egress list names the host. An entry without a port means the two web ports."""
    return any(entry.names(host) and entry.ports & host.ports for entry in _parsed(entries))


def is_source(host: Host, entries: Iterable[str]) -> bool:
    """Whether a list of source hosts names the host. There, an entry without a port means any."""
    return any(entry.names(host) and entry.port in (None, host.port) for entry in _parsed(entries))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    return ip.is_global and not ip.is_multicast and ip != PLATFORM and not any(ip in net for net in DISGUISES)


def may_dial(address: str, port: int, entries: Iterable[str]) -> bool:
    """Whether a listed name may lead to this address: a public one, or one that is listed exactly, with its port."""
    return is_public(address) or Host(str(ipaddress.ip_address(address)), port) in _parsed(entries)

"""The services at which a person can connect an account. An integration adds its own with `register`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from approvals.base.errors import Invalid
from assistant.identity.providers.base import Account, Begun, Flow, Provider
from assistant.identity.providers.github import GitHub
from assistant.identity.providers.microsoft import Microsoft

if TYPE_CHECKING:
    from assistant.identity.models import User

__all__ = ["Account", "Begun", "Flow", "Provider", "Stored", "all", "get", "is_stored", "open_to", "register"]


class Stored(NamedTuple):
    """Providers that admins add, whose names share a prefix."""

    prefix: str
    get: Callable[[str], Provider]  # Also for one that was deleted, as a chat may still wait for it.
    all: Callable[[], list[Provider]]


_registry: dict[str, Provider] = {}
_stored: dict[str, Stored] = {}


def register(provider: Provider | Stored) -> None:
    if isinstance(provider, Stored):
        _stored[provider.prefix] = provider
    else:
        _registry[provider.name] = provider


def get(name: str) -> Provider:
    for stored in _stored.values():
        if name.startswith(stored.prefix):
            return stored.get(name)
    if name not in _registry:
        raise Invalid(f"There is no provider named {name!r}. Choose from: {', '.join(_registry)}.")
    return _registry[name]


def all() -> list[Provider]:
    """Those that the environment sets up."""
    return list(_registry.values())


def is_stored(name: str) -> bool:
    return name.startswith(tuple(_stored))


def open_to(user: "User") -> list[Provider]:
    stored = (provider for each in _stored.values() for provider in each.all())
    return [provider for provider in (*all(), *stored) if provider.is_open_to(user)]


register(Microsoft())
register(GitHub())

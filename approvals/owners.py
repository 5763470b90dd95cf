"""An approval's owner is the app that asked for it. This is the one way in which approvals call upward."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from approvals.models import Approval
from approvals.preview import Preview

Rebuild = Callable[[Approval, dict[str, Any]], tuple[dict[str, Any], Preview]]


@dataclass(frozen=True)
class Owner:
    # These four run inside the transaction that changes the approval, so one that raises undoes the change.
    # Locks the owner's own rows before the approval's, for an owner that elsewhere locks in that order.
    lock: Callable[[Approval], object] = lambda approval: None
    # It is no longer pending, an approved one will never run, or its claim has lapsed.
    settled: Callable[[Approval], object] = lambda approval: None
    # The second approval takes the place of the first.
    replaced: Callable[[Approval, Approval], object] = lambda old, new: None
    # Something on its card is different.
    changed: Callable[[Approval], object] = lambda approval: None

    # Validates edited arguments and builds their preview. Raises Invalid. Without it, a card cannot be edited.
    rebuild: Rebuild | None = None
    # Whether a rejection with a comment means "try again like this". The card then offers Revise.
    revisable: Callable[[Approval], bool] = lambda approval: False


_owners: dict[str, Owner] = {}


def register(name: str, **hooks: Any) -> None:
    _owners[name] = Owner(**hooks)


def of(approval: Approval) -> Owner:
    if approval.owner not in _owners:
        raise ImproperlyConfigured(f"No installed app has registered {approval.owner!r} as an owner of approvals.")
    return _owners[approval.owner]

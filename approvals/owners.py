"""An approval's owner is the app that asked for it. This is the one way in which approvals call upward."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from django.core.exceptions import ImproperlyConfigured

from approvals.models import KIND, Approval
from approvals.preview import Attachment, Preview
from approvals.waiting import Wait

Rebuild = Callable[[Approval, dict[str, Any]], tuple[dict[str, Any], Preview]]


@dataclass(frozen=True)
class Action:
    """Something that a rule can name."""

    name: str
    kind: str = ""  # Shared by actions with the same effect. The pattern `kind:NAME` names them all.
    decider: str = "requester"  # Who decides when no rule matches.
    guarded: bool = True  # One that only reads asks nobody, so only a rule that denies it has any effect.
    permittable: bool = False  # Its card's items or recipients bound all that it does, so it can be permitted ahead.
    undoable: bool = False
    label: str = ""  # What people call it: a message id.


def _not_offered(approval: Approval, *more: object) -> NoReturn:
    raise ImproperlyConfigured(f"{approval.owner!r} made a card that needs a hook which it has not registered.")


@dataclass(frozen=True)
class Owner:
    # What it may ask for on behalf of this person; given None, on behalf of anyone.
    actions: Callable[[Any], Iterable[Action]] = lambda user: ()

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
    # Whether it takes the decision "revise" from the requester, beside a rejection with a comment.
    takes_changes: bool = False
    # For cards that have items, can be drafts, or have attachments. They may call a provider, and raise a Problem.
    undo: Callable[[Approval], object] = _not_offered
    save_draft: Callable[[Approval], object] = _not_offered
    attachment: Callable[[Approval, Attachment], bytes | None] = _not_offered
    # What keeps it from performing an approved action, if that is something that only it knows of.
    obstacle: Callable[[Approval], Wait | None] = lambda approval: None


_owners: dict[str, Owner] = {}


def register(name: str, **hooks: Any) -> None:
    _owners[name] = Owner(**hooks)


def of(approval: Approval) -> Owner:
    if approval.owner not in _owners:
        raise ImproperlyConfigured(f"No installed app has registered {approval.owner!r} as an owner of approvals.")
    return _owners[approval.owner]


def declared_actions() -> list[Action]:
    by_name = {action.name: action for owner in _owners.values() for action in owner.actions(None)}
    return [by_name[name] for name in sorted(by_name)]


def patterns() -> list[str]:
    """The kinds and names of the actions that need an approval."""
    guarded = [action for action in declared_actions() if action.guarded]
    return [*sorted({KIND + action.kind for action in guarded if action.kind}), *(action.name for action in guarded)]


def action_of(approval: Approval) -> Action:
    declared = of(approval).actions(approval.requester)
    return next((each for each in declared if each.name == approval.action), Action(approval.action))


def kind_of(approval: Approval) -> str:
    return action_of(approval).kind

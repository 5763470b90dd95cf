"""Changes to people. Each is audited in the transaction that makes it."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import count
from typing import Any
from zoneinfo import available_timezones

from django.contrib.auth.models import Group
from django.db import IntegrityError
from django.utils.translation import gettext as _

from approvals.actions import note_role_change
from approvals.audit import actions as audit
from approvals.audit.apps import AUDITORS
from approvals.base.errors import Conflict, Invalid
from approvals.base.text import is_hidden
from assistant.identity import access, connections, hooks, keys
from assistant.identity.models import User

JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling in Persian and in Indic scripts.


@cache
def time_zones() -> dict[str, str]:
    """Each zone's name, by its lower-case form."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def admins_exist() -> bool:
    return User.objects.filter(is_superuser=True, is_active=True).exists()


def free_username(wish: str) -> str:
    stem = re.sub(r"[^\w.+-]", "", wish.partition("@")[0].lower()).lstrip("-")[:100] or "user"
    names = (stem if number == 1 else f"{stem}{number}" for number in count(1))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())


@audit.atomic()
def add_user(
    username: str,
    *,
    name: str = "",
    email: str = "",
    admin: bool = False,
    groups: Iterable[str] = (),
    timezone: str = "",
    admitted_by: str = "",
    manager: User | None = None,
    by: User | None = None,
) -> User:
    """Groups are created as they are named."""
    user = User(username=username.strip(), email=email.strip(), timezone=_zone(timezone), admitted_by=admitted_by)
    user.first_name, user.last_name = _split(name)
    user.set_unusable_password()
    user.full_clean(validate_unique=False)
    taken = Conflict(_("There is already a user named %(name)s.") % {"name": user.username})
    if User.objects.filter(username__iexact=user.username).exists():
        raise taken
    try:
        user.save()
    except IntegrityError:
        raise taken from None
    _assign(user, admin, [group_named(group) for group in groups])
    audit.record("user.added", actor=by, subject=user, target=user, admitted_by=admitted_by, **_roles(user))
    if manager:
        set_manager(user, manager, by)
    if admin or user.groups.exists():
        note_role_change()
    return user


@audit.atomic()
def set_manager(user: User, manager: User | None, by: User | None = None) -> None:
    if manager == user:
        raise Invalid(_("Nobody can be their own manager."))
    stored = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    user.manager = manager
    if stored.manager != manager:
        User.objects.filter(pk=user.pk).update(manager=manager)
        before, after = (person and person.username for person in (stored.manager, manager))
        audit.record("user.manager_changed", actor=by, subject=user, target=user, before=before, after=after)
        note_role_change()


@audit.atomic()
def set_roles(user: User, *, admin: bool, groups: Iterable[Group], by: User | None = None) -> None:
    admins = access.lock_admins(by)
    if not admin:
        _keep_an_admin(admins, user)
    before = _roles(User.objects.select_for_update(no_key=True).get(pk=user.pk))
    _assign(user, admin, list(groups))
    if (after := _roles(user)) != before:
        audit.record("user.roles_changed", actor=by, subject=user, target=user, before=before, after=after)
        note_role_change()


@audit.atomic()
def update_profile(
    user: User,
    *,
    name: str | None = None,
    email: str | None = None,
    timezone: str | None = None,
    signature: str | None = None,
    by: User | None = None,
) -> None:
    wanted = {"email": email, "timezone": None if timezone is None else _zone(timezone), "signature": signature}
    if name is not None:
        wanted["first_name"], wanted["last_name"] = _split(name)
    stored = User.objects.get(pk=user.pk)
    changes = {field: value for field, value in wanted.items() if value not in (None, getattr(stored, field))}
    if changes:
        # Only these columns: saving the whole row could undo an offboarding.
        User.objects.filter(pk=user.pk).update(**changes)
        user.refresh_from_db(fields=list(changes))
        logged = changes | ({"signature": "changed"} if "signature" in changes else {})  # The log holds no content.
        audit.record("user.changed", actor=by, subject=user, target=user, **logged)


def shut_out(user: User, by: User | None = None) -> list[str]:
    """End everything that lets a person in, or lets Deputy act as them. Their history stays.

    Gives the providers at which a deleted token could not also be revoked.
    """
    with audit.atomic():
        _keep_an_admin(access.lock_admins(by), user)
        user.is_active = False
        user.set_unusable_password()  # A new random one. Sessions carry its hash, so none survives a reinstatement.
        user.save(update_fields=["is_active", "password"])
        user.links.all().delete()
        for key in user.api_keys.filter(revoked_at=None):
            keys.revoke(key, by)
        removed = [connections.remove(connection, by) for connection in user.connections.all()]
        audit.record("user.offboarded", actor=by, subject=user, target=user)
        note_role_change()
    try:
        hooks.offboarded(user, by)
    finally:
        unrevoked = [gone.provider for gone in removed if gone and not connections.revoke_at_provider(gone)]
    return unrevoked


@audit.atomic()
def reinstate(user: User, by: User | None = None) -> None:
    access.lock_admins(by)
    if User.objects.filter(pk=user.pk, is_active=False).update(is_active=True):
        audit.record("user.reinstated", actor=by, subject=user, target=user)
        note_role_change()
    user.is_active = True


def _keep_an_admin(admins: list[User], leaving: User) -> None:
    if admins == [leaving]:
        raise Conflict(_("Make someone else an admin first."), code="last_admin")


def _assign(user: User, admin: bool, groups: list[Group]) -> None:
    user.is_superuser = admin
    user.is_staff = admin or any(group.name == AUDITORS for group in groups)
    user.save(update_fields=["is_superuser", "is_staff"])
    user.groups.set(groups)


def _roles(user: User) -> dict[str, Any]:
    return {"admin": user.is_superuser, "groups": sorted(user.groups.values_list("name", flat=True))}


def group_named(name: str) -> Group:
    group = Group.objects.filter(name__iexact=name.strip()).first() or Group(name=name.strip())
    group.full_clean()
    group.save()
    return group


def _zone(name: str) -> str:
    if name.strip() and name.strip().lower() not in time_zones():
        raise Invalid(f"{name!r} is not a time zone. Use a name such as Europe/Paris or Asia/Shanghai.")
    return time_zones().get(name.strip().lower(), "")


def _split(name: str) -> tuple[str, str]:
    """Approvers read this name, so it may not hide or reorder anything."""
    visible = "".join(letter for letter in " ".join(name.split()) if letter in JOINERS or not is_hidden(letter))
    first, _space, last = visible[:150].partition(" ")
    return first, last

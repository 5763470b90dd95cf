"""Changes to people. Each is audited in the transaction that makes it."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from itertools import count
from zoneinfo import available_timezones

from django.contrib.auth.models import Group
from django.db import IntegrityError
from django.utils.translation import gettext as _

from approvals.actions import note_role_change
from approvals.audit import actions as audit
from approvals.base import names
from approvals.base.errors import Conflict, Invalid
from assistant.identity import access, connections, hooks, keys, roles
from assistant.identity import groups as group_actions
from assistant.identity.models import Connection, User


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
    groups: Collection[str] = (),
    timezone: str = "",
    admitted_by: str = "",
    manager: User | None = None,
    by: User | None = None,
) -> User:
    """Groups are created as they are named."""
    if admin or groups:
        access.lock_admins(by)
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
    hand = roles.Roles(admin, frozenset(group_actions.named(group, by) for group in groups))
    if given := hand.admin or hand.groups:
        roles.store(user, hand, roles.resulting(user, hand))
    facts = roles.held(user).summary()
    audit.record("user.added", actor=by, subject=user, target=user, admitted_by=admitted_by, **facts)
    if manager:
        set_manager(user, manager, by)
    if given:
        roles.follow_directory()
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


def set_roles(user: User, *, admin: bool, groups: Iterable[Group], by: User | None = None) -> None:
    """What they hold by hand. What they have from the directory, or through a group, stays."""
    roles.set_by_hand({user: roles.Roles(admin, frozenset(groups))}, by)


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
    return end_work(user, close_account(user, by), by)


@audit.atomic()
def close_account(user: User, by: User | None = None, *, disabled_in_directory: bool = False) -> list[Connection]:
    """The first half of an offboarding. Once it is committed, `end_work` must follow, with the connections given."""
    if access.lock_admins(by) == [user]:
        raise roles.last_admin()
    user.is_active, user.offboarding, user.disabled_in_directory = False, True, disabled_in_directory
    user.set_unusable_password()  # A new random one. Sessions carry its hash, so none survives a reinstatement.
    user.save(update_fields=["is_active", "offboarding", "disabled_in_directory", "password"])
    user.links.all().delete()
    for key in user.api_keys.filter(revoked_at=None):
        keys.revoke(key, by)
    removed = [connections.remove(connection, by) for connection in user.connections.all()]
    audit.record("user.offboarded", actor=by, subject=user, target=user)
    note_role_change()
    return [connection for connection in removed if connection]


def end_work(user: User, removed: Iterable[Connection] = (), by: User | None = None) -> list[str]:
    """The second half. If it fails, or the process dies first, a sweep does it again."""
    try:
        hooks.offboarded(user, by)
        User.objects.filter(pk=user.pk).update(offboarding=False)
    finally:
        unrevoked = [gone.provider for gone in removed if not connections.revoke_at_provider(gone)]
    return unrevoked


@audit.atomic()
def reinstate(user: User, by: User | None = None) -> None:
    access.lock_admins(by)
    if User.objects.filter(pk=user.pk, offboarding=True).exists():  # Else what they left would come back to life.
        raise Conflict(_("The work of %(name)s is still being ended. Try again in a minute.") % {"name": user.username})
    if User.objects.filter(pk=user.pk, is_active=False).update(is_active=True, disabled_in_directory=False):
        audit.record("user.reinstated", actor=by, subject=user, target=user)
        roles.follow_directory()
        note_role_change()
    user.is_active = True


def _zone(name: str) -> str:
    if name.strip() and name.strip().lower() not in time_zones():
        raise Invalid(f"{name!r} is not a time zone. Use a name such as Europe/Paris or Asia/Shanghai.")
    return time_zones().get(name.strip().lower(), "")


def _split(name: str) -> tuple[str, str]:
    first, _space, last = names.visible(name)[:150].partition(" ")
    return first, last

"""Who is an admin, an auditor or in a group.

A person holds what was set by hand, the groups in which the directory lists them, and the roles that all those groups
grant. `is_superuser` and `groups` hold the sum, so nothing else needs to know where a role came from.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from approvals.actions import note_role_change
from approvals.audit import actions as audit
from approvals.audit.apps import AUDITORS
from approvals.base.errors import Conflict
from assistant.identity import access
from assistant.identity.models import GroupProfile, User


@dataclass(frozen=True)
class Roles:
    admin: bool
    groups: frozenset[Group]

    def summary(self) -> dict[str, Any]:
        return {"admin": self.admin, "groups": sorted(group.name for group in self.groups)}


def held(user: User) -> Roles:
    return Roles(user.is_superuser, frozenset(user.groups.all()))


def by_hand(user: User) -> Roles:
    groups = frozenset(group for group in user.groups.all() if group.pk not in user.inherited_groups)
    return Roles(user.is_superuser and not user.inherited_admin, groups)


def resulting(user: User, hand: Roles) -> Roles:
    """What the person holds if this is set by hand."""
    groups = hand.groups | set(Group.objects.filter(profile__listed=user))
    granted = set(GroupProfile.objects.filter(group__in=groups).values_list("role", flat=True))
    if GroupProfile.Role.AUDITOR in granted:
        groups |= {Group.objects.get_or_create(name=AUDITORS)[0]}
    return Roles(hand.admin or GroupProfile.Role.ADMIN in granted, groups)


def last_admin() -> Conflict:
    return Conflict(_("Make someone else an admin first."), code="last_admin")


@audit.atomic()
def set_by_hand(wanted: Mapping[User, Roles], by: User | None) -> None:
    """Refused if it would leave no admin."""
    _settle(wanted, access.lock_admins(by), by, may_refuse=True)


@audit.atomic()
def follow_directory(people: Iterable[User] = ()) -> None:
    """After a change to where the directory lists these people. The last admin stays one until there is another."""
    admins = access.lock_admins(None)
    fresh = User.objects.filter(pk__in=[user.pk for user in people]).prefetch_related("groups")
    _settle({user: by_hand(user) for user in fresh}, admins, None, may_refuse=False)


def store(user: User, hand: Roles, roles: Roles, *, kept: bool = False) -> None:
    user.is_superuser, user.inherited_admin, user.kept_admin = roles.admin, roles.admin and not hand.admin, kept
    user.is_staff = roles.admin or any(group.name == AUDITORS for group in roles.groups)
    user.inherited_groups = sorted(group.pk for group in roles.groups - hand.groups)
    user.save(update_fields=["is_superuser", "inherited_admin", "kept_admin", "is_staff", "inherited_groups"])
    user.groups.set(roles.groups)


def _settle(hand: Mapping[User, Roles], admins: list[User], by: User | None, *, may_refuse: bool) -> None:
    people = User.objects.select_for_update(no_key=True).filter(pk__in=[user.pk for user in hand]).order_by("pk")
    before = {user: held(user) for user in people.prefetch_related("groups")}
    kept = [admin for admin in admins if admin.kept_admin]
    before |= {user: held(user) for user in kept}
    hand = {user: by_hand(user) for user in kept} | dict(hand)
    after = {user: resulting(user, hand[user]) for user in before}
    last = None
    untouched = [admin for admin in admins if admin not in after]
    if admins and not untouched and not any(roles.admin and user.is_active for user, roles in after.items()):
        if may_refuse and not kept:
            raise last_admin()
        last = (kept or admins)[0]
        after[last] = Roles(True, after[last].groups)
        if not kept:
            audit.record("user.last_admin_kept", subject=last, target=last)
    for user, roles in hand.items():
        store(user, roles, after[user], kept=user == last)
    changed = [user for user in before if before[user] != after[user]]
    for user in changed:
        facts: dict[str, Any] = {"before": before[user].summary(), "after": after[user].summary()}
        audit.record("user.roles_changed", actor=by, subject=user, target=user, **facts)
    if changed:
        note_role_change()

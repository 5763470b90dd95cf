"""Changes to groups. None is ever deleted: rules, models and servers are tied to them."""

from collections.abc import Collection, Iterable
from uuid import UUID

from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.audit.apps import AUDITORS
from approvals.base import names
from approvals.base.errors import Conflict, Invalid
from approvals.base.groups import find_group
from assistant.identity import access, roles
from assistant.identity.models import GroupProfile, User

MOST_GROUPS = 2000
LONGEST_NAME = 150


def named(name: str, by: User | None = None) -> Group:
    """Created if it is new."""
    return find_group(name) or add(name, by)


def free_name(name: str, own: Group | None = None) -> str:
    name = names.visible(name)
    if not 0 < len(name) <= LONGEST_NAME:
        raise Invalid(_("A group's name needs 1 to %(limit)s visible characters.") % {"limit": LONGEST_NAME})
    if (other := find_group(name)) and other != own:
        raise Conflict(_("There is already a group named %(name)s.") % {"name": other.name})
    return name


@audit.atomic()
def add(name: str, by: User | None = None) -> Group:
    access.lock_admins(by)  # So that two spellings of one name cannot be added at once.
    if Group.objects.count() >= MOST_GROUPS:
        raise Invalid(_("There can be at most %(limit)s groups.") % {"limit": MOST_GROUPS})
    group = Group.objects.create(name=free_name(name))
    audit.record("group.added", actor=by, target=group, name=group.name)
    return group


def profile_of(group: Group) -> GroupProfile:
    """Unsaved, if nothing was ever set."""
    return group.profile if hasattr(group, "profile") else GroupProfile(group=group)


def members_by_hand(group: Group) -> list[User]:
    return [user for user in User.objects.filter(groups=group) if group.pk not in user.inherited_groups]


def following_claims() -> QuerySet[GroupProfile]:
    return GroupProfile.objects.filter(scim_id=None).exclude(object_id=None)


def require_free_object_id(object_id: UUID | None, group: Group) -> None:
    if object_id and (other := GroupProfile.objects.filter(object_id=object_id).exclude(group=group.pk).first()):
        raise Conflict(_("The group %(name)s already has that object id.") % {"name": other})


@audit.atomic()
def change(
    group: Group, *, role: str, object_id: UUID | None, members: Collection[User], by: User | None = None
) -> None:
    """An admin's change. `members` are those who are in the group by hand."""
    access.lock_admins(by)
    profile, before = profile_of(group), members_by_hand(group)
    affected = set(before) ^ set(members)
    if (role, object_id) != (profile.role, profile.object_id):
        if group.name == AUDITORS:
            raise Invalid(f"{AUDITORS} is a role itself. Let another group grant it.")
        if profile.scim_id and object_id != profile.object_id:
            raise Invalid(f"SCIM keeps {group.name}, and sets its object id.")
        require_free_object_id(object_id, group)
        affected |= set(User.objects.filter(groups=group))
        if profile.pk and object_id != profile.object_id:
            profile.listed.clear()  # They were members of another group.
        profile.role, profile.object_id = role, object_id
        profile.save()
        audit.record("group.changed", actor=by, target=group, name=group.name, role=role, object_id=object_id)
    wanted = {}
    for user in User.objects.filter(pk__in=[user.pk for user in affected]).prefetch_related("groups"):
        hand = roles.by_hand(user)
        wanted[user] = roles.Roles(hand.admin, hand.groups | {group} if user in members else hand.groups - {group})
    roles.set_by_hand(wanted, by)


def follow_claim(user: User, object_ids: Iterable[str]) -> None:
    """At a sign-in: list the person in those of the groups that follow the claim which their token names."""
    claimed = {object_id.lower() for object_id in object_ids}
    wanted = {profile for profile in following_claims() if str(profile.object_id) in claimed}
    if wanted == set(following_claims().filter(listed=user)):
        return
    with audit.atomic(via="groups claim"):
        access.lock_admins(None)
        following = list(following_claims())
        user.listed_in.remove(*following)
        user.listed_in.add(*(profile for profile in following if str(profile.object_id) in claimed))
        roles.follow_directory([user])

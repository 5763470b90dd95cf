"""/Groups. SCIM sees only the members whom it listed itself, so it cannot remove one who was added by hand."""

from typing import Any
from uuid import uuid4

from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet
from scim2_models import UniquenessException

from approvals.audit import actions as audit
from approvals.audit.apps import AUDITORS
from approvals.base.errors import Conflict
from approvals.base.groups import find_group
from assistant.identity import groups, roles
from assistant.identity.models import GroupProfile, User
from assistant.identity.provisioning import as_object_id
from assistant.scim import people, schema

MODEL = schema.Group


def records() -> QuerySet[GroupProfile]:
    return GroupProfile.objects.exclude(scim_id=None).select_related("group").order_by("pk")


def narrowed_by(attribute: str, value: str) -> Q:
    """An index's share of the filter `attribute eq value`."""
    if attribute == "displayname":
        return Q(group=find_group(_local_name(value)))
    return Q(object_id=as_object_id(value)) if attribute == "externalid" else Q()


def show(record: GroupProfile) -> Any:
    group = schema.stored_resource(MODEL, "Group", record)
    listed = people.records().filter(user__listed_in=record).values_list("scim_id", flat=True)
    group.members = [schema.reference(scim_id) for scim_id in listed] or None
    return group


def create(sent: Any) -> GroupProfile:
    """A group that is already here, with that object id or that name, is taken over with its rules."""
    object_id, name = as_object_id(sent.external_id), _local_name(sent.display_name)
    same = Group.objects.filter(profile__object_id=object_id).first() if object_id else None
    record = groups.profile_of(same or groups.named(name))
    if record.scim_id or (object_id and record.object_id not in (None, object_id)):
        raise UniquenessException(detail=f"The group {record.group.name!r} already has that name or externalId.")
    if record.role and not same:  # Anyone in a tenant may be able to make a group, and to choose its name.
        raise UniquenessException(
            detail=f"The group {record.group.name!r} grants a role, so its name is not enough to take it over. "
            "Give it the Entra group's object id first, on its page in Deputy's admin."
        )
    record.scim_id = uuid4()
    audit.record("group.provisioned", target=record.group, name=record.group.name, object_id=object_id)
    update(record, sent)
    return record


def update(record: GroupProfile, sent: Any) -> None:
    group, object_id = record.group, as_object_id(sent.external_id)
    try:
        name = groups.free_name(_local_name(sent.display_name), own=group)
        groups.require_free_object_id(object_id, group)
    except Conflict as taken:
        raise UniquenessException(detail=taken.detail) from None
    if name != group.name:
        audit.record("group.renamed", target=group, before=group.name, name=name)
        group.name = name
        group.save()
    attributes = schema.attributes_of(sent, "members")
    members = people.named_by((member.value for member in sent.members or ()), "member")
    if not record.pk or attributes != record.attributes or members != set(record.listed.all()):
        record.attributes, record.object_id = attributes, object_id
        record.save()
        _list(record, members)


def delete(record: GroupProfile) -> None:
    """The group stays, with its rules and those who are members by hand."""
    record.scim_id, record.object_id, record.attributes = None, None, {}
    record.save()
    audit.record("group.deprovisioned", target=record.group, name=record.group.name)
    _list(record, set())


def _list(record: GroupProfile, members: set[User]) -> None:
    moved = members ^ set(record.listed.all())
    record.listed.set(members)
    roles.follow_directory(moved)


def _local_name(name: str) -> str:
    """Here, Auditors is a role. A department of that name must not get it by its name alone."""
    found = find_group(name)
    is_role = found.name == AUDITORS if found else name.strip().lower() == AUDITORS.lower()
    return f"{AUDITORS} (directory)" if is_role else name

"""/Users. A write runs in the server's transaction, which holds the admins' rows, so writes take turns."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from scim2_models import ConflictException, InvalidValueException, MutabilityException, UniquenessException

from approvals.audit import actions as audit
from assistant.identity import actions, provisioning, roles
from assistant.identity.models import ProvisionedPerson, User
from assistant.identity.provisioning import as_object_id
from assistant.scim import schema
from assistant.scim.schema import EnterpriseUser, Person

MODEL = Person
MOST_PEOPLE = 10_000
LONGEST_NAME = 256


def records() -> QuerySet[ProvisionedPerson]:
    return ProvisionedPerson.objects.exclude(scim_id=None).select_related("user__manager__provisioned").order_by("pk")


def narrowed_by(attribute: str, value: str) -> Q:
    """An index's share of the filter `attribute eq value`."""
    if attribute == "username":
        return Q(folded_name=value.lower())
    return Q(object_id=as_object_id(value)) if attribute == "externalid" else Q()


def show(record: ProvisionedPerson) -> Any:
    """Whether they are active, and their manager, are Deputy's own facts: an admin may have changed them."""
    person, user = schema.stored_resource(Person, "User", record), record.user
    if person.active is not None:
        person.active = user.is_active
    if user.manager and user.manager.is_provisioned:
        person[EnterpriseUser] = person[EnterpriseUser] or EnterpriseUser()
        person[EnterpriseUser].manager = schema.reference(user.manager.provisioned.scim_id)
    return person


def create(person: Any) -> ProvisionedPerson:
    """Someone who already signs in with that object id keeps their account."""
    object_id = _object_id(person)
    _require_free_name(person, None)
    if records().count() >= MOST_PEOPLE:
        raise InvalidValueException(detail=f"SCIM can keep at most {MOST_PEOPLE} people here.")
    record = ProvisionedPerson.objects.filter(object_id=object_id).first() if object_id else None
    if record and record.scim_id:
        raise UniquenessException(detail=f"The user {record.scim_id} already has the externalId {object_id}.")
    if record is None:
        user = provisioning.signing_in_as(object_id).first() if object_id else None
        if hasattr(user, "provisioned"):
            raise UniquenessException(detail=f"{user} signs in with that object id, and is provisioned already.")
        user = user or actions.add_user(actions.free_username(person.user_name), **_profile(person))
        record = ProvisionedPerson(user=user, object_id=object_id)
    record.scim_id = uuid4()
    audit.record("user.provisioned", subject=record.user, target=record.user, object_id=object_id)
    _apply(
        record, Person(active=record.user.is_active), person.model_copy(update={"active": person.active is not False})
    )
    return record


def update(record: ProvisionedPerson, person: Any) -> None:
    _require_free_name(person, record)
    if (object_id := _object_id(person)) != record.object_id:
        _tie(record, object_id)
    _apply(record, show(record), person)


def delete(record: ProvisionedPerson) -> None:
    user = record.user
    if user.is_active:
        _offboard(user)
    user.listed_in.remove(*user.listed_in.exclude(scim_id=None))
    roles.follow_directory([user])
    record.scim_id, record.attributes, record.folded_name = None, {}, ""
    record.save()
    audit.record("user.deprovisioned", subject=user, target=user, object_id=record.object_id)


def named_by(scim_ids: Iterable[str | None], what: str) -> set[User]:
    wanted = {as_object_id(text): text for text in scim_ids}
    found = {record.scim_id: record.user for record in records().filter(scim_id__in=wanted.keys() - {None})}
    for scim_id, text in wanted.items():
        if scim_id not in found:
            raise InvalidValueException(
                detail=f"The {what} {str(text)[:80]!r} is not the id of a user. Create them first."
            )
    return set(found.values())


def _apply(record: ProvisionedPerson, before: Any, person: Any) -> None:
    """Only what the directory has changed is carried over, so that the rest stays as a person or an admin set it."""
    user, earlier = record.user, _profile(before)
    actions.update_profile(
        user, **{field: value for field, value in _profile(person).items() if value != earlier[field]}
    )
    if (manager_id := _manager_id(person)) != _manager_id(before):
        # In Entra, the head of a company is often their own manager.
        managers = named_by([manager_id], "manager") - {user} if manager_id else set()
        actions.set_manager(user, next(iter(managers), None))
    attributes = schema.attributes_of(person, "password", "groups")
    attributes.get(EnterpriseUser.__schema__, {}).pop("manager", None)
    if attributes != record.attributes:
        record.attributes, record.folded_name = attributes, person.user_name.lower()
        record.save()
    if person.active is False and user.is_active:
        _offboard(user)
    elif person.active and user.disabled_in_directory:  # An admin's offboarding is not the directory's to undo.
        actions.reinstate(user)


def _offboard(user: User) -> None:
    removed = actions.close_account(user, disabled_in_directory=True)
    # The deactivation stands even if a step fails, and a sweep repeats them.
    transaction.on_commit(lambda: actions.end_work(user, removed), robust=True)


def _tie(record: ProvisionedPerson, object_id: UUID | None) -> None:
    user = record.user
    holder = provisioning.signing_in_as(object_id).first() if object_id else None
    if object_id and ProvisionedPerson.objects.filter(object_id=object_id).exists():
        raise UniquenessException(detail=f"Another user already has the externalId {object_id}.")
    if holder not in (None, user):
        raise ConflictException(
            detail=f"{holder.username} already signs in with that object id. If that is a second account of "
            f"{user.username}, run `deputy users offboard` and `deputy users free` on {holder.username}."
        )
    if holder is None and not provisioning.is_unused(user):
        raise MutabilityException(
            detail=f"The account {user.username} is in use, so its externalId cannot change: "
            "that would let someone else sign in to it."
        )
    record.object_id = object_id
    audit.record("user.provisioned", subject=user, target=user, object_id=object_id)


def _object_id(person: Any) -> UUID | None:
    if person.external_id and as_object_id(person.external_id) is None:
        raise InvalidValueException(
            detail=f"externalId must be the user's Entra object id, and {person.external_id[:80]!r} is not one. "
            "Entra sends mailNickname by default: in the attribute mappings, map objectId to externalId."
        )
    return as_object_id(person.external_id)


def _require_free_name(person: Any, own: ProvisionedPerson | None) -> None:
    if not 0 < len(person.user_name.strip()) <= len(person.user_name) <= LONGEST_NAME:
        raise InvalidValueException(detail=f"userName needs 1 to {LONGEST_NAME} characters.")
    if ProvisionedPerson.objects.filter(folded_name=person.user_name.lower()).first() not in (None, own):
        raise UniquenessException(detail=f"There is already a user with the userName {person.user_name!r}.")


def _profile(person: Any) -> dict[str, Any]:
    name = person.name and (
        " ".join(filter(None, [person.name.given_name, person.name.family_name])) or person.name.formatted
    )
    return {"name": person.display_name or name or "", "email": _address(person)}


def _address(person: Any) -> str:
    emails = sorted(person.emails or [], key=lambda email: (not email.primary, email.type != "work"))
    for address in filter(None, [*(email.value for email in emails), person.user_name]):
        with suppress(ValidationError):
            return User._meta.get_field("email").clean(address, None)
    return ""


def _manager_id(person: Any) -> str | None:
    extension = person[EnterpriseUser]
    return extension.manager.value if extension and extension.manager else None

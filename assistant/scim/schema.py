"""What the server takes and announces, and the ways in which Entra departs from the standard."""

import json
import re
from typing import Annotated, Any

import scim2_models as scim
from django.conf import settings
from pydantic import Field

from assistant.identity.models import ScimRecord

PAGE = 200
MOST_ATTRIBUTE_BYTES = 16_000
LONGEST_FILTER = 1000
MOST_OPERATIONS = 1000


class Email(scim.Email):
    value: str | None = None  # Stored as it was sent. The library refuses real companies' domains, such as `.local`.


class Manager(scim.Manager):
    ref: scim.Reference["User"] | None = Field(  # type: ignore[assignment]
        None, serialization_alias="$ref", validation_alias="$ref"
    )


class EnterpriseUser(scim.EnterpriseUser):
    """Where a person stands in the organisation."""

    manager: Manager | None = None


class User(scim.User[scim.AnyExtension]):
    """A person. externalId is their Entra object id."""

    emails: list[Email] | None = None  # type: ignore[assignment]


class Member(scim.ComplexAttribute):
    value: Annotated[str | None, scim.Mutability.immutable, scim.CaseExact.true] = None
    ref: Annotated[scim.Reference["User"] | None, scim.Mutability.immutable] = Field(
        None, serialization_alias="$ref", validation_alias="$ref"
    )


class Group(scim.Group):
    """A group of people. It cannot hold another group."""

    members: list[Member] | None = None  # type: ignore[assignment]


Person: Any = User[EnterpriseUser]
MANAGER = f"{EnterpriseUser.__schema__}:manager"

PROVIDER = scim.ScimProvider(
    models=[User, EnterpriseUser, Group],
    resource_types=[scim.ResourceType.from_resource(Person), scim.ResourceType.from_resource(Group)],
    config=scim.ServiceProviderConfig(
        patch=scim.Patch(supported=True),
        bulk=scim.Bulk(supported=False, max_operations=0, max_payload_size=0),
        filter=scim.Filter(supported=True, max_results=PAGE),
        change_password=scim.ChangePassword(supported=False),
        sort=scim.Sort(supported=False),
        etag=scim.ETag(supported=False),
        authentication_schemes=[
            scim.AuthenticationScheme(
                type=scim.AuthenticationScheme.Type.oauthbearertoken,
                name="API key",
                description="An admin's API key with the scope scim.",
            )
        ],
    ),
    policy=scim.ScimPolicy(
        unknown=scim.ScimPolicy.Unknown.ignore,
        remove_value_as_filter=scim.ScimPolicy.RemoveValue.apply,
        unmatched_path_filter=scim.ScimPolicy.UnmatchedPathFilter.create,
    ),
)


def location(kind: str, scim_id: object) -> str:
    return f"{settings.DEPUTY_BASE_URL}/scim/v2/{kind}s/{scim_id}"


def reference(scim_id: object) -> dict[str, str]:
    return {"value": str(scim_id), "$ref": location("User", scim_id)}


def stored_resource(model: Any, kind: str, record: ScimRecord) -> Any:
    resource = model.model_validate(record.attributes)
    resource.id = str(record.scim_id)
    resource.meta = scim.Meta(
        resource_type=kind,
        created=record.created_at,
        last_modified=record.changed_at,
        location=location(kind, record.scim_id),
    )
    return resource


def attributes_of(resource: Any, *left_out: str) -> dict[str, Any]:
    """What is stored as it was sent. Not `schemas`, where Entra names one that this server does not announce."""
    attributes = resource.model_dump()
    for name in ("id", "meta", "schemas", *left_out):
        attributes.pop(name, None)
    if len(json.dumps(attributes, ensure_ascii=False).encode()) > MOST_ATTRIBUTE_BYTES:
        raise scim.InvalidValueException(detail=f"The attributes are longer than {MOST_ATTRIBUTE_BYTES} bytes.")
    return attributes


def standard_filter(text: str) -> str:
    """Entra checks a reference with `id eq "..." and manager eq "..."`."""
    return re.sub(r'^(id eq "[\w-]+" and )manager eq ', rf"\1{MANAGER}.value eq ", text)


def standard_person(body: dict[str, Any]) -> dict[str, Any]:
    """Entra sends a manager as a bare id, and none as an empty one."""
    mended = {}
    for key, value in body.items():
        if key.lower() in ("manager", MANAGER.lower()):
            mended[key] = _manager(value)
        else:
            is_extension = key.lower() == EnterpriseUser.__schema__.lower() and isinstance(value, dict)
            mended[key] = standard_person(value) if is_extension else value
    return mended


def standard_patch(body: dict[str, Any]) -> dict[str, Any]:
    body = _lower_keys(body)
    if not isinstance(operations := body.get("operations"), list):
        return body
    if len(operations) > MOST_OPERATIONS:
        raise scim.PayloadTooLargeException(detail=f"A request can have at most {MOST_OPERATIONS} operations.")
    return body | {"operations": list(map(_operation, operations))}


def _operation(operation: Any) -> Any:
    if not isinstance(operation, dict):
        return operation
    operation = _lower_keys(operation)
    path, value = str(operation.get("path") or "").lower(), operation.get("value")
    is_removal = str(operation.get("op")).lower() == "remove"
    if is_removal and path == "members" and isinstance(value, list):
        return operation | {"value": list(map(_member, value))}
    if not path and isinstance(value, dict):
        return operation | {"value": standard_person(value)}
    if path.partition("[")[0] not in ("manager", MANAGER.lower()):
        return operation
    if is_removal or ("value" in operation and _manager(value) is None):
        return {"op": "remove", "path": MANAGER}
    return operation | {"path": MANAGER} | ({"value": _manager(value)} if value else {})


def _manager(value: Any) -> Any:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if value in ("", {"value": ""}):
        return None
    return {"value": value} if isinstance(value, str) else value


def _member(member: Any) -> Any:
    """Entra adds `"$ref": null`. The library would compare that too, find no such member, and leave them in."""
    return {"value": _lower_keys(member).get("value")} if isinstance(member, dict) else member


def _lower_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in fields.items()}

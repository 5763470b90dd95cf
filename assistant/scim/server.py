"""One SCIM request: who sent it, what it asks, and the answer or the error (RFC 7644)."""

import json
from collections.abc import Iterator
from typing import Any

import pydantic
import scim2_models as scim
import structlog
from django.core.exceptions import ValidationError
from django.db import InterfaceError, OperationalError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import translation
from scim2_models import Context
from scim2_models.path import Comparison, FilterNode, LogicalExpr

from approvals.audit import actions as audit
from approvals.base.errors import Problem
from approvals.base.scopes import SCIM
from approvals.base.text import storable_json
from assistant.identity import access, keys
from assistant.identity.models import ApiKey
from assistant.identity.provisioning import as_object_id
from assistant.scim import groups, people, schema

log = structlog.get_logger(__name__)

KINDS: dict[str, Any] = {"users": people, "groups": groups}


def respond(request: HttpRequest, path: str) -> HttpResponse:
    try:
        with schema.PROVIDER, translation.override("en"):
            return _route(request, _authenticate(request), path.strip("/"))
    except scim.SCIMException as refusal:
        error = refusal.to_error()
    except pydantic.ValidationError as invalid:
        error = scim.Error.from_validation_errors(invalid)[0]
    except ValidationError as invalid:
        error = scim.InvalidValueException(detail=" ".join(invalid.messages)).to_error()
    except Problem as problem:
        error = scim.Error(status=problem.status, detail=problem.detail)
        if problem.status == 422:
            error = scim.InvalidValueException(detail=problem.detail).to_error()
    except RecursionError:
        error = scim.InvalidSyntaxException(detail="The request is nested too deeply.").to_error()
    except (InterfaceError, OperationalError):
        log.exception("database error")
        error = scim.Error(status=503, detail="The database does not answer. Try again shortly.")
    # Not the detail, which may quote a person's attributes. The directory's own log has it.
    log.info("SCIM request refused", status=error.status, kind=error.scim_type)
    response = _json(error.model_dump(), error.status or 400)
    if error.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def _authenticate(request: HttpRequest) -> ApiKey:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() != "bearer" or (key := keys.find(token.strip())) is None:
        raise scim.UnauthorizedException(detail="Send an admin's API key as 'Authorization: Bearer KEY'.")
    if SCIM not in key.scopes:
        raise scim.ForbiddenException(detail="This needs a key with the scope scim.")
    if not key.user.is_superuser:
        raise scim.ForbiddenException(detail="The key's owner is no longer an admin. Use another admin's key.")
    return key


def _route(request: HttpRequest, key: ApiKey, path: str) -> HttpResponse:
    endpoint, _, name = path.partition("/")
    kind, method = KINDS.get(endpoint.lower()), request.method
    if endpoint == ".search" or (kind and name == ".search"):
        kinds = [kind] if kind else [people, groups]
        return _search(kinds, _body(request)) if method == "POST" else _not_allowed("POST")
    if kind is None:
        return _describe(request, endpoint.lower(), name)
    if method == "GET" and not name:
        return _search([kind], {"schemas": [scim.SearchRequest.__schema__], **_query(request)})
    allowed = ["GET", "PUT", "PATCH", "DELETE"] if name else ["GET", "POST"]
    if method not in allowed:
        return _not_allowed(*allowed)
    shown = scim.ResponseParameters[kind.MODEL].model_validate(_query(request))  # type: ignore[name-defined]
    if method != "GET":
        body = {} if method == "DELETE" else _body(request)
        with audit.atomic(via="SCIM", key=str(key.pk)):
            access.lock_admins(key.user)
            name = _write(kind, str(method), name, body)
    # Entra asks that a changed group is not sent back with all its members.
    if method == "DELETE" or (method == "PATCH" and kind is groups and not shown.attributes):
        return HttpResponse(status=204, content_type="application/scim+json")
    resource = kind.show(_record(kind, name))
    answer = resource.model_dump(scim_ctx=Context.RESOURCE_QUERY_RESPONSE, response_parameters=shown)
    response = _json(answer, 201 if method == "POST" else 200)
    response["Location"] = resource.meta.location
    return response


def _write(kind: Any, method: str, name: str, body: dict[str, Any]) -> str:
    """Gives the resource's id."""
    body = schema.standard_patch(body) if method == "PATCH" else schema.standard_person(body)
    if method == "POST":
        return str(kind.create(kind.MODEL.model_validate(body, scim_ctx=Context.RESOURCE_CREATION_REQUEST)).scim_id)
    record = _record(kind, name)
    if method == "DELETE":
        kind.delete(record)
    elif method == "PUT":
        kind.update(record, kind.MODEL.model_validate(body, scim_ctx=Context.RESOURCE_REPLACEMENT_REQUEST))
    else:
        resource = kind.show(record)
        scim.PatchOp[kind.MODEL].model_validate(body, scim_ctx=Context.RESOURCE_PATCH_REQUEST).patch(resource)
        kind.update(record, resource)
    return name


def _record(kind: Any, name: str) -> Any:
    if (record := kind.records().filter(scim_id=as_object_id(name)).first()) is None:
        raise scim.NotFoundException(detail="There is no such resource. It may have been deleted.")
    return record


def _search(kinds: list[Any], asked: dict[str, Any]) -> HttpResponse:
    if isinstance(text := asked.get("filter"), str):
        if len(text) > schema.LONGEST_FILTER:
            raise scim.InvalidFilterException(detail=f"A filter can have at most {schema.LONGEST_FILTER} characters.")
        asked["filter"] = schema.standard_filter(text)
    model = kinds[0].MODEL | kinds[-1].MODEL
    search = scim.SearchRequest[model].model_validate(asked, scim_ctx=Context.SEARCH_REQUEST)  # type: ignore[valid-type]
    found = [(kind, record) for kind in kinds for record in _matching(kind, search.filter)]
    start, count = search.start_index or 1, schema.PAGE if search.count is None else min(search.count, schema.PAGE)
    page = [kind.show(record) for kind, record in found[start - 1 :][:count]]
    return _listing(page, len(found), start, search)


def _matching(kind: Any, wanted: Any) -> list[Any]:
    """An index picks the candidates where it can, and the library judges each."""
    if wanted is None:
        return list(kind.records())
    candidates = kind.records().filter(*_narrowing(kind, wanted.ast))
    return [record for record in candidates if wanted.match(kind.show(record))]


def _narrowing(kind: Any, node: FilterNode) -> Iterator[Q]:
    if isinstance(node, LogicalExpr) and node.op == "and":
        for term in node.terms:
            yield from _narrowing(kind, term)
    elif isinstance(node, Comparison) and node.op == "eq" and isinstance(node.value, str):
        attribute, value = node.attr_path.attr.lower(), storable_json(node.value)
        yield Q(scim_id=as_object_id(value)) if attribute == "id" else kind.narrowed_by(attribute, value)


def _describe(request: HttpRequest, endpoint: str, name: str) -> HttpResponse:
    provider = schema.PROVIDER
    described: Any = {
        "serviceproviderconfig": [provider.config],
        "schemas": provider.schemas,
        "resourcetypes": provider.resource_types,
    }.get(endpoint)
    if endpoint in ("bulk", "me"):
        raise scim.NotImplementedException(detail="This server has neither /Bulk nor /Me.")
    if not (found := [each for each in described or () if not name or each.id == name]):
        raise scim.NotFoundException(detail="There is no such endpoint. /ResourceTypes lists those that there are.")
    if request.method != "GET":
        return _not_allowed("GET")
    if name or endpoint == "serviceproviderconfig":
        return _json(found[0].model_dump(scim_ctx=Context.RESOURCE_QUERY_RESPONSE))
    return _listing(found, len(found), 1, None)


def _listing(page: list[Any], total: int, start: int, shown: Any) -> HttpResponse:
    resources = [each.model_dump(scim_ctx=Context.RESOURCE_QUERY_RESPONSE, response_parameters=shown) for each in page]
    counts = {"totalResults": total, "startIndex": start, "itemsPerPage": len(page)}
    return _json({"schemas": [scim.ListResponse.__schema__], **counts, "Resources": resources})


def _query(request: HttpRequest) -> dict[str, str]:
    return {name: value for name, value in request.GET.dict().items() if value}


def _body(request: HttpRequest) -> dict[str, Any]:
    try:
        body = json.loads(request.body)
    except ValueError as error:
        raise scim.InvalidSyntaxException(detail=f"The body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise scim.InvalidSyntaxException(detail="The body must be a JSON object.")
    return storable_json(body)


def _not_allowed(*methods: str) -> HttpResponse:
    response = _json(scim.Error(status=405, detail=f"This endpoint takes {', '.join(methods)}.").model_dump(), 405)
    response["Allow"] = ", ".join(methods)
    return response


def _json(body: dict[str, Any], status: int = 200) -> HttpResponse:
    return JsonResponse(body, status=status, content_type="application/scim+json")

"""The HTTP API: each app's routes, behind one authentication and one error format."""

import json
from typing import Any

import structlog
from csp.decorators import csp_update
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

import approvals.api
import assistant.web.api
import sandbox.api
from approvals.base.errors import Problem
from assistant.identity.authentication import AUTHENTICATORS

log = structlog.get_logger(__name__)


class ObjectParser(Parser):
    """Ninja would read a list's or a string's attributes as if they were the body's fields."""

    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = json.loads(request.body)
        if not isinstance(body, dict):
            raise TypeError("The body is not a JSON object.")
        return body


api = NinjaAPI(
    title="Deputy",
    description='Send `Authorization: Bearer KEY`, or use the browser\'s session. Errors are `{"code", "detail"}`.',
    auth=AUTHENTICATORS,
    parser=ObjectParser(),
    urls_namespace="api",
    docs=Swagger({"validatorUrl": None, "deepLinking": False}),  # Deep links would be links inside buttons.
    docs_decorator=csp_update({"img-src": ["'self'", "data:"]}),  # Swagger's style sheet carries its icons.
)
api.add_router("", assistant.web.api.router)
api.add_router("", sandbox.api.router)
api.add_router("", approvals.api.router)


def error(status: int, code: str, detail: str, url: str = "") -> HttpResponse:
    return JsonResponse({"code": code, "detail": detail} | ({"url": url} if url else {}), status=status)


@api.exception_handler(Problem)
def problem(request: HttpRequest, exception: Problem) -> HttpResponse:
    return error(exception.status, exception.code, exception.translated, exception.url)


@api.exception_handler(Http404)
def not_found(request: HttpRequest, exception: Http404) -> HttpResponse:
    return error(404, "not_found", _("There is no such object."))


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, exception: AuthenticationError) -> HttpResponse:
    return error(401, "unauthenticated", _("Sign in, or send a valid key as 'Authorization: Bearer KEY'."))


@api.exception_handler(HttpError)
def refused(request: HttpRequest, exception: HttpError) -> HttpResponse:
    if isinstance(cause := exception.__cause__, ValueError | TypeError | RecursionError):
        where = f" ({cause})" if isinstance(cause, json.JSONDecodeError) else ""
        return error(400, "bad_request", f"The body must be a JSON object in UTF-8{where}.")
    if "CSRF" in str(exception):
        return error(403, "csrf_failed", "With a session, send the csrftoken cookie's value as X-CSRFToken.")
    return error(exception.status_code, "bad_request" if exception.status_code == 400 else "refused", str(exception))


@api.exception_handler(InterfaceError)
@api.exception_handler(OperationalError)
def database_down(request: HttpRequest, exception: Exception) -> HttpResponse:
    log.error("database error", exc_info=exception)
    return error(503, "unavailable", _("The database does not answer. Try again shortly."))


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, exception: ValidationError) -> HttpResponse:
    faults = (
        f"{'.'.join(map(str, fault['loc'][2:] or fault['loc'][1:]))}: {fault['msg']}" for fault in exception.errors
    )
    return error(422, "invalid", "; ".join(faults))

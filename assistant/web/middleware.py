"""Promises about HTTP that no single view can keep: a bounded body, one API error format, probes for any Host."""

import json
import re
import sys
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views import defaults

from assistant.files import reading

API_PATH = re.compile(r"/(api|invocations(?!/playground)|tasks|ping|health|ready)(/|$)")
PROBES = ("/ping", "/health", "/ready", "/metrics")
TASK_BODY_LIMIT = 70 * 1024 * 1024  # A 50 MB archive, in base64.
LARGER_BODIES = {("POST", "/tasks"): TASK_BODY_LIMIT, ("POST", "/api/files"): reading.LARGEST + 64 * 1024}
ERRORS = {
    400: ("bad_request", "The request is malformed, or its Host is not the one in DEPUTY_BASE_URL."),
    404: ("not_found", "There is no such route or object."),
    405: ("method_not_allowed", "This route does not take that method; the Allow header lists those that it does."),
    500: ("server_error", "Something went wrong. The server's log has the cause."),
    503: ("unavailable", "The database does not answer. Try again shortly."),
}

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
Respond = Callable[[HttpRequest], HttpResponse]


class BodyLimit:
    """ASGI middleware, because Django stores the whole body before any of its own runs."""

    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self.application = application

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        limit = LARGER_BODIES.get((scope["method"], scope["path"]), settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        declared = dict(scope["headers"]).get(b"content-length", b"")
        if declared.isdigit() and (len(declared) > 18 or int(declared) > limit):
            return await self.refuse(scope, send, limit)
        received = 0

        async def counted() -> Event:
            nonlocal received
            event = await receive()
            received += len(event.get("body", b""))
            if received <= limit:
                return event
            await self.refuse(scope, send, limit)
            return {"type": "http.disconnect"}

        await self.application(scope, counted, send)

    async def refuse(self, scope: Event, send: Send, limit: int) -> None:
        detail = f"The request body is larger than {limit // 2**20} MB."
        kind, body = b"application/json", _error("too_large", detail)
        if scope["path"].startswith("/scim/"):
            error = {"schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"], "status": "413", "detail": detail}
            kind, body = b"application/scim+json", json.dumps(error).encode()
        headers = [(b"content-type", kind), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 413, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def probes_for_any_host(get_response: Respond) -> Respond:
    """Load balancers and Prometheus call a process by its address. These routes make no use of the Host."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info in PROBES:
            request.META["HTTP_HOST"] = "localhost"
        return get_response(request)

    return middleware


def api_errors(get_response: Respond) -> Respond:
    """Django and the router answer some mistakes themselves, as HTML or plain text."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_json = response.get("Content-Type", "").startswith("application/json")
        if response.status_code >= 400 and not is_json and API_PATH.match(request.path):
            status = HTTPStatus(response.status_code)
            response.content = _error(*ERRORS.get(status, (status.name.lower(), f"{status.description}.")))
            response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return middleware


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's error page, as a 503 when it is the database that failed, so that the request may be sent again."""
    response = defaults.server_error(request)
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
    return response


def _error(code: str, detail: str) -> bytes:
    return json.dumps({"code": code, "detail": detail}).encode()

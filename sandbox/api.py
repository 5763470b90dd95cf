from datetime import datetime
from typing import Any, Literal

import pydantic
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from ninja import Field, Query, Router, Schema
from ninja import Status as Answer

from approvals.audit import paging
from approvals.base.errors import Invalid, Problem, TooLarge, explain
from approvals.base.scopes import require_scope
from approvals.base.text import storable
from sandbox import access, actions, decisions, follow_ups, payloads, streaming
from sandbox.models import Artifact, Kind, Status, Task
from sandbox.spec import MAX_INSTRUCTIONS, Name, Spec
from sandbox.workspace.sources import MAX_INLINE_MB

router = Router(tags=["Coding tasks"])

MB = 1 << 20
MAX_BODY = MAX_INLINE_MB * MB * 7 // 5 + MB  # base64 with its line breaks, and the rest of the request


class PendingDecision(Schema):
    decision_id: str
    kind: Kind
    summary: str
    options: list[str]
    expires_at: str
    escalated: bool
    url: str


class TaskOut(Schema):
    task_id: str
    status: Status
    mode: str
    title: str
    created_at: datetime
    ended_at: datetime | None
    reason: str
    plan: str
    summary: str
    pending_decisions: list[PendingDecision]
    metadata: dict[str, Any]
    resource_limits: dict[str, Any]
    model: str
    tokens_used: int
    cost: float
    last_event_id: int
    url: str
    follows: str | None
    base_commit: str


class TaskList(Schema):
    items: list[TaskOut]
    next_cursor: str | None


class TaskDecision(Schema):
    decision_id: str
    choice: Literal["approve", "reject", "revise", "abort"]
    feedback: str | None = None
    idempotency_key: str | None = Field(None, max_length=200)


class FollowUp(Schema):
    instructions: str = Field(max_length=MAX_INSTRUCTIONS)
    task_id: Name | None = None


class ArtifactOut(Schema):
    artifact_id: str
    type: Artifact.Type
    filename: str
    size: int
    download_url: str


class ArtifactList(Schema):
    items: list[ArtifactOut]
    next_cursor: None = None


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """A JSON schema without references, which would not resolve inside the OpenAPI document."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    target = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    return {key: _inlined(value, definitions) for key, value in (target | schema).items() if not key.startswith("$")}


_schema = Spec.model_json_schema()
REQUEST_BODY = {"required": True, "content": {"application/json": {"schema": _inlined(_schema, _schema["$defs"])}}}


def _task(request: HttpRequest, task_id: str) -> Task:
    require_scope(request, "tasks")
    return access.access_task(request.user, task_id)


def _read_spec(request: HttpRequest) -> Spec:
    """Not through ninja, which would stop at the 1 MB that other requests may have."""
    body = request.read(MAX_BODY + 1)
    if len(body) > MAX_BODY:
        raise TooLarge(f"The request is too large. An archive may have {MAX_INLINE_MB} MB; else give a tarball_url.")
    try:
        spec = Spec.model_validate_json(body)
    except pydantic.ValidationError as error:
        refusal = Problem if error.errors()[0]["type"] == "json_invalid" else Invalid
        raise refusal(explain(error)[:2000]) from None
    if len(spec.model_dump_json(exclude={"workspace": {"tarball_inline_b64"}})) > MB:
        raise TooLarge("Apart from its archive, a request may have 1 MB.")
    return spec


@router.post("/tasks", response={201: TaskOut}, openapi_extra={"requestBody": REQUEST_BODY})
def submit_task(request: HttpRequest) -> Answer[dict[str, Any]]:
    require_scope(request, "tasks")
    return Answer(201, payloads.of_task(actions.submit(request.user, _read_spec(request))))


@router.get("/tasks", response=TaskList)
def list_tasks(
    request: HttpRequest,
    status: Status | None = None,
    cursor: str | None = None,
    limit: int = Query(50, ge=1, le=200),
) -> dict[str, Any]:
    """Your tasks, newest first."""
    require_scope(request, "tasks")
    rows = access.tasks_of(request.user).select_related("follows")
    page = paging.page(rows.filter(status=status) if status else rows, cursor, size=limit)
    return {"items": [payloads.of_task(task) for task in page.items], "next_cursor": page.next_cursor}


@router.get("/tasks/{task_id}", response=TaskOut)
def get_task(request: HttpRequest, task_id: str) -> dict[str, Any]:
    return payloads.of_task(_task(request, task_id))


@router.delete("/tasks/{task_id}", response={204: None})
def delete_task(request: HttpRequest, task_id: str) -> HttpResponse:
    """Remove an ended task, with its events and artifacts."""
    actions.delete(_task(request, task_id), request.user)
    return HttpResponse(status=204)


@router.get("/tasks/{task_id}/events")
def task_events(request: HttpRequest, task_id: str) -> StreamingHttpResponse:
    """Server-sent events: all after the one that `Last-Event-ID` names, until the task has ended."""
    task = _task(request, task_id)
    after = request.headers.get("Last-Event-ID", "").strip() or "0"
    if not after.isdecimal() or len(after) > 9:
        raise Invalid("Last-Event-ID must be the id of an event, which is a whole number.")
    return streaming.events(task, int(after))


@router.post("/tasks/{task_id}/decisions", response=TaskOut)
def decide_task(request: HttpRequest, task_id: str, body: TaskDecision) -> dict[str, Any]:
    task = _task(request, task_id)
    via, key = require_scope(request, "approve").via, storable(body.idempotency_key or "")
    decisions.answer(task, request.user, body.decision_id, body.choice, via=via, feedback=body.feedback or "", key=key)
    return get_task(request, task_id)


@router.post("/tasks/{task_id}/abort", response=TaskOut)
def abort_task(request: HttpRequest, task_id: str) -> dict[str, Any]:
    """Stop the task. What it has made so far is kept. One that has ended stays as it is."""
    actions.abort(_task(request, task_id), request.user)
    return get_task(request, task_id)


@router.post("/tasks/{task_id}/follow-ups", response={201: TaskOut})
def follow_up_task(request: HttpRequest, task_id: str, body: FollowUp) -> Answer[dict[str, Any]]:
    """Start a task that goes on from this one's files. Its patch holds the changes of both."""
    earlier = _task(request, task_id)
    spec = follow_ups.spec_for(earlier, body.instructions, body.task_id)
    return Answer(201, payloads.of_task(actions.submit(request.user, spec, follows=earlier)))


@router.get("/tasks/{task_id}/artifacts", response=ArtifactList)
def list_artifacts(request: HttpRequest, task_id: str) -> dict[str, Any]:
    return {"items": [payloads.of_artifact(artifact) for artifact in _task(request, task_id).downloads]}


@router.get("/tasks/{task_id}/artifacts/{artifact_id}")
def get_artifact(request: HttpRequest, task_id: str, artifact_id: str) -> StreamingHttpResponse:
    return streaming.download(access.access_artifact(_task(request, task_id), artifact_id))

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from ninja import Status as Answer

from approvals import access, actions, outstanding, quorum
from approvals.audit import paging
from approvals.base.scopes import Grant, require_scope
from approvals.base.text import storable_json
from approvals.models import Approval, Outcome, Status
from approvals.preview import ItemState
from approvals.waiting import WaitsFor

router = Router(tags=["Approvals"])


class VoteOut(Schema):
    voter: str
    decision: Literal["approve", "reject", "revise"]
    comment: str
    via: str
    created_at: datetime


class ApprovalOut(Schema):
    id: UUID
    action: str
    arguments: dict[str, Any]
    preview: dict[str, Any]
    marks: list[str]
    digest: str
    status: Status
    awaiting: str
    outcome: Outcome | None
    expires_at: datetime
    requester: str
    confirmed: bool
    votes: list[VoteOut]
    outcome_detail: str
    item_outcomes: list[ItemState]
    can_be_undone: bool
    reason: str
    replaces: UUID | None
    created_at: datetime
    url: str


class ApprovalList(Schema):
    items: list[ApprovalOut]
    next_cursor: str | None


class Decision(Schema):
    decision: Literal["approve", "reject", "revise"]
    digest: str
    comment: str | None = None
    items: list[int] | None = Field(
        None, max_length=1000, description="With approve: the positions to keep of a batch."
    )
    allow_for: int | None = Field(None, description="With approve: also give a standing permission, for these seconds.")


class Seen(Schema):
    digest: str


class Edit(Schema):
    arguments: dict[str, Any]
    digest: str


class PermissionOut(Schema):
    id: UUID
    action: str
    limit: dict[str, Any]
    used: int
    uses_left: int
    created_at: datetime
    expires_at: datetime


class PermissionList(Schema):
    items: list[PermissionOut]
    next_cursor: str | None


class OutstandingOut(Schema):
    kind: str
    id: UUID
    title: str
    detail: str
    waits_for: WaitsFor
    explanation: str
    until: datetime | None
    held_by_stop_switch: bool
    withdrawable: bool
    created_at: datetime
    expires_at: datetime | None
    url: str


class OutstandingList(Schema):
    items: list[OutstandingOut]
    more: bool
    left_out: list[str]


def describe(approval: Approval) -> dict[str, Any]:
    votes = [
        {
            "voter": vote.voter.get_username(),
            "decision": "approve" if vote.approve else "revise" if vote.revise else "reject",
            "comment": vote.comment,
            "via": vote.via,
            "created_at": vote.created_at,
        }
        for vote in approval.votes.all()
    ]
    computed = {
        "awaiting": quorum.awaiting(approval),
        "preview": {name: value for name, value in approval.preview.items() if name != "bound"},
        "requester": approval.requester.get_username(),
        "votes": votes,
        "item_outcomes": [outcome["state"] for outcome in approval.item_outcomes],
        "replaces": approval.replaces_id,
        "url": approval.link,
    }
    return {name: getattr(approval, name) for name in ApprovalOut.model_fields if name not in computed} | computed


@router.get("/api/approvals", response=ApprovalList)
def list_approvals(
    request: HttpRequest,
    status: Status | None = None,
    cursor: str | None = None,
    limit: int = Query(50, ge=1, le=200),
) -> dict[str, Any]:
    """Your own requests and those that you are asked to decide, newest first."""
    rows = access.approvals_of(request.user, few=status == Status.PENDING)
    rows = rows.filter(status=status) if status else rows
    page = paging.page(rows.prefetch_related("requester", "votes__voter", "requirements"), cursor, size=limit)
    return {"items": [describe(approval) for approval in page.items], "next_cursor": page.next_cursor}


@router.get("/api/approvals/{id}", response=ApprovalOut)
def get_approval(request: HttpRequest, id: str) -> dict[str, Any]:
    return describe(access.access_approval(request.user, id))


@router.post("/api/approvals/{id}/decision", response=ApprovalOut)
def decide(request: HttpRequest, id: str, body: Decision) -> dict[str, Any]:
    """Approve, reject or ask to change exactly what the digest stands for. With `items`, a new request is given."""
    approval = access.access_approval(request.user, id)
    via = require_scope(request, "approve").via
    if via == "page" and request.user.is_staff and request.headers.get("X-Deputy-Page") == "admin":
        via = "admin"
    vote: dict[str, Any] = {"digest": body.digest, "comment": body.comment or "", "via": via}
    vote["allow_for"] = body.allow_for
    if body.decision == "approve" and body.items is not None:
        return describe(actions.approve_items(approval, request.user, body.items, **vote))
    approve, revise = body.decision == "approve", body.decision == "revise"
    return describe(actions.decide(approval, request.user, approve=approve, revise=revise, **vote))


@router.post("/api/approvals/{id}/undo", response=ApprovalOut)
def undo(request: HttpRequest, id: str) -> dict[str, Any]:
    """Put back those items of your own request that are still as Deputy left them. 409 if there are none."""
    approval = access.access_approval(request.user, id)
    require_scope(request, "approve")
    return describe(actions.undo(approval, request.user))


@router.post("/api/approvals/{id}/draft", response=ApprovalOut)
def save_draft(request: HttpRequest, id: str, body: Seen) -> dict[str, Any]:
    """Save your own waiting mail in Drafts, and cancel the request to send it."""
    approval = access.access_approval(request.user, id)
    require_scope(request, "approve")
    return describe(actions.save_draft(approval, request.user, body.digest))


@router.post("/api/approvals/{id}/edit", response=ApprovalOut)
def edit(request: HttpRequest, id: str, body: Edit) -> dict[str, Any]:
    """Replace your own request with one that has these arguments. No vote carries over."""
    approval = access.access_approval(request.user, id)
    require_scope(request, "approve")
    return describe(actions.edit(approval, request.user, storable_json(body.arguments), body.digest))


@router.post("/api/approvals/{id}/withdraw", response=ApprovalOut)
def withdraw(request: HttpRequest, id: str) -> dict[str, Any]:
    """Take back your own request, if it has not started."""
    approval = access.access_approval(request.user, id)
    require_scope(request, "approve")
    return describe(actions.withdraw(approval, request.user))


@router.get("/api/permissions", response=PermissionList)
def list_permissions(request: HttpRequest) -> dict[str, Any]:
    """Your standing permissions that can still be used, newest first."""
    require_scope(request, "approve")
    return {"items": list(access.permissions_of(request.user).live()), "next_cursor": None}


@router.delete("/api/permissions/{id}", response={204: None})
def revoke_permission(request: HttpRequest, id: str) -> Answer[None]:
    """What it approved, and has not started yet, asks you again."""
    require_scope(request, "approve")
    actions.revoke_permission(access.access_permission(request.user, id), request.user)
    return Answer(204, None)


@router.get("/api/outstanding", response=OutstandingList)
def list_outstanding(request: HttpRequest) -> dict[str, Any]:
    """All that may still happen in your name, oldest first. `left_out` has the kinds whose scope your key lacks."""
    grant: Grant = request.auth  # type: ignore[attr-defined]
    left_out = sorted(kind for kind, source in outstanding.sources.items() if source.scope not in grant.scopes)
    found = outstanding.listing(request.user, left_out)
    return {"items": [entry.as_data() for entry in found.entries], "more": found.more, "left_out": left_out}


@router.post("/api/outstanding/{kind}/{id}/withdraw", response={204: None})
def withdraw_outstanding(request: HttpRequest, kind: str, id: UUID) -> Answer[None]:
    """Take it back, so that it does not happen. 409 if it is too late."""
    source = outstanding.source_of(kind)
    require_scope(request, source.scope)
    source.withdraw(request.user, id)
    return Answer(204, None)

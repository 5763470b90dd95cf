"""What the model is told about a call."""

import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from approvals.base.phrases import phrase, told_as
from approvals.base.text import storable_json
from approvals.models import Approval, Outcome, Status
from assistant.chat import handles
from assistant.chat.models import CallStatus, ToolCall
from assistant.chat.transcript import Transcript
from assistant.tools import Result
from assistant.tools.advice import with_advice
from assistant.tools.results import RESULT_LIMIT, as_data

BROKE = phrase("The tool broke. An admin finds the cause in Deputy's log.")


def result_fields(transcript: Transcript, value: Any) -> dict[str, Any]:
    """The columns of a ToolCall for what a tool returned."""
    result = value if isinstance(value, Result) else Result(value)
    sources = [
        {
            "label": each.label,
            "name": each.name,
            "at": each.at and each.at.isoformat(),
            "text": each.text[:RESULT_LIMIT],
            "people": each.people,
            "about": each.about[:300],
            "own": each.own,
            "repository": each.repository,
            "public": each.public,
            "version": each.version,
        }
        for each in result.sources
    ]
    return {
        "result": as_data(
            result.data if isinstance(result.data, str) else _json(handles.shorten(transcript, result.data))
        ),
        "sources": storable_json(sources),
        "images": list(result.images),
        "download": storable_json(vars(result.download)) if result.download else None,
    }


def failure(error: Exception | str) -> str:
    return phrase("Failed, so nothing was done: %(error)s", error=error)


def performed(call: ToolCall) -> str:
    return f"Approved and done.{_edit(Approval.objects.get(call=call))}"


def of_approval(call: ToolCall) -> tuple[CallStatus, str] | None:
    """How the call ended, by its approval as that stands now; None while it has not."""
    approval = Approval.objects.filter(call=call).first()
    if approval is None:
        return CallStatus.CANCELLED, phrase("The request no longer exists. Nothing was done.")
    if approval.status == Status.REJECTED:
        vote = approval.votes.filter(approve=False).select_related("voter").first()
        if vote and vote.revise:
            asked = phrase("Nothing was done, as the user asks for changes: %(value)s", value=_json(vote.comment))
            return CallStatus.CANCELLED, with_advice(asked, "these changes, for this request alone.")
        comment = phrase("Their comment: %(value)s", value=_json(vote.comment)) if vote and vote.comment else ""
        if vote is None or vote.voter_id == approval.requester_id:
            return CallStatus.CANCELLED, phrase("Rejected by the user. Nothing was done. %(comment)s", comment=comment)
        return CallStatus.CANCELLED, phrase(
            "Rejected by the approver %(voter)s. Nothing was done. %(comment)s", voter=vote.voter, comment=comment
        )
    if approval.status == Status.EXPIRED:
        return CallStatus.CANCELLED, phrase("The request expired before it was carried out. Nothing was done.")
    if approval.status == Status.CANCELLED:
        return CallStatus.CANCELLED, phrase("Cancelled. Nothing was done. %(reason)s", reason=approval.reason)
    if approval.outcome == Outcome.FAILED:
        cause = told_as(approval.outcome_detail, as_data(approval.outcome_detail) + _edit(approval))
        return CallStatus.FAILED, phrase("Approved, but it failed: %(cause)s", cause=cause)
    if approval.outcome == Outcome.UNKNOWN:
        advice = "It may or may not have happened. Do not try again; tell the user to check."
        return CallStatus.UNKNOWN, f"Approved and started, but the outcome is unknown. {advice}{_edit(approval)}"
    if approval.outcome == Outcome.SUCCEEDED:
        return CallStatus.SUCCEEDED, f"Approved and done.{_edit(approval)} {as_data(approval.outcome_detail)}"
    return None


def _edit(approval: Approval) -> str:
    first = approval
    while first.replaces is not None:
        first = first.replaces
    if first.arguments == approval.arguments:
        return ""
    if approval.card.items:
        kept = {item.model_dump_json() for item in approval.card.items}
        left_out = [place for place, item in enumerate(first.card.items, 1) if item.model_dump_json() not in kept]
        return f" The user first left out these of your entries, counted from 1: {_json(left_out)}."
    return f" The user edited it first; the arguments that really ran: {_json(approval.arguments)[:10_000]}"


def _json(value: Any) -> str:
    return json.dumps(value, cls=DjangoJSONEncoder, ensure_ascii=False, separators=(",", ":"))

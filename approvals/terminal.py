"""The card as plain text, safe to print."""

from collections.abc import Iterator
from typing import Any

from django.utils import timezone, translation

from approvals.card import items, wording
from approvals.card.reveal import as_text
from approvals.models import Approval, Status
from approvals.preview import Fact


def card_text(approval: Approval, viewer: Any = None) -> str:
    """For the requester, unless another `viewer` is given."""
    viewer = viewer or approval.requester
    requester = "" if viewer.pk == approval.requester_id else str(approval.requester)
    with timezone.override(getattr(viewer, "zone", None)), translation.override("en"):
        head = [_one_line(line) for line in _head(approval, requester)]
        foot = [_one_line(line) for line in _foot(approval, requester) if line]
        card = approval.card
        # The bar keeps the text from posing as a line of the card itself.
        body = [f"  | {line}" for line in as_text(card.text, exact=card.body_kind in ("command", "diff")).split("\n")]
        quote = [f"  > {line}" for line in as_text(card.quote.text).split("\n")] if card.quote else []
        diff = [f"  | {line}" for line in as_text(card.diff, exact=True).split("\n")] if card.diff else []
    return "\n".join([*head, *(body if card.text else []), *diff, *quote, *foot])


def _one_line(text: str) -> str:
    return as_text(text).replace("\n", "<U+000A>")


def _head(approval: Approval, requester: str) -> Iterator[str]:
    card = approval.card
    yield card.title + (f" (asked by the {card.agent} agent)" if card.agent else "")
    if approval.reason and approval.status == Status.PENDING:
        yield f"  Asked again: {approval.reason}"
    for _tone, sentence in wording.warnings(card, requester):
        yield f"  Warning: {sentence}"
    if requester:
        yield f"  For: {requester}"
    if card.account:
        yield f"  Acting as: {card.account}"
    for fact in card.facts:
        yield f"  {fact.label}: {fact.value}{_notes(fact, requester)}"
    for file in card.attachments:
        yield f"  Attached: {file.name} ({file.size:,} bytes, SHA-256 {file.sha256})"
    for group in items.groups(approval):
        yield f"  {group['heading']}:"
        for row in group["rows"]:
            yield f"    {row['item'].title} ({row['item'].author})" + (f": {row['outcome']}" if row["outcome"] else "")


def _notes(fact: Fact, requester: str) -> str:
    notes = [
        *([f"now {fact.before}"] if fact.before else []),
        *(["outside"] if fact.external else []),
        *([wording.origin(fact.origin, requester)] if fact.origin else []),
    ]
    return f" ({'; '.join(notes)})" if notes else ""


def _foot(approval: Approval, requester: str) -> Iterator[str]:
    for vote in approval.votes.select_related("voter"):
        yield f"  {vote}" + (f": {vote.comment}" if vote.comment else ".")
    if approval.status == Status.PENDING and not approval.is_overdue:
        yield f"  {wording.grounds(approval)}"
        expiry = f"Expires {wording.moment(approval.expires_at, dated=True)} ({timezone.get_current_timezone_name()})."
        yield "  " + f"{wording.next_step(approval, requester)} {expiry}".strip()
    else:
        state = wording.state(approval)
        yield f"  {state.label}. {state.sentence}".rstrip()

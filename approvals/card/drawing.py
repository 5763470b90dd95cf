"""The card as HTML. It needs no request, as it is also drawn for a websocket."""

import re
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from itertools import groupby
from typing import Any

from django.template.loader import render_to_string
from django.utils import formats, timezone
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from approvals import access, owners, quorum, rules
from approvals.base import phrases
from approvals.card import formatting, items, permission, reveal, wording
from approvals.models import Approval, Outcome, Status, Vote
from approvals.preview import Fact, Mark, Preview

LONG_LINES, LONG_CHARACTERS = 12, 900


def draw(approval: Approval, viewer: Any) -> SafeString:
    with timezone.override(getattr(viewer, "zone", None)):
        return render_to_string("approvals/card.html", _context(approval, viewer))


def _context(approval: Approval, viewer: Any) -> dict[str, Any]:
    card, owner = approval.card, owners.of(approval)
    own = viewer.pk == approval.requester_id
    requester = "" if own else str(approval.requester)
    unstarted = approval.is_open and not approval.is_overdue
    pending = unstarted and approval.status == Status.PENDING
    deciding = access.may_decide(viewer, approval)
    votes = [_vote(vote, approval, viewer) for vote in approval.votes.select_related("voter")]
    successor = getattr(approval, "replaced_by", None) if approval.status == Status.CANCELLED else None
    stopped = unstarted and rules.stopped()
    state, next_step = wording.state(approval, readers_turn=deciding), wording.next_step(approval, requester)
    changeable = [approval.status, approval.outcome, state, next_step, votes, deciding, stopped, approval.item_outcomes]
    return {
        "approval": approval,
        "card": card,
        "title": wording.translated(card.title),
        "requester": requester,
        "state": state,
        "version": sha256(" ".join(map(str, changeable)).encode()).hexdigest()[:16],
        "live": approval.is_open or approval.outcome in (Outcome.RUNNING, Outcome.UNKNOWN),
        "pending": pending,
        "unstarted": unstarted,
        "stopped": stopped,
        "asked_again": phrases.translated(approval.reason) if pending else "",
        "warnings": wording.warnings(card, requester),
        "suspect": Mark.UNTRUSTED in card.marks or any(fact.resembles for fact in card.facts),
        "rows": list(_rows(card, requester)),
        "body": _body(card),
        "diff": _diff(card.diff) if card.diff else "",
        "made": _address_made(approval, card),
        "groups": items.groups(approval),
        "tickable": own and deciding,
        # Whoever may still decide sees all of it. Afterwards, a long text is folded away.
        "folded": not pending and (card.body.count("\n") > LONG_LINES or len(card.body) > LONG_CHARACTERS),
        "votes": votes,
        "next_step": next_step,
        "grounds": wording.grounds(approval) if pending and (approval.rules or not card.light) else "",
        "in_place_of": quorum.place_of(approval, viewer) if deciding and not own else None,
        "expires": wording.moment(approval.expires_at, dated=True),
        "successor": successor if successor and access.may_see(viewer, successor) else None,
        "deciding": deciding,
        "revisable": deciding and owner.revisable(approval),
        "changeable": own and deciding and owner.takes_changes,
        "editable": own and pending and owner.rebuild is not None and not card.items,
        "draftable": own and pending and card.draftable,
        "undoable": own and approval.can_be_undone,
        "permission": permission.offered(approval) if own and deciding else None,
        "withdrawable": own and unstarted and not deciding,
    }


def _rows(card: Preview, requester: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for label, facts in groupby(card.facts, wording.label):
        yield label, [_fact(fact, requester) for fact in facts]


def _fact(fact: Fact, requester: str) -> dict[str, Any]:
    weekday = formats.date_format(date.fromisoformat(fact.value[:10]), "D") if fact.kind == "time" else ""
    return {**dict(fact), "weekday": weekday, "told": wording.origin(fact.origin, requester) if fact.origin else ""}


def _body(card: Preview) -> SafeString:
    if card.body_kind == "markdown":
        return formatting.for_card(card)
    if card.body_kind != "diff":
        return reveal.as_html(card.text, exact=card.body_kind == "command")
    return _diff(card.body)


def _address_made(approval: Approval, card: Preview) -> str:
    """An outcome may quote anyone, so only an address in the card's own repository is linked."""
    if approval.outcome != Outcome.SUCCEEDED or not card.publication or not card.publication.url.startswith("http"):
        return ""
    found = re.search(rf"{re.escape(card.publication.url)}/[\w/#-]+", approval.outcome_detail)
    return found[0] if found else ""


def _diff(diff: str) -> SafeString:
    runs = groupby(diff.removesuffix("\n").split("\n"), _diff_kind)
    return format_html_join(
        "",
        '<span class="approval-diff-{}">{}\n</span>',
        ((kind, reveal.as_html("\n".join(lines), exact=True)) for kind, lines in runs),
    )


def _diff_kind(line: str) -> str:
    if line.startswith(("diff ", "index ", "+++ ", "--- ", "@@")):
        return "meta"
    return {"+": "added", "-": "removed"}.get(line[:1], "same")


def _vote(vote: Vote, approval: Approval, viewer: Any) -> dict[str, Any]:
    mine = vote.voter_id == viewer.pk
    if vote.revise:
        sentence = _("You asked for changes") if mine else _("%(name)s asked for changes")
    elif not vote.approve:
        sentence = _("You rejected") if mine else _("%(name)s rejected")
    elif vote.voter_id == approval.requester_id and approval.requirements.exists():
        sentence = _("You confirmed") if mine else _("%(name)s confirmed")
    else:
        sentence = _("You approved") if mine else _("%(name)s approved")
    by_other = vote.voter_id != approval.requester_id
    ways = {"admin": _("in the admin"), "command": _("by command"), "api_key": _("with an API key")}
    ways["permission"] = _("beforehand, by a standing permission")
    return {
        "sentence": sentence % {"name": vote.voter},
        "approve": vote.approve,
        "lapsed": by_other and approval.is_open and not quorum.counts(vote, approval),
        "in_place_of": vote.in_place_of,
        "comment": vote.comment,
        "permission": vote.permission_id if mine else None,
        "way": ways.get(vote.via, ""),
        "time": wording.moment(vote.created_at),
    }

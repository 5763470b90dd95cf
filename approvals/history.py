"""One row for each action: who asked, who decided and what came of it.

The rows come from the audit log alone, so they outlive retention, and `audit verify` vouches for them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from approvals import owners
from approvals.audit import export
from approvals.audit.models import REQUESTED, Entry
from approvals.audit.search import EntryFilter, PersonField, RecipientField
from approvals.models import KIND, MARKS, Rule, Status

VOTED, FINISHED, REPLACED = "approval.voted", "action.finished", "approval.replaced"
SETTLED = [f"approval.{status}" for status in Status.values if status != Status.PENDING]
PROGRESS = {"action.started": "running", "action.postponed": "approved"}
LATER = [VOTED, *SETTLED, *PROGRESS, FINISHED, "action.undone", "action.checked"]
ENDINGS = {
    "succeeded": _("Succeeded"),
    "failed": _("Failed"),
    "unknown": _("Outcome unknown"),
    "rejected": _("Rejected"),
    "expired": _("Expired"),
    "cancelled": _("Cancelled"),
}
WORDS = {"approve": "approved", "reject": "rejected", "revise": "asked for changes"}


class ActionFilter(EntryFilter):
    mark = forms.ChoiceField(label=_("Mark"), required=False, choices=[("", _("Any")), *MARKS])
    action = forms.CharField(
        label=_("Action"), required=False, widget=forms.TextInput({"placeholder": "kind:sends_mail", "list": "actions"})
    )
    person = PersonField(
        label=_("Requester"), required=False, widget=forms.TextInput({"placeholder": _("name or address")})
    )
    recipient = RecipientField(
        label=_("Recipient"), required=False, widget=forms.TextInput({"placeholder": "@example.com"})
    )
    outcome = forms.ChoiceField(label=_("Outcome"), required=False, choices=[("", _("Any")), *ENDINGS.items()])
    field_order = ["mark", "action", "person", "recipient", "outcome"]

    def clean_action(self) -> list[str]:
        """The names that it stands for. An action that Deputy no longer has is found by its exact name."""
        pattern = self.cleaned_data["action"]
        names = [each.name for each in owners.declared_actions() if Rule(pattern=pattern).covers(each.name, each.kind)]
        if pattern and not names and (pattern.lower().startswith(KIND) or "*" in pattern):
            raise forms.ValidationError(_("No action matches %(pattern)s."), params={"pattern": pattern})
        return names or ([pattern] if pattern else [])

    def terms(self) -> dict[str, Any]:
        wanted = self.cleaned_data
        return {"to": wanted["recipient"], "requester": wanted["person"], "mark": wanted["mark"]}

    def conditions(self, entry: str) -> list[Any]:
        same = Entry.objects.filter(target_id=OuterRef(f"{entry}target_id"))
        # A request that was edited or asked again has the row of the one that replaced it.
        found = [Q(**{f"{entry}event": REQUESTED}), ~Exists(same.filter(event=REPLACED))]
        if names := self.cleaned_data["action"]:
            found.append(Q(**{f"{entry}action__in": names}))
        if outcome := self.cleaned_data["outcome"]:
            found.append(Exists(same.filter(outcome=outcome, event__in=[*SETTLED, FINISHED])))
        if outcome == "unknown":
            found.append(~Exists(same.filter(event=FINISHED, outcome__in=["succeeded", "failed"])))
        return found

    def chunks(self, format: str) -> Iterator[str]:
        columns = list(Row(Entry()).as_data())
        return export.table(columns, ([row.as_data() for row in rows(batch)] for batch in self.batches()), format)


@dataclass
class Row:
    request: Entry
    votes: list[Entry] = field(default_factory=list)
    outcome: str = Status.PENDING.value
    reason: str = ""
    decided_at: datetime | None = None
    finished_at: datetime | None = None
    undone_at: datetime | None = None
    happened: bool | None = None  # An admin's word, after an unknown outcome.

    def note(self, entry: Entry) -> None:
        if entry.event == VOTED:
            self.votes.append(entry)
        elif entry.event in SETTLED:
            self.outcome, self.reason = entry.outcome, entry.data.get("reason", "")
            self.decided_at = self.decided_at or entry.at
        elif entry.event in PROGRESS:
            self.outcome = PROGRESS[entry.event]
        elif entry.event == FINISHED:
            self.outcome, self.finished_at = entry.outcome, entry.at
        elif entry.event == "action.checked":
            self.happened = entry.data["happened"]
        elif entry.data.get("items"):
            self.undone_at = entry.at

    def as_data(self) -> dict[str, Any]:
        request = self.request
        return {
            "id": request.target_id,
            "requester": request.subject_name,
            "action": request.action,
            "account": request.data.get("account", ""),
            "recipients": request.recipients,
            "marks": request.data.get("marks", []),
            "deciders": [vote.actor_name for vote in self.votes],
            "decisions": "; ".join(map(self._decision, self.votes)),
            "outcome": self.outcome,
            "reason": self.reason,
            "checked_as_happened": self.happened,
            "requested_at": _time(request.at),
            "decided_at": _time(self.decided_at),
            "finished_at": _time(self.finished_at),
            "undone_at": _time(self.undone_at),
        }

    def only_confirms(self, vote: Entry) -> bool:
        """The requester's yes to a request that others had to approve."""
        own = vote.data["role"] == "requester" and not vote.data.get("self_approved")
        return own and vote.data["decision"] == "approve" and bool(self.request.data.get("needs"))

    def decisions(self) -> list[tuple[Entry, str]]:
        return [(vote, "confirm" if self.only_confirms(vote) else vote.data["decision"]) for vote in self.votes]

    def _decision(self, vote: Entry) -> str:
        did = "confirmed" if self.only_confirms(vote) else WORDS[vote.data["decision"]]
        remarks = [vote.data["via"], *(["self-approved"] if vote.data.get("self_approved") else [])]
        if place := vote.data.get("in_place_of"):
            remarks.append(f"standing in for {place}")
        return f"{vote.actor_name} {did} ({', '.join(remarks)})"


def rows(requests: list[Entry]) -> list[Row]:
    later = defaultdict(list)
    # By their target alone: with the events in the query too, SQLite may walk that index instead.
    for entry in Entry.objects.filter(target_id__in=[request.target_id for request in requests]).order_by():
        if entry.event in LATER:
            later[entry.target_id].append(entry)
    found = [Row(request) for request in requests]
    for row in found:
        for entry in sorted(later[row.request.target_id], key=lambda entry: entry.seq):
            row.note(entry)
    return found


def _time(at: datetime | None) -> str | None:
    return at.astimezone(UTC).isoformat(timespec="seconds") if at else None

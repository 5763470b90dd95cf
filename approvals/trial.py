"""What a rule would have done to recent requests, with the other rules and the people as they are today."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from django.contrib.auth.models import Group
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import owners, quorum, rules
from approvals.card import wording
from approvals.models import Approval, Rule

DAYS, MOST_REQUESTS = 30, 20_000


@dataclass
class Line:
    """The requests for one action on which the rule would have had the same effect."""

    action: str
    effect: str
    refuses: bool
    requests: int = 0
    people: set[int] = field(default_factory=set)


class Trial(NamedTuple):
    requests: int  # How many were looked at.
    lines: list[Line]

    @property
    def matched(self) -> int:
        return sum(line.requests for line in self.lines)

    @property
    def is_cut(self) -> bool:
        return self.requests == MOST_REQUESTS


def of(rule: Rule) -> Trial:
    """`rule` is not saved yet. If it changes a stored one, what only that one matched is listed too."""
    stored = list(Rule.objects.select_related("group"))
    planned = [*(each for each in stored if each.pk != rule.pk), rule]
    kinds = {action.name: action.kind for action in owners.declared_actions()}
    members = {
        group: set(Group.objects.filter(pk=group).values_list("user", flat=True))
        for group in {each.for_group_id for each in [*stored, rule] if each.for_group_id}
    }

    def matching(candidates: list[Rule], request: Approval) -> list[Rule]:
        return [
            each
            for each in candidates
            if each.mark in ("", *request.marks)
            and each.covers(request.action, kinds.get(request.action, ""))
            and (each.for_group_id is None or request.requester_id in members[each.for_group_id])
        ]

    recent, lines, verdicts = _recent(), dict[tuple[str, str], Line](), _Verdicts()
    for request, count in recent:
        before, after = matching(stored, request), matching(planned, request)
        if not any(each.pk == rule.pk for each in [*before, *after]):
            continue
        effect, refuses = verdicts.of(request, after)
        if effect == verdicts.of(request, before)[0]:
            effect, refuses = _("No change"), False
        line = lines.setdefault((request.action, effect), Line(request.action, effect, refuses))
        line.requests += count
        line.people.add(request.requester_id)
    return Trial(sum(count for _request, count in recent), sorted(lines.values(), key=lambda line: -line.requests))


def _recent() -> list[tuple[Approval, int]]:
    """One of each set of requests that the rules cannot tell apart, with their number."""
    since = timezone.now() - timedelta(days=DAYS)
    rows = Approval.objects.filter(created_at__gte=since, replaced_by=None).order_by("-created_at")
    columns = ("action", "requester_id", "default_decider", "escalated")
    counts = Counter((tuple(marks), *rest) for marks, *rest in rows.values_list("marks", *columns)[:MOST_REQUESTS])
    return [
        (Approval(marks=marks, **dict(zip(columns, rest, strict=True))), count)
        for (marks, *rest), count in counts.items()
    ]


class _Verdicts:
    """Each in words, with whether it is a refusal. Working one out takes queries, so they are remembered."""

    def __init__(self) -> None:
        self.known: dict[int, dict[object, tuple[str, bool]]] = defaultdict(dict)

    def of(self, request: Approval, matched: list[Rule]) -> tuple[str, bool]:
        known, key = self.known[request.requester_id], (request.default_decider, request.escalated, *map(id, matched))
        if key not in known:
            known[key] = self._work_out(request, matched)
        return known[key]

    def _work_out(self, request: Approval, matched: list[Rule]) -> tuple[str, bool]:
        try:
            needs = rules.needs_under(matched, request)
        except rules.Refused:
            return _("Refused"), True
        if quorum.unmeetable(needs, request.requester_id):
            return _("Refused, as too few people could approve"), True
        if not needs:
            return _("The requester decides alone"), False
        needs.sort(key=str)
        return _("Needs %(who)s") % {"who": wording.deciders([(need, need.quorum) for need in needs])}, False

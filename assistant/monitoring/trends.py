"""The overview's plots of the last days (UTC). They count people, tokens and actions, and read no content."""

from bisect import bisect_right
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from statistics import median
from typing import Any

from django.db.models import Count, DateField, Exists, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Cast, Coalesce
from django.utils.translation import gettext as _

from approvals.actions import permitting
from approvals.base.money import money
from approvals.models import Approval, Outcome, Requirement, Status, Vote
from approvals.preview import Mark
from assistant.chat import usage
from assistant.chat.models import Usage
from assistant.identity.models import User
from assistant.monitoring.plots import Plot, Series, counted

WARNED = Q(marks__icontains=Mark.UNTRUSTED.value)
DECISIONS = 5000
WAITS = (60, 600, 3600, 4 * 3600, 24 * 3600)  # Seconds at which the next bar begins.


class Period:
    def __init__(self, length: int) -> None:
        self.days = [usage.today() - timedelta(days=ago) for ago in reversed(range(length))]

    def used(self) -> QuerySet[Usage]:
        return Usage.objects.filter(day__gte=self.days[0])

    def actions(self) -> QuerySet[Approval]:
        """A request that was edited or asked again counts once, as its last card."""
        start = datetime.combine(self.days[0], time.min, UTC)
        return Approval.objects.filter(created_at__gte=start, replaced_by=None)

    def warned_and_approved(self) -> QuerySet[Approval]:
        return self.actions().filter(WARNED, status=Status.APPROVED)

    def plots(self) -> dict[str, Plot]:
        sums = {name: Sum(name) for name in ("tokens", "prompt_tokens", "cached_tokens", "completion_tokens", "cost")}
        rows = self.used().values_list("day").annotate(Count("user", distinct=True), *sums.values())
        by_day = {day: dict(zip(["people", *sums], values, strict=True)) for day, *values in rows}
        used = {name: [by_day.get(day, {}).get(name, 0) for day in self.days] for name in ("people", *sums)}
        counts = self._counts()
        return {
            "people": self._people(used),
            "cost": self._cost(used),
            "tokens": self._tokens(used),
            "actions": self._actions(counts),
            "waits": self._waits(),
            "warned": self._warned(counts),
        }

    def _daily(self, title: str, summary: str, series: list[Series], **options: Any) -> Plot:
        return Plot(title, summary, _("Day"), [day.isoformat() for day in self.days], series, **options)

    def _people(self, used: dict[str, list[Any]]) -> Plot:
        summary = _("People who used a model: %(active)s. Open accounts: %(all)s.") % {
            "active": counted(self.used().values("user").distinct().count()),
            "all": counted(User.objects.filter(is_active=True).count()),
        }
        return self._daily(_("Active people"), summary, [Series(_("People"), "accent", used["people"])])

    def _cost(self, used: dict[str, list[Any]]) -> Plot:
        summary = _("%(cost)s in all, by the models’ prices.") % {"cost": money(sum(used["cost"], Decimal(0)))}
        return self._daily(_("Cost"), summary, [Series(_("Cost"), "accent", used["cost"])], written=money)

    def _tokens(self, used: dict[str, list[Any]]) -> Plot:
        prompt, cached, output = used["prompt_tokens"], used["cached_tokens"], used["completion_tokens"]
        series = [
            Series(_("Cached input"), "accent", cached),
            Series(_("Other input"), "neutral", [whole - part for whole, part in zip(prompt, cached, strict=True)]),
            Series(_("Output tokens"), "info", output),
        ]
        unsplit = [whole - read - written for whole, read, written in zip(used["tokens"], prompt, output, strict=True)]
        if any(unsplit):
            series.append(Series(_("Not recorded"), "faint", unsplit))
        summary = _("%(tokens)s in all. The cache supplied %(share)s of the input.") % {
            "tokens": counted(sum(used["tokens"])),
            "share": _share(sum(cached), sum(prompt)),
        }
        return self._daily(_("Tokens and cache share"), summary, series)

    def _counts(self) -> Counter[tuple[date, str, str]]:
        """By day, "all" or "warned", and the outcome or else the status."""
        # A cast, since TruncDate calls back into Python for each of SQLite's rows.
        rows = self.actions().values_list(Cast("created_at", DateField()), "status", "outcome")
        counts = Counter[tuple[date, str, str]]()
        for day, status, outcome, number, warned in rows.annotate(all=Count("pk"), warned=Count("pk", filter=WARNED)):
            counts[day, "all", outcome or status] += number
            counts[day, "warned", status] += warned
        return counts

    def _series(
        self, counts: Counter[tuple[date, str, str]], which: str, kinds: list[tuple[str, str, list[Any]]]
    ) -> list[Series]:
        return [
            Series(name, tone, [sum(counts[day, which, state] for state in states) for day in self.days])
            for name, tone, states in kinds
        ]

    def _actions(self, counts: Counter[tuple[date, str, str]]) -> Plot:
        kinds: list[tuple[str, str, list[Any]]] = [
            (_("Done"), "accent", [Outcome.SUCCEEDED]),
            (_("Failed"), "danger", [Outcome.FAILED]),
            (_("Outcome unknown"), "warning", [Outcome.UNKNOWN]),
            (_("Rejected"), "info", [Status.REJECTED]),
            (_("Expired or cancelled"), "neutral", [Status.EXPIRED, Status.CANCELLED]),
            (_("Still open"), "faint", [Status.PENDING, Status.APPROVED, Outcome.RUNNING]),
        ]
        series = self._series(counts, "all", kinds)
        summary = _("%(count)s in all, by the day on which they were asked for.") % {"count": counted(_total(series))}
        return self._daily(_("Actions by outcome"), summary, series)

    def _warned(self, counts: Counter[tuple[date, str, str]]) -> Plot:
        kinds: list[tuple[str, str, list[Any]]] = [
            (_("Approved anyway"), "danger", [Status.APPROVED]),
            (_("Rejected"), "info", [Status.REJECTED]),
            (_("Not decided"), "faint", [Status.PENDING, Status.EXPIRED, Status.CANCELLED]),
        ]
        series = self._series(counts, "warned", kinds)
        summary = _("Cards that warned of an untrusted source: %(count)s. Of those, %(share)s were approved.") % {
            "count": counted(_total(series)),
            "share": _share(sum(series[0].values), _total(series)),
        }
        return self._daily(_("Warned cards"), summary, series)

    def _waits(self) -> Plot:
        # A standing permission votes at once, which says nothing of how long people take.
        voted = Exists(Vote.objects.filter(approval=OuterRef("pk")).exclude(via=permitting.VIA))
        decided = self.actions().filter(voted, status__in=[Status.APPROVED, Status.REJECTED]).order_by("-created_at")
        # Unticking an item makes a new card in the moment of the vote, so the wait is that of the card before.
        asked_at = Coalesce("replaces__created_at", "created_at")
        rows = decided.values_list(asked_at, "settled_at", Exists(Requirement.objects.filter(approval=OuterRef("pk"))))
        waits = [((settled - asked).total_seconds(), others) for asked, settled, others in rows[:DECISIONS]]
        series, sentences = [], []
        for name, tone, median_is, with_others in (
            (_("Requester alone"), "accent", _("The median is %(time)s for a requester alone."), False),
            (_("With approvers"), "info", _("The median is %(time)s with approvers."), True),
        ):
            seconds = [wait for wait, others in waits if others == with_others]
            bars = Counter(bisect_right(WAITS, wait) for wait in seconds)
            series.append(Series(name, tone, [bars[place] for place in range(len(WAITS) + 1)]))
            if seconds:
                sentences.append(median_is % {"time": _duration(median(seconds))})
        if len(waits) == DECISIONS:
            sentences.append(_("These are the latest %(count)s decisions.") % {"count": counted(DECISIONS)})
        labels = [f"< {_duration(limit)}" for limit in WAITS] + [_("Longer")]
        return Plot(_("Time to a decision"), " ".join(sentences), _("Has waited"), labels, series)


def _total(series: list[Series]) -> int:
    return sum(sum(each.values) for each in series)


def _share(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.0%}"


def _duration(seconds: float) -> str:
    if seconds < 60:
        return _("%(count)d s") % {"count": seconds}
    if seconds < 3600:
        return _("%(count)d min") % {"count": seconds / 60}
    return _("%(count)s h") % {"count": f"{round(seconds / 3600, 1):g}"}

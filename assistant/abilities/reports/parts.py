"""What a report is made of."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from enum import StrEnum

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    zone: tzinfo

    @classmethod
    def around(cls, kind: str, day: date, zone: tzinfo) -> "Period":
        if kind == "weekly":
            monday = day - day.weekday() * DAY
            return cls(monday, monday + 6 * DAY, zone)
        if kind == "monthly":
            first = day.replace(day=1)
            return cls(first, (first + 31 * DAY).replace(day=1) - DAY, zone)
        return cls(day, day, zone)

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time(), self.zone)

    @property
    def end(self) -> datetime:
        return datetime.combine(self.last + DAY, time(), self.zone)


class Coverage(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Line:
    """One item. Its texts are other people's, and not yet escaped."""

    at: datetime
    title: str
    url: str
    detail: str
    author: str
    all_day: bool = False
    until: datetime | None = None  # Of an event that lasts for days.


@dataclass
class Findings:
    """What one source gave. Its reader fills it as it goes, so a failure keeps what came before."""

    lists: dict[str, list[Line]] = field(default_factory=dict)  # By heading: a message id.
    figures: dict[str, float] = field(default_factory=dict)  # Besides the lists' lengths.
    gaps: list[str] = field(default_factory=list)
    fix: tuple[str, str] | None = None  # A link's text and address.
    failed: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, list(self.lists.values())))

    @property
    def coverage(self) -> Coverage:
        if self.failed and not self.size:
            return Coverage.UNAVAILABLE
        return Coverage.PARTIAL if self.gaps else Coverage.COMPLETE

    @property
    def counts(self) -> dict[str, float]:
        """None for an unavailable source: a zero would be a claim."""
        if self.coverage == Coverage.UNAVAILABLE:
            return {}
        return {heading: len(lines) for heading, lines in self.lists.items()} | self.figures

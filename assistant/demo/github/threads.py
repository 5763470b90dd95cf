"""The practice issues and pull requests. GitHub numbers and discusses both alike, and here both are threads."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Literal

from assistant.demo.github.content import CLIENT, INVOICE, RETRY

WIDGETS, BILLING = "contoso/widgets", "contoso/billing"
_serial = count(1)


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Remark:
    kind: Literal["comment", "review", "line"]
    author: str
    body: str
    at: datetime = field(default_factory=_now)
    state: str = ""  # Of a review.
    commit: str = ""
    path: str = ""  # Of a comment on a line.
    line: int = 1
    id: int = field(default_factory=lambda: next(_serial))


@dataclass
class Check:
    name: str
    conclusion: str | None  # None while it runs.
    summary: str | None = None
    notes: list[tuple[str, int, str]] = field(default_factory=list)  # A path, a line and a message.
    id: int = field(default_factory=lambda: next(_serial))


@dataclass
class Thread:
    repository: str
    number: int
    author: str
    title: str
    body: str = ""
    at: datetime = field(default_factory=_now)
    labels: list[str] = field(default_factory=list)
    closed: bool = False
    locked: bool = False
    remarks: list[Remark] = field(default_factory=list)

    @property
    def updated(self) -> datetime:
        return max([self.at, *(remark.at for remark in self.remarks)])


@dataclass
class Pull(Thread):
    branch: str = "topic"
    base: str = "main"
    draft: bool = False
    merged: bool = False
    reviewers: list[str] = field(default_factory=list)
    # Each path's text before and after. None for one that was opened through the API, whose branch is in git.
    changes: dict[str, tuple[str, str]] | None = None
    checks: list[Check] = field(default_factory=list)
    statuses: dict[str, str] = field(default_factory=dict)

    @property
    def invented_commit(self) -> str:
        return hashlib.sha256(repr((self.number, self.changes)).encode()).hexdigest()[:40]


def threads(logins: list[str]) -> list[Thread]:
    def ago(hours: float) -> datetime:
        return _now() - timedelta(hours=hours)

    capped = RETRY.replace("time.sleep(delay * 2**attempt)", "time.sleep(min(delay * 2**attempt, 3))")
    failure = ("widgets/retry.py", 13, "test_waits_double: the third wait was 3 seconds, expected 4")
    cap = Pull(WIDGETS, 42, "ravi", "Cap the wait between retries", "Nobody should wait minutes for a widget.", ago(26))
    cap.branch, cap.reviewers, cap.changes = "cap-the-wait", list(logins), {"widgets/retry.py": (RETRY, capped)}
    cap.checks = [Check("lint", "success"), Check("unit tests", "failure", "1 of 18 tests failed.", [failure])]
    cap.remarks = [
        Remark("line", "mei", "Could the limit be an argument?", ago(5), path="widgets/retry.py", line=13),
        Remark("review", "mei", "Nearly there.", ago(5), "CHANGES_REQUESTED", cap.invented_commit),
        Remark("comment", "ravi", "I will look at the test tomorrow.", ago(4)),
    ]
    timed = CLIENT.replace('{widget_id}")', '{widget_id}", timeout=10)')
    limit = Pull(WIDGETS, 39, "mei", "Give up on a request after ten seconds", "Fixes #38.", ago(50))
    limit.branch, limit.reviewers, limit.changes = "time-out", list(logins), {"widgets/client.py": (CLIENT, timed)}
    limit.checks, limit.statuses = [Check("unit tests", "success")], {"licence": "success"}
    rounded = INVOICE.replace("line.price * line.quantity", "Math.round(line.price * line.quantity)")
    cents = Pull(BILLING, 7, "ann", "Round each invoice line", "Finance found 31 invoices that are off.", ago(3))
    cents.branch, cents.reviewers, cents.changes = "round", list(logins), {"src/invoice.ts": (INVOICE, rounded)}
    hangs = Thread(WIDGETS, 38, "ann", "fetch_widget hangs when the service is down", at=ago(70), labels=["bug"])
    hangs.body = "The nightly export stood still for six hours, as a request has no time-out."
    hangs.remarks = [Remark("comment", "mei", "I can reproduce it behind the Shanghai proxy.", ago(60))]
    return [cap, limit, cents, hangs]

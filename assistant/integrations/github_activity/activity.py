"""Collecting what a person did between two times."""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Literal, TypeVar, get_args

from approvals.base.threads import Pool
from assistant.identity.client import Api
from assistant.identity.errors import ServiceError
from assistant.integrations import times
from assistant.integrations.github_activity import server
from assistant.integrations.github_activity.shapes import FoundCommit, FoundThread, Remark
from assistant.tools import ToolError

T = TypeVar("T")
EventType = Literal["commit", "pull_request", "issue", "review", "comment"]

TYPES: tuple[EventType, ...] = get_args(EventType)
AT_ONCE = 4


@dataclass(frozen=True)
class Event:
    type: EventType
    action: str  # committed; opened, merged or closed; a review's verdict; commented
    repository: str
    external_id: str
    title: str
    url: str
    at: datetime
    author: str  # Of the title.


@dataclass
class Activity:
    events: list[Event] = field(default_factory=list)  # Newest first.
    gaps: list[str] = field(default_factory=list)  # Why there may be more.


def collect(api: Api, start: datetime, end: datetime, types: Collection[str] = TYPES, repository: str = "") -> Activity:
    """What the signed-in person did from `start` until before `end`. Raises only if nothing could be read."""
    if not re.fullmatch(r"[\w.-]+", api.account):
        raise ToolError("GitHub did not say which login this account has.")
    with server.connect(api) as github:
        collector = Collector(github, api.account, start, end, repository)
        events = {event for event in collector.events(types) if start <= event.at < end}
    gaps = list(dict.fromkeys(collector.gaps))
    if gaps and not collector.answered:
        raise ToolError(gaps[0])
    return Activity(sorted(events, key=lambda event: (event.at, event.url, event.action), reverse=True), gaps)


class Collector:
    def __init__(self, github: server.GitHub, login: str, start: datetime, end: datetime, repository: str) -> None:
        self.github, self.login = github, login
        self.start, self.end = times.utc(start), times.utc(end)
        self.scope = f" repo:{repository}" if repository else ""
        self.gaps: list[str] = []
        self.answered = False

    def events(self, types: Collection[str]) -> Iterator[Event]:
        if "commit" in types:
            query = f"author:{self.login} author-date:{self.start}..{self.end}{self.scope}"
            yield from map(
                self._commit, self._all(self.github.search(FoundCommit, "search_commits", query, "author-date"))
            )
        for kind, tool in (("pull_request", "search_pull_requests"), ("issue", "search_issues")):
            for thread in self._threads(tool, "author") if kind in types else ():
                yield from self._milestones(thread)
        yield from self._remarks(types)

    def _remarks(self, types: Collection[str]) -> Iterator[Event]:
        """Search finds the discussions that the person ever joined. Only reading them tells when."""
        github, comments = self.github, "comment" in types
        reviewed = self._threads("search_pull_requests", "reviewed-by") if comments or "review" in types else []
        pulls = self._threads("search_pull_requests", "commenter") if comments else []
        issues = self._threads("search_issues", "commenter") if comments else []
        every_pull = {thread.html_url: thread for thread in (*reviewed, *pulls)}.values()
        readings = [
            *(partial(self._said, "review", github.reviews, thread) for thread in reviewed if "review" in types),
            *(partial(self._said, "comment", github.comments, thread) for thread in (*pulls, *issues)),
            *(partial(self._said, "comment", github.line_comments, thread) for thread in every_pull if comments),
        ]
        with Pool(AT_ONCE, "github") as pool:
            for events in pool.map(operator.call, readings):
                yield from events

    def _threads(self, tool: str, role: str) -> list[FoundThread]:
        query = f"{role}:{self.login} updated:>={self.start} created:<={self.end}{self.scope}"
        # By a date that never changes, so that an update between two pages moves nothing.
        return self._all(self.github.search(FoundThread, tool, query, "created"))

    def _all(self, items: Iterable[T]) -> list[T]:
        """As much of a list as can be had."""
        kept: list[T] = []
        try:
            kept.extend(items)
            self.answered = True
        except (ServiceError, ToolError) as error:
            self.gaps.append(str(error))
            self.answered |= bool(kept)
        return kept

    def _commit(self, found: FoundCommit) -> Event:
        title, at = found.commit.message.partition("\n")[0], found.commit.author.date
        return Event(
            "commit", "committed", found.repository.full_name, found.sha, title, found.html_url, at, self.login
        )

    def _milestones(self, thread: FoundThread) -> Iterator[Event]:
        merged = thread.pull_request.merged_at if thread.pull_request else None
        kind: EventType = "pull_request" if thread.pull_request else "issue"
        for action, at in (
            ("opened", thread.created_at),
            ("merged", merged) if merged else ("closed", thread.closed_at),
        ):
            if at:
                number = str(thread.number)
                yield Event(kind, action, thread.repository, number, thread.title, thread.html_url, at, self.login)

    def _said(self, kind: EventType, read: Callable[[str, int], Iterable[Remark]], thread: FoundThread) -> list[Event]:
        events, author = [], thread.user.login if thread.user else ""
        for remark in self._all(read(thread.repository, thread.number)):
            at = remark.submitted_at if kind == "review" else remark.created_at
            if at and remark.login.lower() == self.login.lower():
                action, key = remark.state.lower() or "commented", f"{thread.number}#{remark.anchor}"
                events.append(Event(kind, action, thread.repository, key, thread.title, remark.html_url, at, author))
        return events

"""Today: the reads with which its run begins, and the page's lists, which code makes from their results."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from email.utils import parseaddr
from typing import Any

from django.utils import timezone

from approvals.models import Approval, Outcome
from assistant.agent.prompt import offer
from assistant.chat.models import CallStatus, Handle, Run, ToolCall
from assistant.identity import connections
from assistant.identity.models import User
from assistant.tools.results import unmarked

JSON = dict[str, Any]
PROVIDER = "microsoft"
SCOPES = {"Mail.Read", "Mail.ReadWrite", "Mail.Send", "Calendars.Read", "Calendars.ReadWrite"}
EVENTS, UNANSWERED, UNREAD, REVIEWS = (
    "list_calendar_events",
    "list_unanswered_emails",
    "list_emails",
    "github_list_pull_requests",
)
READS: dict[str, JSON] = {
    EVENTS: {"limit": 100},
    UNANSWERED: {},
    UNREAD: {"unread_only": True, "limit": 100},
    REVIEWS: {},
}
ANSWERED_WITH = {"reply_to_email": "email_id", "respond_to_event": "event_id"}
WORD = re.compile(r"(?=([一-鿿]{2}))|([^\W一-鿿]{5,}|\d+\.\d+)")
MOST_TO_READ = 2


def reads(user: User) -> list[tuple[str, JSON]]:
    """GitHub only for one who has connected it. The page asks for a missing Microsoft account."""
    usable = {tool.name: tool for tool in offer.to(user).usable}
    tools = (usable[name] for name in READS if name in usable)
    wanted = (each for each in tools if each.provider == PROVIDER or connections.covers(user, each.provider, ()))
    return [(tool.name, READS[tool.name]) for tool in wanted]


@dataclass
class Line:
    title: str
    url: str
    who: str = ""
    at: datetime | None = None  # None for an event that takes the whole day.
    until: datetime | None = None
    place: str = ""
    outside: bool = False
    done: bool = False  # It has been answered from one of the cards.
    to_read: list["Line"] = field(default_factory=list)


@dataclass
class Listed:
    lines: list[Line]
    total: int

    @property
    def more(self) -> int:
        return self.total - len(self.lines)

    @property
    def left(self) -> int:
        return self.total - sum(line.done for line in self.lines)


class Day:
    """A list is None if its read has not succeeded."""

    def __init__(self, run: Run) -> None:
        first = run.calls.order_by("item_id").values("message")[:1]
        self.calls = list(
            ToolCall.objects.filter(message__in=first, name__in=READS).defer("sources").order_by("item_id")
        )
        self.date: date = timezone.localdate(run.created_at, run.user.zone)
        self._results = dict(self._read())
        self._handles = {str(each): each for each in Handle.objects.filter(conversation=run.conversation_id)}
        done = Approval.objects.filter(call__run__conversation=run.conversation_id, outcome=Outcome.SUCCEEDED)
        self._answered = {each.arguments[ANSWERED_WITH[each.action]] for each in done.filter(action__in=ANSWERED_WITH)}

    def _read(self) -> Iterator[tuple[str, JSON]]:
        for call in self.calls:
            if call.status == CallStatus.SUCCEEDED:
                with suppress(ValueError):  # A result that was cut for its length.
                    yield call.name, json.loads(unmarked(call.result))

    @property
    def unread_calls(self) -> list[ToolCall]:
        """The reads that have ended without a result to show."""
        return [call for call in self.calls if not call.is_open and call.name not in self._results]

    def meetings(self) -> Listed | None:
        if EVENTS not in self._results:
            return None
        events = [each for each in self._events() if each["start"][:10] <= str(self.date)]
        lines = list(map(self._event, events))
        for mail in self._mails() if events else ():
            fit, place = max((_fit(mail, event), -place) for place, event in enumerate(events))
            if fit and len(lines[-place].to_read) < MOST_TO_READ:
                lines[-place].to_read.append(self._mail(mail))
        return Listed(lines, len(lines))

    def invitations(self) -> Listed | None:
        """Of the next seven days. A series is listed once."""
        if EVENTS not in self._results:
            return None
        first: dict[object, JSON] = {}
        for event in self._events():
            if event.get("users_answer") == "not answered":
                first.setdefault(
                    (event["subject"], event.get("organizer"), event.get("recurring") or event["id"]), event
                )
        return Listed(list(map(self._event, first.values())), len(first))

    def to_answer(self) -> Listed | None:
        return self._unanswered("user_owes")

    def owed(self) -> Listed | None:
        return self._unanswered("user_is_owed")

    def reviews(self) -> Listed | None:
        if (found := self._results.get(REVIEWS)) is None:
            return None
        lines = [
            Line(
                each["title"], self._link(each), each.get("author", ""), place=f"{each['repository']}#{each['number']}"
            )
            for each in found["pull_requests"]
        ]
        return Listed(lines, _total(found, lines))

    def unread(self) -> int | None:
        found = self._results.get(UNREAD)
        return _total(found, found["emails"]) if found else None

    def _unanswered(self, name: str) -> Listed | None:
        if UNANSWERED not in self._results:
            return None
        found = self._results[UNANSWERED][name]
        lines = [self._mail(each, sent=name == "user_is_owed") for each in found["emails"]]
        return Listed(lines, _total(found, lines))

    def _events(self) -> list[JSON]:
        events = self._results[EVENTS]["events"]
        return [each for each in events if not each.get("cancelled") and each.get("users_answer") != "declined"]

    def _mails(self) -> list[JSON]:
        owed = self._results.get(UNANSWERED, {}).get("user_owes", {}).get("emails", [])
        return list({mail["id"]: mail for mail in [*self._results.get(UNREAD, {}).get("emails", []), *owed]}.values())

    def _event(self, event: JSON) -> Line:
        line = self._line(event, "" if event.get("organizer") == "the user" else event.get("organizer", ""))
        line.place = event.get("location", "")
        if not event.get("all_day"):
            line.at, line.until = datetime.fromisoformat(event["start"]), datetime.fromisoformat(event["end"])
        return line

    def _mail(self, mail: JSON, sent: bool = False) -> Line:
        line = self._line(mail, *(mail.get("to", []) if sent else [mail["from"]]))
        line.at, line.outside = mail.get("received") and datetime.fromisoformat(mail["received"]), "outside" in mail
        return line

    def _line(self, thing: JSON, *people: str) -> Line:
        handle = self._handles.get(thing.get("id", ""))
        who = ", ".join(parseaddr(each)[0] or each for each in people)
        return Line(thing["subject"], self._link(thing), who, done=bool(handle and handle.reference in self._answered))

    def _link(self, thing: JSON) -> str:
        handle = self._handles.get(thing.get("id", ""))
        return handle.link if handle else ""


def _fit(mail: JSON, event: JSON) -> int:
    """How many words their subjects share. An outsider's mail counts only if it is the organiser's."""
    if mail.get("outside") and parseaddr(mail["from"])[1] != parseaddr(event.get("organizer", ""))[1]:
        return 0
    return len(set(WORD.findall(mail["subject"].lower())) & set(WORD.findall(event["subject"].lower())))


def _total(found: JSON, listed: list[Any]) -> int:
    """From what a listing says it covers, such as "25 of 120"."""
    total = re.search(r"of (\d+)", found.get("showing", ""))
    return int(total[1]) if total else len(listed)

"""What the practice Graph holds, and what it has seen happen."""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from email.utils import parseaddr
from typing import Any

from aiohttp import web

from assistant.demo.graph import content, odata
from assistant.demo.graph.odata import refusal
from assistant.demo.graph.resources import Event, item_id, message
from assistant.demo.people import Person
from assistant.demo.service import JSON, Service, bearer

UNREAD_IN_THE_DEMO = 120


@dataclass(frozen=True)
class Sent:
    """A mail that went out. Its fields read as attributes or as keys."""

    sender: str
    to: list[str]
    cc: list[str]
    subject: str
    body: str  # Without `quoted`.
    headers: dict[str, str]
    content_type: str
    in_reply_to: str
    bcc: list[str] = field(default_factory=list)
    attachments: dict[str, bytes] = field(default_factory=dict)
    quoted: str = ""

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    @property
    def text(self) -> str:
        return odata.plain({"contentType": self.content_type, "content": self.body})


@dataclass(frozen=True)
class Notice:
    """What a change to a calendar did, and whom it mailed."""

    kind: str  # created, changed, cancelled, or an answer
    event: Event
    to: list[str]


class State(Service):
    def reset(self) -> None:
        super().reset()
        self.sent: list[Sent] = []
        self.notices: list[Notice] = []
        self.drive = dict(content.DRIVE)
        self.throttled, self.retry_after = Counter[str](), 0  # How often a batch refuses to change a mail, by its id.
        self.page_limit = 1000  # Graph may give fewer items than $top asks for.
        self.lists_sent_headers = True  # Many real mailboxes show a sent mail's headers only in its MIME form.
        self._mailboxes: dict[str, list[JSON]] = {}
        self._calendars: dict[str, list[Event]] = {}

    def environment(self) -> dict[str, str]:
        return {"DEPUTY_GRAPH_URL": self.url}

    def mailbox(self, name: str) -> list[JSON]:
        """The person's messages in every folder, newest seeded one first. Tests may change the list."""
        if name not in self._mailboxes:
            now = self.practice.filled_at or datetime.now(UTC)
            self._mailboxes[name] = mails = list(content.mailbox(self.practice.people[name], now))
            if self.practice.for_people:
                more = UNREAD_IN_THE_DEMO - sum(not mail["isRead"] for mail in mails)
                mails += content.newsletters(self.practice.people[name], now, more)
                mails.append(content.unanswered_question(self.practice.people[name], now))
        return self._mailboxes[name]

    def calendar(self, name: str) -> list[Event]:
        if name not in self._calendars:
            person, now = self.practice.people[name], datetime.now(self.practice.zone)
            self._calendars[name] = list(content.calendar(person, now))
            if self.practice.for_people:
                self._calendars[name].append(content.open_invitation(person, now))
        return self._calendars[name]

    def find_mail(self, name: str, subject: str) -> JSON:
        return next(mail for mail in self.mailbox(name) if subject.lower() in mail["subject"].lower())

    def add_mail(self, name: str, **fields: Any) -> JSON:
        """Deliver a message. The fields are those of `resources.message`, and all have defaults."""
        to = [content.signature(self.practice.people[name])]
        defaults: JSON = {
            "sender": content.ANN,
            "to": to,
            "subject": "Hello",
            "body": "Hello.",
            "at": datetime.now(UTC),
        }
        mail = message(item_id(uuid.uuid4()), **defaults | fields)
        self.mailbox(name).insert(0, mail)
        return mail

    def add_event(self, name: str, subject: str, start: date, end: date, **fields: Any) -> Event:
        event = Event(item_id(uuid.uuid4()), subject, start, end, fields.pop("organizer", content.ANN), **fields)
        self.calendar(name).append(event)
        return event

    def directory(self) -> dict[str, str]:
        """Each colleague's name and address, by address."""
        insiders = (content.signature(person) for person in self.practice.people.values() if person.insider)
        return {parseaddr(written)[1]: written for written in (*insiders, *content.COLLEAGUES)}

    def caller(self, request: web.Request, *any_of: str) -> Person:
        token = self.practice.entra.access_tokens.get(bearer(request))
        if token is None or token.expired:
            raise refusal(401, "InvalidAuthenticationToken", "The access token has expired or is not valid.")
        if token.scopes.isdisjoint(any_of):
            raise refusal(403, "ErrorAccessDenied", "Access is denied. Check credentials and try again.")
        return token.person

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from aiohttp import web

from assistant.demo.graph import content, odata
from assistant.demo.graph.odata import refusal
from assistant.demo.graph.resources import Event, addresses, item_id, message, mime
from assistant.demo.people import Person
from assistant.demo.service import JSON, Service, bearer

FOLDERS = ("inbox", "sentitems", "drafts", "archive", "deleteditems", "junkemail")
READ_MAIL = ("Mail.Read", "Mail.ReadWrite")
READ_CALENDAR = ("Calendars.Read", "Calendars.ReadWrite")


@dataclass(frozen=True)
class Sent:
    """A mail that went out. Its fields read as attributes or as keys."""

    sender: str
    to: list[str]
    cc: list[str]
    subject: str
    body: str
    headers: dict[str, str]
    content_type: str
    in_reply_to: str

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


class Graph(Service):
    def reset(self) -> None:
        super().reset()
        self.sent: list[Sent] = []
        self.page_limit = 1000  # Graph may give fewer items than $top asks for.
        self.lists_sent_headers = True  # Many real mailboxes show a sent mail's headers only in its MIME form.
        self._mailboxes: dict[str, list[JSON]] = {}
        self._calendars: dict[str, list[Event]] = {}

    def environment(self) -> dict[str, str]:
        return {"DEPUTY_GRAPH_URL": self.url}

    def routes(self) -> Iterable[web.RouteDef]:
        return [
            web.get("/v1.0/me", self.me),
            web.get("/v1.0/me/messages", self.list_messages),
            web.get("/v1.0/me/mailFolders/{folder}/messages", self.list_messages),
            web.get("/v1.0/me/messages/{id}", self.get_message),
            web.get("/v1.0/me/messages/{id}/$value", self.get_mime),
            web.post("/v1.0/me/messages/{id}/reply", self.reply),
            web.post("/v1.0/me/sendMail", self.send_mail),
            web.get("/v1.0/me/calendarView", self.calendar_view),
            web.get("/v1.0/me/events/{id}", self.get_event),
        ]

    def mailbox(self, name: str) -> list[JSON]:
        """The person's messages in every folder, newest seeded one first. Tests may change the list."""
        if name not in self._mailboxes:
            now = self.practice.filled_at or datetime.now(UTC)
            self._mailboxes[name] = list(content.mailbox(self.practice.people[name], now))
        return self._mailboxes[name]

    def calendar(self, name: str) -> list[Event]:
        if name not in self._calendars:
            self._calendars[name] = list(content.calendar(self.practice.people[name], datetime.now(self.practice.zone)))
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

    async def me(self, request: web.Request) -> web.Response:
        person = self._caller(request, "User.Read")
        given, _, surname = person.full_name.partition(" ")
        profile: JSON = {
            "id": person.oid,
            "displayName": person.full_name,
            "givenName": given,
            "surname": surname,
            "mail": person.address,
            "userPrincipalName": person.address,
            "jobTitle": person.role,
            "businessPhones": [],
            "mobilePhone": None,
            "officeLocation": None,
            "preferredLanguage": "en-GB",
            "mailNickname": person.name,
            "companyName": "Contoso" if person.insider else "Fabrikam",
        }
        return web.json_response(odata.shown(request, profile, ["mailNickname", "companyName"]))

    async def list_messages(self, request: web.Request) -> web.Response:
        messages = self.mailbox(self._caller(request, *READ_MAIL).name)
        if folder := request.match_info.get("folder", "").lower():
            if folder not in FOLDERS:
                raise refusal(400, "ErrorInvalidIdMalformed", "Id is malformed.")
            messages = [mail for mail in messages if mail["parentFolderId"] == folder]
        found = odata.select_messages(request, messages)
        return odata.page(request, found, lambda mail: self._shown(request, mail), self.page_limit)

    async def get_message(self, request: web.Request) -> web.Response:
        return web.json_response(self._shown(request, self._message(request, self._caller(request, *READ_MAIL))))

    async def get_mime(self, request: web.Request) -> web.Response:
        return web.Response(body=mime(self._message(request, self._caller(request, *READ_MAIL))))

    async def send_mail(self, request: web.Request) -> web.Response:
        return self._send(self._caller(request, "Mail.Send"), (await request.json()).get("message", {}))

    async def reply(self, request: web.Request) -> web.Response:
        person, given = self._caller(request, "Mail.Send"), await request.json()
        original = self._message(request, person)
        if given.get("comment") and "body" in given.get("message", {}):
            raise refusal(400, "ErrorInvalidRequest", "Give either a comment or the message's body, not both.")
        defaults = {
            "subject": "RE: " + original["subject"].removeprefix("RE: "),
            "toRecipients": original["replyTo"] or [original["from"]],
            "body": {"contentType": "html", "content": given.get("comment", "")},
        }
        return self._send(person, defaults | given.get("message", {}), original)

    async def calendar_view(self, request: web.Request) -> web.Response:
        events, zone = self.calendar(self._caller(request, *READ_CALENDAR).name), _zone(request)
        if "$search" in request.query:
            raise refusal(501, "SearchEvents", "The parameter $search is not currently supported on events.")
        if not {"startDateTime", "endDateTime"} <= set(request.query):
            raise refusal(400, "ErrorInvalidParameter", "This request needs StartDateTime and EndDateTime.")
        start, end = odata.moment(request.query["startDateTime"]), odata.moment(request.query["endDateTime"])
        if not 0 <= (end - start).days <= 1825:
            raise refusal(400, "ErrorInvalidRequest", "The range must run forward, and over at most 1825 days.")
        found = [event.resource(zone) for event in events if event.span(zone)[0] < end and event.span(zone)[1] > start]
        if request.query.get("$orderby", "").startswith("start/dateTime"):
            found.sort(key=lambda event: event["start"]["dateTime"])
        return odata.page(request, found, lambda event: odata.shown(request, event), self.page_limit)

    async def get_event(self, request: web.Request) -> web.Response:
        for event in self.calendar(self._caller(request, *READ_CALENDAR).name):
            if event.id == request.match_info["id"]:
                return web.json_response(odata.shown(request, event.resource(_zone(request))))
        raise refusal(404, "ErrorItemNotFound", "The specified object was not found in the store.")

    def _caller(self, request: web.Request, *any_of: str) -> Person:
        token = self.practice.entra.access_tokens.get(bearer(request))
        if token is None or token.expired:
            raise refusal(401, "InvalidAuthenticationToken", "The access token has expired or is not valid.")
        if token.scopes.isdisjoint(any_of):
            raise refusal(403, "ErrorAccessDenied", "Access is denied. Check credentials and try again.")
        return token.person

    def _message(self, request: web.Request, person: Person) -> JSON:
        for mail in self.mailbox(person.name):
            if mail["id"] == request.match_info["id"]:
                return mail
        raise refusal(404, "ErrorItemNotFound", "The specified object was not found in the store.")

    def _shown(self, request: web.Request, mail: JSON) -> JSON:
        shown = odata.shown(request, mail, ["internetMessageHeaders"])
        if mail["parentFolderId"] == "sentitems" and not self.lists_sent_headers:
            shown.pop("internetMessageHeaders", None)
        return shown

    def _send(self, person: Person, mail: JSON, original: JSON | None = None) -> web.Response:
        to, cc = addresses(mail.get("toRecipients", [])), addresses(mail.get("ccRecipients", []))
        headers = mail.get("internetMessageHeaders", [])
        if not to + cc or not all("@" in address for address in to + cc):
            raise refusal(400, "ErrorInvalidRecipients", "At least one recipient is not valid.")
        if not all(header["name"].lower().startswith("x-") for header in headers):
            raise refusal(400, "InvalidInternetMessageHeader", "A header's name must start with 'x-' or 'X-'.")
        subject, body = mail.get("subject", ""), mail.get("body", {})
        text, kind = body.get("content", ""), body.get("contentType", "text").lower()
        named = {header["name"]: header["value"] for header in headers}
        self.sent.append(Sent(person.address, to, cc, subject, text, named, kind, original["id"] if original else ""))
        fields: JSON = {"sender": content.signature(person), "to": to, "cc": cc, "subject": subject, "body": text}
        fields |= {"html": kind == "html", "headers": headers, "conversation": original and original["conversationId"]}
        fields["message_id"] = f"<{uuid.uuid4()}@contoso.example>"
        self.add_mail(person.name, folder="sentitems", read=True, **fields)
        for colleague in list(self.practice.people.values()):
            if colleague.address in to + cc:
                self.add_mail(colleague.name, **fields)
        return web.Response(status=202)


def _zone(request: web.Request) -> tzinfo:
    try:
        return ZoneInfo(odata.preference(request, "outlook.timezone") or "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        raise refusal(400, "TimeZoneNotSupportedException", "A valid TimeZone value must be specified.") from None

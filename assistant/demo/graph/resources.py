"""Messages and events in the form that Graph gives them."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from email.message import EmailMessage
from email.utils import parseaddr
from urllib.parse import quote

from assistant.demo.graph.odata import plain
from assistant.demo.service import JSON


def item_id(*parts: object) -> str:
    """Like Outlook's ids: long, case-sensitive and padded with "="."""
    return "AAMk" + base64.urlsafe_b64encode(hashlib.sha256(repr(parts).encode()).digest()).decode()


def recipient(written: str) -> JSON:
    name, address = parseaddr(written)
    return {"emailAddress": {"name": name or address, "address": address}}


def addresses(recipients: Iterable[JSON]) -> list[str]:
    return [one["emailAddress"]["address"] for one in recipients]


def message(
    id: str,
    *,
    sender: str,
    to: Sequence[str],
    subject: str,
    body: str,
    at: datetime,
    cc: Sequence[str] = (),
    reply_to: Sequence[str] = (),
    html: bool = False,
    read: bool = False,
    folder: str = "inbox",
    conversation: str = "",
    message_id: str = "",
    headers: Sequence[JSON] = (),
    attachments: Mapping[str, bytes] | None = None,
    quoted: str = "",
) -> JSON:
    """`quoted` is the history below the text. Keys that start with "_" are the service's own, and are never sent."""
    unique = {"contentType": "html" if html else "text", "content": body}
    body += quoted
    content = {"contentType": "html" if html else "text", "content": body}
    stamp = at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "id": id,
        "receivedDateTime": stamp,
        "sentDateTime": stamp,
        "subject": subject,
        "bodyPreview": " ".join(plain(content).split())[:255],
        "body": content,
        "importance": "normal",
        "uniqueBody": unique,
        "hasAttachments": bool(attachments),
        "_attachments": dict(attachments or {}),
        "flag": {"flagStatus": "notFlagged"},
        "inferenceClassification": "focused",
        "parentFolderId": folder,
        "conversationId": conversation or item_id("conversation", id),
        "internetMessageId": message_id or f"<{id}@contoso.example>",
        "isRead": read,
        "isDraft": folder == "drafts",
        "webLink": f"https://outlook.contoso.example/owa/?ItemID={quote(id)}",
        "sender": recipient(sender),
        "from": recipient(sender),
        "toRecipients": [recipient(one) for one in to],
        "ccRecipients": [recipient(one) for one in cc],
        "bccRecipients": [],
        "replyTo": [recipient(one) for one in reply_to],
        "internetMessageHeaders": list(headers),
    }


def mime(mail: JSON) -> bytes:
    written = EmailMessage()
    written["From"], written["To"] = addresses([mail["from"]])[0], ", ".join(addresses(mail["toRecipients"]))
    written["Subject"] = mail["subject"]
    for header in mail["internetMessageHeaders"]:
        written[header["name"]] = header["value"]
    written.set_content(mail["body"]["content"], "html" if mail["body"]["contentType"] == "html" else "plain")
    return written.as_bytes()


@dataclass(frozen=True)
class Event:
    """One event, or one occurrence of a series. An all-day event has dates, and its end is the day after."""

    id: str
    subject: str
    start: datetime | date
    end: datetime | date
    organizer: str
    attendees: Sequence[str] = ()
    location: str = ""
    body: str = ""
    series: str = ""
    online: bool = False
    cancelled: bool = False
    show_as: str = "busy"
    response: str = "accepted"  # The owner's.
    transaction: str = ""
    is_master: bool = False

    def span(self, zone: tzinfo) -> tuple[datetime, datetime]:
        """All-day events float: they start at midnight in whatever zone is asked for."""
        start, end = (
            edge.astimezone(zone) if isinstance(edge, datetime) else datetime.combine(edge, time(), zone)
            for edge in (self.start, self.end)
        )
        return start, end

    def resource(self, zone: tzinfo, owner: str = "") -> JSON:
        own = parseaddr(self.organizer)[1] == owner
        start, end = (
            {"dateTime": f"{edge:%Y-%m-%dT%H:%M:%S}.0000000", "timeZone": str(zone)} for edge in self.span(zone)
        )
        body = {"contentType": "html", "content": f"<html><body>{self.body}</body></html>"}
        accepted = {"type": "required", "status": {"response": "accepted", "time": "2024-01-08T09:00:00Z"}}
        return {
            "id": self.id,
            "subject": self.subject,
            "bodyPreview": " ".join(plain(body).split())[:255],
            "body": body,
            "start": start,
            "end": end,
            "isAllDay": not isinstance(self.start, datetime),
            "isCancelled": self.cancelled,
            "type": "seriesMaster" if self.is_master else "occurrence" if self.series else "singleInstance",
            "seriesMasterId": self.series or None,
            "showAs": self.show_as,
            "isOrganizer": own,
            "responseStatus": {"response": "organizer" if own else self.response},
            "transactionId": self.transaction or None,
            "location": {"displayName": self.location},
            "organizer": recipient(self.organizer),
            "attendees": [recipient(one) | accepted for one in self.attendees],
            "isOnlineMeeting": self.online,
            "onlineMeeting": {"joinUrl": f"https://meet.contoso.example/{self.id[4:14]}"} if self.online else None,
            "webLink": f"https://outlook.contoso.example/owa/?itemid={quote(self.id)}",
        }

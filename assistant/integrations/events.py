"""An event as Graph gives it, and as the model reads it."""

from datetime import datetime, time, timedelta, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext_noop
from pydantic import Field, NaiveDatetime

from assistant.integrations import times
from assistant.integrations.graph import Body, Recipient, Resource
from assistant.integrations.known_people import INVITED
from assistant.integrations.replies import compact
from assistant.tools import Context, Source, ThingKind

EVENT = ThingKind("e", "an event", "list_calendar_events or search_calendar_events")

EventId = Annotated[str, Field(min_length=1, max_length=1000), EVENT]
SUMMARY = (
    "id,subject,start,end,isAllDay,isCancelled,type,location,organizer,attendees,bodyPreview,onlineMeeting,webLink,"
    "seriesMasterId,showAs,responseStatus,isOrganizer,transactionId"
)
ANSWERS = {"notResponded": "not answered", "tentativelyAccepted": "tentative", "declined": "declined"}


class Edge(Resource):
    date_time: NaiveDatetime
    # No zone is asked for, so Graph answers in UTC. One that is unknown here is an error, never a shifted meeting.
    time_zone: ZoneInfo = ZoneInfo("UTC")


class Location(Resource):
    display_name: str = ""


class OnlineMeeting(Resource):
    join_url: str = ""


class Response(Resource):
    response: str = "none"


class Attendee(Recipient):
    status: Response = Response()
    type: str = "required"


class Event(Resource):
    id: str
    subject: str = ""
    start: Edge
    end: Edge
    is_all_day: bool = False
    is_cancelled: bool = False
    type: str = "singleInstance"
    location: Location = Location()
    organizer: Recipient = Recipient()
    attendees: list[Attendee] = []
    body_preview: str = ""
    body: Body = Body()
    online_meeting: OnlineMeeting = OnlineMeeting()
    web_link: str = ""
    series_master_id: str = ""
    show_as: str = "busy"
    response_status: Response = Response()
    is_organizer: bool = False
    transaction_id: str = ""

    @property
    def takes_time(self) -> bool:
        free = self.show_as in ("free", "workingElsewhere")
        return not (free or self.is_cancelled or self.response_status.response == "declined")

    def is_own(self, context: Context) -> bool:
        return self.is_organizer or self.organizer.address == context.api.account.lower()

    def span(self, zone: tzinfo) -> tuple[datetime, datetime]:
        """An all-day event is a range of dates wherever the user is, although Graph labels its midnights UTC."""
        start, end = (
            datetime.combine(edge.date_time.date(), time(), zone)
            if self.is_all_day
            else edge.date_time.replace(tzinfo=edge.time_zone).astimezone(zone)
            for edge in (self.start, self.end)
        )
        return start, end

    def mentions(self, query: str) -> bool:
        people = map(str, [self.organizer, *self.attendees])
        text = " ".join([self.subject, self.location.display_name, self.body_preview, *people]).casefold()
        return all(word in text for word in query.replace('"', " ").casefold().split())

    def summary(self, context: Context) -> dict[str, Any]:
        zone = context.user.zone
        start, end = self.span(zone)
        if self.is_all_day:
            when = {"all_day": True, "start": str(start.date()), "end": str(max(start, end - timedelta(days=1)).date())}
        else:
            when = {"start": times.local(start, zone), "end": times.local(end, zone)}
        details = compact(
            location=self.location.display_name,
            organizer="the user" if self.is_own(context) else str(self.organizer),
            users_answer=ANSWERS.get(self.response_status.response),
            shown_as=self.show_as in ("free", "oof") and self.show_as.replace("oof", "away"),
            online=bool(self.online_meeting.join_url),
            recurring=self.type != "singleInstance",
            cancelled=self.is_cancelled,
        )
        thing = EVENT(self.id, f"{self.subject} · {start:%Y-%m-%d}", self.web_link)
        return compact(id=thing) | {"subject": self.subject, "day": f"{start:%A}"} | when | details

    def source(self, context: Context, *more_text: str) -> Source:
        own = self.is_own(context)
        people = [each.person(INVITED if own else "") for each in (self.organizer, *self.attendees)]
        text = "\n".join([self.subject, self.location.display_name, *more_text])
        label = gettext_noop("an event from %(name)s")
        return Source(label, self.organizer.address, text, people=people, about=self.subject, own=own)

"""An event as Graph gives it, and as the model reads it."""

from datetime import datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext_noop
from pydantic import NaiveDatetime

from assistant.integrations import times
from assistant.integrations.graph import Body, Recipient, Resource
from assistant.integrations.replies import compact, words
from assistant.tools import Source, ThingKind

EVENT = ThingKind("e", "an event", "list_calendar_events or search_calendar_events")

SUMMARY = (
    "id,subject,start,end,isAllDay,isCancelled,type,location,organizer,attendees,bodyPreview,onlineMeeting,webLink"
)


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

    def summary(self, zone: tzinfo) -> dict[str, Any]:
        start, end = self.span(zone)
        if self.is_all_day:
            when = {"all_day": True, "start": str(start.date()), "end": str(max(start, end - timedelta(days=1)).date())}
        else:
            when = {"start": times.local(start, zone), "end": times.local(end, zone)}
        details = compact(
            location=self.location.display_name,
            organizer=str(self.organizer),
            online=bool(self.online_meeting.join_url),
            recurring=self.type != "singleInstance",
            cancelled=self.is_cancelled,
        )
        thing = EVENT(self.id, f"{self.subject} · {start:%Y-%m-%d}", self.web_link)
        return {"id": thing, "subject": self.subject, "day": f"{start:%A}"} | when | details

    def source(self, shown: dict[str, Any]) -> Source:
        return Source(gettext_noop("an event from %(name)s"), self.organizer.address, words(shown))

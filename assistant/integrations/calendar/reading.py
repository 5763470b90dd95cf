"""Listing, searching and reading events."""

import re
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import Field

from assistant.integrations import graph, paging, times
from assistant.integrations.arguments import Words
from assistant.integrations.events import EVENT, SUMMARY, Event
from assistant.integrations.replies import compact
from assistant.tools import UNLISTED, Args, Context, Result, ToolError

DAY = timedelta(days=1)
USUAL_RANGE, LONGEST_RANGE = 7 * DAY, 731 * DAY
SEARCH_BACK, SEARCH_AHEAD = 30 * DAY, 180 * DAY
MOST_ATTENDEES, LATER = 30, 5


class ListCalendarEvents(Args):
    """List the user's meetings and events, by default for a week. A bare date as end_time includes that day."""

    start_time: times.Time = "today"
    end_time: times.Time | None = None
    query: Annotated[str, Field(max_length=500), UNLISTED] = ""
    limit: paging.Limit = 50
    page: paging.Page = ""


class SearchCalendarEvents(Args):
    """Find events by subject, place or people."""

    query: Words = Field(max_length=500)
    start_time: Annotated[times.Time | None, UNLISTED] = None
    end_time: Annotated[times.Time | None, UNLISTED] = None
    limit: paging.Limit = 25
    page: paging.Page = ""


class GetCalendarEvent(Args):
    """Read one event, by its id from a list or search."""

    event_id: Annotated[str, Field(min_length=1, max_length=1000), replace(EVENT, takes_names=True)]
    page: paging.Page = ""


def list_events(context: Context, args: ListCalendarEvents) -> Result:
    start = times.moment(args.start_time, context.user.zone)
    end = times.end(args.end_time, context.user.zone) if args.end_time else start + USUAL_RANGE
    end = start + DAY if end == start else end
    found = _listing(context, start, end, args)
    if found.data["events"] or args.query or args.page:
        return found
    # An empty list is easily taken for an empty calendar, when it is the range that was wrong.
    later = between(context, end, end + USUAL_RANGE)[:LATER]
    data = found.data | compact(next_after_that=[event.summary(context) for event in later])
    return Result(data, [event.source(context) for event in later])


def search_events(context: Context, args: SearchCalendarEvents) -> Result:
    zone = context.user.zone
    today = datetime.combine(timezone.localdate(timezone=zone), time(), zone)
    end = times.end(args.end_time, zone) if args.end_time else None
    start = times.moment(args.start_time, zone) if args.start_time else min(today, end or today) - SEARCH_BACK
    # Graph cannot search events, so the range is read and matched here.
    return _listing(context, start, end or max(today, start) + SEARCH_AHEAD, args)


def get_event(context: Context, args: GetCalendarEvent) -> Result:
    try:
        event = graph.get(context.api, Event, "me", "events", args.event_id, select=f"{SUMMARY},body")
    except graph.NotFound:
        return _by_words(context, args.event_id)
    details = compact(
        attendees=[f"{person} ({person.status.response})" for person in event.attendees[:MOST_ATTENDEES]],
        attendee_count=len(event.attendees),
        join_url=event.online_meeting.join_url,
    )
    shown = event.summary(context) | details | paging.take_text("description", event.body.text, args.page)
    return Result(shown, [event.source(context, shown["description"], event.online_meeting.join_url)])


def _by_words(context: Context, given: str) -> Result:
    """Models give a subject in the place of an id. Listing what matches does no harm."""
    words = re.sub(r"[_\W]", " ", given[:500]).strip()
    found = list_events(context, ListCalendarEvents(query=words)) if words else None
    if not (found and found.data["events"]):
        raise graph.NotFound(EVENT.found_with)
    return replace(
        found, data={"note": "That was no id, so these are the coming week's events with its words."} | found.data
    )


def between(context: Context, start: datetime, end: datetime) -> list[Event]:
    """Every event that overlaps the range, in the order of the user's day."""
    if end <= start or end - start > LONGEST_RANGE:
        raise ToolError("end_time must be after start_time, by at most two years.")
    # A day wider on each side: Graph places all-day events by another zone's midnight than the user's.
    params = {"startDateTime": times.utc(start - DAY), "endDateTime": times.utc(end + DAY), "$select": SUMMARY}
    events = graph.walk(context.api, Event, "me", "calendarView", params=params)
    spans = sorted(((event.span(context.user.zone), event) for event in events), key=lambda pair: (pair[0], pair[1].id))
    return [event for (begins, ends), event in spans if begins < end and (ends > start or begins >= start)]


def _listing(
    context: Context, start: datetime, end: datetime, args: ListCalendarEvents | SearchCalendarEvents
) -> Result:
    zone = context.user.zone
    events = [event for event in between(context, start, end) if event.mentions(args.query)]
    found = paging.take(events, lambda event: event.summary(context), args.page, args.limit)
    covered = {"from": times.local(start, zone), "until": times.local(end, zone), "total": len(events)}
    if args.query and not events:
        covered["note"] = "No event in this range has all the words of the query. Call again with fewer, or with none."
    return Result(found.notes | covered | {"events": found.shown}, [event.source(context) for event in found.items])

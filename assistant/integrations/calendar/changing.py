"""Creating, changing, cancelling and answering events. Each of these mails people, and Graph does so at once."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal

from django.utils.translation import gettext_noop
from pydantic import Field

from approvals.base.phrases import phrase
from approvals.preview import Fact, Mark, Origin, Preview
from assistant.integrations import graph, times
from assistant.integrations.addresses import Addresses
from assistant.integrations.arguments import Line, Words
from assistant.integrations.calendar.reading import between
from assistant.integrations.events import SUMMARY, Event, EventId
from assistant.tools import UNLISTED, Args, Context, Result, ToolError

SUBJECT, WHEN, WHERE = gettext_noop("Subject"), gettext_noop("When"), gettext_noop("Where")
INVITED, TOLD = gettext_noop("Will be invited"), gettext_noop("Will be told")
LONGEST = timedelta(days=366)
MOST_CLASHES = 5
RESPONSES = {
    "accept": ("accept", "accepted", gettext_noop("Accept an invitation")),
    "tentative": ("tentativelyAccept", "tentativelyAccepted", gettext_noop("Accept an invitation tentatively")),
    "decline": ("decline", "declined", gettext_noop("Decline an invitation")),
}


class CreateCalendarEvent(Args):
    """Put an event in the user's calendar, and invite its attendees."""

    subject: Annotated[Words, Line]
    start_time: times.Time
    end_time: times.Time
    attendees: Addresses = []
    location: Annotated[str, Line] = ""
    body: str = Field("", max_length=100_000)
    online: bool = False


class UpdateCalendarEvent(Args):
    """Move or change the user's own event. Give only what changes."""

    event_id: EventId
    start_time: times.Time | None = None
    end_time: times.Time | None = None
    subject: Annotated[str, Line] = ""
    location: Annotated[str, Line] = ""
    add_attendees: Addresses = []
    remove_attendees: Addresses = []
    series: bool = False


class CancelCalendarEvent(Args):
    """Cancel the user's own event."""

    event_id: EventId
    series: bool = False
    comment: Annotated[str, Field(max_length=10_000), UNLISTED] = ""


class RespondToEvent(Args):
    """Answer someone else's invitation."""

    event_id: EventId
    response: Literal["accept", "tentative", "decline"]
    series: bool = False
    comment: Annotated[str, Field(max_length=10_000), UNLISTED] = ""


def preview_create(context: Context, args: CreateCalendarEvent) -> Preview:
    start, end, all_day = _span_of(args, context.user.zone)
    facts = [
        Fact(label=SUBJECT, value=args.subject),
        Fact(label=WHEN, value=_when(start, end, all_day), kind="time"),
        *([Fact(label=WHERE, value=args.location)] if args.location else []),
        *([Fact(label=gettext_noop("Online meeting"), value="Microsoft Teams")] if args.online else []),
        *(Fact(label=INVITED, value=address, kind="recipient") for address in _others(context, args.attendees)),
        *_clashes(context, start, end),
    ]
    return Preview(
        title=gettext_noop("Create an event"), facts=tuple(facts), body=args.body, done=gettext_noop("Created")
    )


def create(context: Context, args: CreateCalendarEvent) -> Result:
    start, end, all_day = _span_of(args, context.user.zone)
    event = {
        "transactionId": context.approval_id,  # By which Graph makes it once, and by which it is found after a crash.
        "subject": args.subject,
        "body": {"contentType": "text", "content": args.body},
        "location": {"displayName": args.location},
        "attendees": [_attendee(address) for address in _others(context, args.attendees)],
        "isAllDay": all_day,
        **_edges(start, end),
    }
    online = {"isOnlineMeeting": True, "onlineMeetingProvider": "teamsForBusiness"} if args.online else {}
    made = context.api.post("me", "events", json=event | online, headers=graph.HEADERS)
    with suppress(ValueError):  # It was made, even if the answer cannot be read.
        shown = (event_ := Event.model_validate(made)).summary(context)
        return Result(shown, [event_.source(context)])
    return Result(phrase("Created."))


def find_created(context: Context, args: CreateCalendarEvent) -> str | None:
    start, end, _ = _span_of(args, context.user.zone)
    found = any(event.transaction_id == context.approval_id for event in between(context, start, end))
    return phrase("It is in the calendar.") if found else None


def preview_update(context: Context, args: UpdateCalendarEvent) -> Preview:
    event, chosen = _own(context, args.event_id, args.series)
    zone, changes = context.user.zone, _changes(context, args, event, chosen)
    facts = [Fact(label=SUBJECT, value=args.subject, before=event.subject) if "subject" in changes else _subject(event)]
    if "start" in changes:
        start, end = _moved(args, event, zone)
        facts.append(
            Fact(label=WHEN, value=_when(start, end, event.is_all_day), before=_when_of(event, zone), kind="time")
        )
    else:
        facts.append(Fact(label=WHEN, value=_when_of(event, zone), kind="time"))
    if "location" in changes:
        facts.append(Fact(label=WHERE, value=args.location, before=event.location.display_name))
    there = _others(context, [each.address for each in event.attendees])
    staying = [address for address in there if address not in args.remove_attendees]
    added = [address for address in _others(context, args.add_attendees) if address not in there]
    facts += [Fact(label=INVITED, value=address, kind="recipient") for address in added]
    facts += _on_event(gettext_noop("Will be taken off"), [address for address in there if address not in staying])
    facts += _on_event(TOLD, staying if changes.keys() - {"attendees"} else [])  # Graph mails only those concerned.
    facts += _clashes(context, *_moved(args, event, zone), event.id) if "start" in changes else []
    title = gettext_noop("Change every event of a series") if chosen is not event else gettext_noop("Change an event")
    bound = {"event": chosen.id, "changes": changes}
    return Preview(title=title, facts=tuple(facts), bound=bound, done=gettext_noop("Changed"))


def update(context: Context, args: UpdateCalendarEvent) -> str:
    bound = context.card.bound
    context.api.request("PATCH", "me", "events", bound["event"], json=bound["changes"], headers=graph.HEADERS)
    return phrase("Changed.")


def find_updated(context: Context, args: UpdateCalendarEvent) -> str | None:
    event = _get(context, context.card.bound["event"])
    wanted = Event.model_validate(event.model_dump(by_alias=True) | context.card.bound["changes"])
    aspects = [
        (each.subject, each.location, each.span(UTC), {one.address for one in each.attendees})
        for each in (event, wanted)
    ]
    return phrase("Changed.") if aspects[0] == aspects[1] else None


def preview_cancel(context: Context, args: CancelCalendarEvent) -> Preview:
    event, chosen = _own(context, args.event_id, args.series)
    facts = [_subject(event), Fact(label=WHEN, value=_when_of(event, context.user.zone), kind="time")]
    facts += _on_event(TOLD, _others(context, [each.address for each in chosen.attendees]))
    return Preview(
        title=gettext_noop("Cancel every event of a series")
        if chosen is not event
        else gettext_noop("Cancel an event"),
        facts=tuple(facts),
        body=args.comment,
        marks=frozenset({Mark.DESTRUCTIVE}),
        bound={"event": chosen.id},
        done=gettext_noop("Event cancelled"),
    )


def cancel(context: Context, args: CancelCalendarEvent) -> str:
    context.api.post(
        "me", "events", context.card.bound["event"], "cancel", json={"comment": args.comment}, headers=graph.HEADERS
    )
    return phrase("Event cancelled.")


def find_cancelled(context: Context, args: CancelCalendarEvent) -> str | None:
    with suppress(graph.NotFound):
        if not _get(context, context.card.bound["event"]).is_cancelled:
            return None
    return phrase("Event cancelled.")


def preview_response(context: Context, args: RespondToEvent) -> Preview:
    event, chosen = _with_series(context, args.event_id, args.series)
    if event.is_own(context):
        raise ToolError(phrase("That is your own event, so there is no invitation to answer."))
    facts = [_subject(event), Fact(label=WHEN, value=_when_of(event, context.user.zone), kind="time")]
    facts += [Fact(label=gettext_noop("And every other event of"), value=chosen.subject, quoted=True)] * (
        chosen is not event
    )
    facts += _on_event(TOLD, [event.organizer.address])
    facts += _clashes(context, *event.span(context.user.zone), event.id) if args.response != "decline" else []
    title, done = RESPONSES[args.response][2], gettext_noop("Answered")
    return Preview(title=title, facts=tuple(facts), body=args.comment, bound={"event": chosen.id}, done=done)


def respond(context: Context, args: RespondToEvent) -> str:
    path = ("me", "events", context.card.bound["event"], RESPONSES[args.response][0])
    context.api.post(*path, json={"comment": args.comment, "sendResponse": True}, headers=graph.HEADERS)
    return phrase("Answered.")


def find_response(context: Context, args: RespondToEvent) -> str | None:
    try:
        answered = _get(context, context.card.bound["event"]).response_status.response == RESPONSES[args.response][1]
    except graph.NotFound:  # Declining takes it out of the calendar.
        answered = args.response == "decline"
    return phrase("Answered.") if answered else None


def _get(context: Context, event_id: str) -> Event:
    return graph.get(context.api, Event, "me", "events", event_id, select=SUMMARY)


def _with_series(context: Context, event_id: str, series: bool) -> tuple[Event, Event]:
    """The event, and what is to be changed: that one, or its series."""
    if (event := _get(context, event_id)).is_cancelled:
        raise ToolError(phrase("That event has been cancelled."))
    if event.type == "seriesMaster":
        return event, event.model_copy()
    return event, _get(context, event.series_master_id) if series and event.series_master_id else event


def _own(context: Context, event_id: str, series: bool) -> tuple[Event, Event]:
    event, chosen = _with_series(context, event_id, series)
    if not event.is_own(context):
        raise ToolError(
            phrase("Only its organiser can change or cancel that event. You can decline it, or write to them.")
        )
    return event, chosen


def _span_of(args: CreateCalendarEvent, zone: tzinfo) -> tuple[datetime, datetime, bool]:
    start, end = times.moment(args.start_time, zone), times.end(args.end_time, zone)
    if (all_day := times.is_day(args.start_time)) != times.is_day(args.end_time):
        raise ToolError("Give both start_time and end_time with a time of day; or both as dates, for whole days.")
    return *_checked(start, end), all_day


def _moved(args: UpdateCalendarEvent, event: Event, zone: tzinfo) -> tuple[datetime, datetime]:
    """It keeps its length unless an end is given, and its time of day if only a day is."""
    old_start, old_end = event.span(zone)
    start, end = (
        times.moment(given, zone)
        if not times.is_day(given)
        else datetime.combine(times.moment(given, zone), old.time(), zone)
        for given, old in ((args.start_time or old_start.isoformat(), old_start), (args.end_time or "now", old_end))
    )
    return _checked(start, end + timedelta(days=event.is_all_day) if args.end_time else start + (old_end - old_start))


def _checked(start: datetime, end: datetime) -> tuple[datetime, datetime]:
    if not start < end <= start + LONGEST:
        raise ToolError(phrase("An event must end after it starts, and within a year."))
    for edge in (start, end):
        if edge.astimezone(UTC).astimezone(edge.tzinfo).time() != edge.time():
            raise ToolError(phrase("The clocks skip that time, as summer time begins. Choose another."))
    return start, end


def _changes(context: Context, args: UpdateCalendarEvent, event: Event, chosen: Event) -> dict[str, Any]:
    """Only what differs: Graph mails everyone for any other field, and a new body can break the online meeting."""
    zone, changes = context.user.zone, dict[str, Any]()
    if (span := _moved(args, event, zone)) != event.span(zone):
        start, end = span
        if chosen is not event:
            if start.date() != event.span(zone)[0].date():
                raise ToolError(phrase("A series can get another time of day here, but not another day."))
            start = datetime.combine(chosen.span(zone)[0], start.time(), zone)
            end = start + (span[1] - span[0])
        changes |= _edges(start, end)
    if args.subject not in ("", event.subject):
        changes["subject"] = args.subject
    if args.location not in ("", event.location.display_name):
        changes["location"] = {"displayName": args.location}
    kinds = {each.address: each.type for each in chosen.attendees}
    if strangers := ", ".join(address for address in args.remove_attendees if address not in kinds):
        raise ToolError(
            phrase("These are not invited, so they cannot be taken off: %(strangers)s", strangers=strangers)
        )
    wanted = dict.fromkeys(_others(context, args.add_attendees), "required") | kinds
    if (wanted := {each: kind for each, kind in wanted.items() if each not in args.remove_attendees}) != kinds:
        changes["attendees"] = [_attendee(*each) for each in wanted.items()]  # Graph replaces the list whole.
    if not changes:
        raise ToolError(phrase("The event is like that already."))
    return changes


def _edges(start: datetime, end: datetime) -> dict[str, Any]:
    """In the person's zone, which a series then keeps across summer time; in UTC for an hour that comes twice."""
    if start.fold or end.fold:
        start, end = start.astimezone(UTC), end.astimezone(UTC)
    edges = {"start": start, "end": end}
    return {name: {"dateTime": f"{at:%Y-%m-%dT%H:%M:%S}", "timeZone": str(at.tzinfo)} for name, at in edges.items()}


def _attendee(address: str, kind: str = "required") -> dict[str, Any]:
    return {"emailAddress": {"address": address}, "type": kind}


def _others(context: Context, addresses: list[str]) -> list[str]:
    return [address for address in addresses if address and address != context.api.account.lower()]


def _subject(event: Event) -> Fact:
    return Fact(label=SUBJECT, value=event.subject, quoted=True)


def _on_event(label: str, addresses: list[str]) -> list[Fact]:
    return [Fact(label=label, value=address, kind="recipient", origin=Origin(kind="event")) for address in addresses]


def _when_of(event: Event, zone: tzinfo) -> str:
    return _when(*event.span(zone), event.is_all_day)


def _when(start: datetime, end: datetime, all_day: bool) -> str:
    if all_day:
        return " – ".join(dict.fromkeys(str(day.date()) for day in (start, end - timedelta(days=1))))
    until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M}"
    return f"{start:%Y-%m-%d %H:%M} – {until} ({start.tzinfo})"


def _clashes(context: Context, start: datetime, end: datetime, itself: str = "") -> list[Fact]:
    zone = context.user.zone
    others = [event for event in between(context, start, end) if event.takes_time and event.id != itself]
    described = (
        f"{event.subject[:100]}, {_when_of(event, zone).partition(' (')[0]}" for event in others[:MOST_CLASHES]
    )
    return [Fact(label=gettext_noop("Clashes with"), value=text, quoted=True, notable=True) for text in described]

"""Graph's calendar routes."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import parseaddr
from zoneinfo import ZoneInfo

from aiohttp import web

from assistant.demo.graph import content, odata
from assistant.demo.graph.odata import NOT_FOUND, refusal
from assistant.demo.graph.resources import Event, addresses, item_id
from assistant.demo.graph.state import Notice, State
from assistant.demo.people import Person
from assistant.demo.service import JSON

READ, WRITE = ("Calendars.Read", "Calendars.ReadWrite"), "Calendars.ReadWrite"
ANSWERS = {"accept": "accepted", "tentativelyAccept": "tentativelyAccepted", "decline": "declined"}
BUSY = {"free": "0", "tentative": "1", "busy": "2", "oof": "3", "workingElsewhere": "4"}


class Calendar:
    def __init__(self, graph: State) -> None:
        self.graph = graph

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1.0/me/calendarView", self.view),
            web.post("/v1.0/me/calendar/getSchedule", self.schedules),
            web.post("/v1.0/me/events", self.create),
            web.get("/v1.0/me/events/{id}", self.get),
            web.patch("/v1.0/me/events/{id}", self.change),
            web.post("/v1.0/me/events/{id}/cancel", self.cancel),
            web.post("/v1.0/me/events/{id}/{answer:accept|tentativelyAccept|decline}", self.answer),
        ]

    async def view(self, request: web.Request) -> web.Response:
        person, zone = self.graph.caller(request, *READ), odata.zone(request)
        if "$search" in request.query:
            raise refusal(501, "SearchEvents", "The parameter $search is not currently supported on events.")
        if not {"startDateTime", "endDateTime"} <= set(request.query):
            raise refusal(400, "ErrorInvalidParameter", "This request needs StartDateTime and EndDateTime.")
        start, end = odata.moment(request.query["startDateTime"]), odata.moment(request.query["endDateTime"])
        if not 0 <= (end - start).days <= 1825:
            raise refusal(400, "ErrorInvalidRequest", "The range must run forward, and over at most 1825 days.")
        events = (
            each for each in self.graph.calendar(person.name) if each.span(zone)[0] < end and each.span(zone)[1] > start
        )
        found = [event.resource(zone, person.address) for event in events]
        if request.query.get("$orderby", "").startswith("start/dateTime"):
            found.sort(key=lambda event: event["start"]["dateTime"])
        return odata.page(request, found, lambda event: odata.shown(request, event), self.graph.page_limit)

    async def get(self, request: web.Request) -> web.Response:
        person = self.graph.caller(request, *READ)
        event = self._named(request, person)[0]
        if event.id != request.match_info["id"]:
            event = replace(event, id=event.series, series="", is_master=True)
        return web.json_response(odata.shown(request, event.resource(odata.zone(request), person.address)))

    async def create(self, request: web.Request) -> web.Response:
        person, given = self.graph.caller(request, WRITE), await request.json()
        events, transaction = self.graph.calendar(person.name), given.get("transactionId", "")
        if not (event := next((each for each in events if transaction and each.transaction == transaction), None)):
            start, end = (_edge(given[name]) for name in ("start", "end"))
            span = (start.date(), end.date()) if given.get("isAllDay") else (start, end)
            event = Event(item_id(uuid.uuid4()), "", *span, content.signature(person), transaction=transaction)
            event = replace(
                _with(event, given), online=bool(given.get("isOnlineMeeting")), body=given["body"]["content"]
            )
            events.append(event)
            self.graph.notices.append(Notice("created", event, _guests(event, person)))
        return web.json_response(event.resource(UTC, person.address), status=201)

    async def change(self, request: web.Request) -> web.Response:
        person, given = self.graph.caller(request, WRITE), await request.json()
        old, events = self._named(request, person), self.graph.calendar(person.name)
        for event in old:
            new = _with(event, given)
            if "start" in given:  # For a series, each occurrence moves as the first does.
                shifts = (
                    _edge(given[name]) - edge for name, edge in zip(("start", "end"), old[0].span(UTC), strict=True)
                )
                start, end = (edge + shift for edge, shift in zip(event.span(UTC), shifts, strict=True))
                new = replace(new, start=start, end=end)
            events[events.index(event)] = new
        before, after = set(_guests(old[-1], person)), set(_guests(new, person))
        self.graph.notices.append(
            Notice("changed", new, sorted(before ^ after if given.keys() == {"attendees"} else before | after))
        )
        return web.json_response(new.resource(UTC, person.address))

    async def cancel(self, request: web.Request) -> web.Response:
        person = self.graph.caller(request, WRITE)
        gone = self._named(request, person)
        if parseaddr(gone[0].organizer)[1] != person.address:
            raise refusal(400, "ErrorAccessDenied", "You need to be an organizer to cancel a meeting.")
        self.graph.calendar(person.name)[:] = [each for each in self.graph.calendar(person.name) if each not in gone]
        self.graph.notices.append(Notice("cancelled", gone[0], _guests(gone[0], person)))
        return web.Response(status=202)

    async def answer(self, request: web.Request) -> web.Response:
        person, response = self.graph.caller(request, WRITE), ANSWERS[request.match_info["answer"]]
        answered, events = self._named(request, person), self.graph.calendar(person.name)
        events[:] = [each for each in events if each not in answered]
        events += [replace(each, response=response) for each in answered if response != "declined"]
        self.graph.notices.append(Notice(response, answered[0], [parseaddr(answered[0].organizer)[1]]))
        return web.Response(status=202)

    async def schedules(self, request: web.Request) -> web.Response:
        self.graph.caller(request, *READ)
        given = await request.json()
        if len(given["schedules"]) > 20:
            raise refusal(400, "ErrorMailboxDataArrayTooBig", "There are too many target mailboxes.")
        start, end, step = _edge(given["startTime"]), _edge(given["endTime"]), given.get("availabilityViewInterval", 30)
        slots = [
            start + timedelta(minutes=minutes) for minutes in range(0, int((end - start).total_seconds()) // 60, step)
        ]
        return web.json_response(
            {"value": [self._schedule(each, slots, timedelta(minutes=step)) for each in given["schedules"]]}
        )

    def _schedule(self, address: str, slots: list[datetime], step: timedelta) -> JSON:
        if address not in (directory := self.graph.directory()):
            return {
                "scheduleId": address,
                "error": {"message": "No such mailbox.", "responseCode": "ErrorMailRecipientNotFound"},
            }
        person, zone = self.graph.practice.people.find(address), self.graph.practice.zone
        events = self.graph.calendar(person.name if person else "alice")
        own = [
            each
            for each in events
            if person or address in (parseaddr(one)[1] for one in (each.organizer, *each.attendees))
        ]
        spans = [(*each.span(zone), BUSY[each.show_as]) for each in own if not each.cancelled]
        view = (
            max((busy for start, end, busy in spans if start < at + step and end > at), default="0") for at in slots
        )
        hours = {
            "daysOfWeek": ["monday", "tuesday", "wednesday", "thursday", "friday"],
            "startTime": "09:00:00.0000000",
            "endTime": "17:30:00.0000000",
            "timeZone": {"name": content.COLLEAGUES.get(directory[address]) or str(zone)},
        }
        return {"scheduleId": address, "availabilityView": "".join(view), "workingHours": hours}

    def _named(self, request: web.Request, person: Person) -> list[Event]:
        """One event, or all of a series."""
        if found := [
            each for each in self.graph.calendar(person.name) if request.match_info["id"] in (each.id, each.series)
        ]:
            return found
        raise refusal(*NOT_FOUND)


def _edge(given: JSON) -> datetime:
    return datetime.fromisoformat(given["dateTime"]).replace(tzinfo=ZoneInfo(given["timeZone"]))


def _with(event: Event, given: JSON) -> Event:
    return replace(
        event,
        subject=given.get("subject", event.subject),
        location=given["location"]["displayName"] if "location" in given else event.location,
        attendees=addresses(given["attendees"]) if "attendees" in given else event.attendees,
    )


def _guests(event: Event, person: Person) -> list[str]:
    return [address for _, address in map(parseaddr, event.attendees) if address != person.address]

"""Times that suit several people, within each one's own working hours."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import Field
from tzlocal.windows_tz import win_tz

from assistant.identity.actions import time_zones
from assistant.integrations import graph, times
from assistant.integrations.addresses import Addresses
from assistant.integrations.graph import Resource
from assistant.integrations.replies import compact, parse
from assistant.tools import NO_SOURCE, Args, Context, Result, ToolError

MOST_PEOPLE = 20  # Graph's limit, with the user.
STEP = timedelta(minutes=15)
USUAL_RANGE, LONGEST_RANGE = timedelta(days=7), timedelta(days=61)
MOST_SLOTS, MOST_IN_A_DAY = 10, 3
FREE = "04"  # In Graph's view of a calendar: free, and working elsewhere.
WEEK = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class FindFreeTime(Args):
    """Find times when the user and the attendees are all free."""

    attendees: Addresses = []
    duration_minutes: int = Field(30, ge=5, le=1440)
    start_time: times.Time = "now"
    end_time: times.Time | None = None


class Zone(Resource):
    name: str = ""


class Hours(Resource):
    days_of_week: list[str] = WEEK[:5]
    start_time: time = time(9)
    end_time: time = time(17)
    time_zone: Zone = Zone()

    @property
    def zone(self) -> ZoneInfo | None:
        name = win_tz.get(self.time_zone.name, self.time_zone.name)
        return ZoneInfo(name) if name in time_zones().values() else None

    def hold(self, start: datetime, end: datetime, zone: tzinfo) -> bool:
        """A shift that ends before it starts runs over midnight."""
        for day in (start.astimezone(zone).date() - timedelta(back) for back in (0, 1)):
            opens = datetime.combine(day, self.start_time, zone)
            closes = datetime.combine(day + timedelta(self.end_time <= self.start_time), self.end_time, zone)
            if WEEK[day.weekday()] in self.days_of_week and opens <= start and end <= closes:
                return True
        return False


class Schedule(Resource):
    schedule_id: str = ""
    availability_view: str = ""
    working_hours: Hours = Hours()


def find_free_time(context: Context, args: FindFreeTime) -> Result:
    zone, people = context.user.zone, list(dict.fromkeys([context.api.account.lower(), *args.attendees]))
    if len(people) > MOST_PEOPLE:
        raise ToolError(f"Give at most {MOST_PEOPLE - 1} attendees.")
    start = max(times.moment(args.start_time, zone), timezone.now()).astimezone(UTC)
    start += (datetime.min.replace(tzinfo=UTC) - start) % STEP
    end = times.end(args.end_time, zone).astimezone(UTC) if args.end_time else start + USUAL_RANGE
    if not start < end <= start + LONGEST_RANGE:
        raise ToolError("end_time must be ahead, and after start_time by at most 61 days.")
    edges = {
        name: {"dateTime": times.utc(at)[:-1], "timeZone": "UTC"}
        for name, at in (("startTime", start), ("endTime", end))
    }
    asked = {"schedules": people, "availabilityViewInterval": STEP.seconds // 60, **edges}
    listing = parse(graph.Listing, context.api.query("me", "calendar", "getSchedule", json=asked), graph.SERVICE)
    seen = [
        each for each in (parse(Schedule, value, graph.SERVICE) for value in listing.value) if each.availability_view
    ]
    zones = {each.schedule_id.lower(): each.working_hours.zone for each in seen}
    slots = [_shown(*slot, zone, zones) for slot in _spread(_free(seen, zones, start, end, args, zone), zone)]
    data = {"from": times.local(start, zone), "until": times.local(end, zone), "slots": slots} | compact(
        calendar_not_seen=[address for address in people if address not in zones],
        working_hours_assumed=[address for address, own in zones.items() if own is None],
        note=not slots and "No time in this range suits everyone. Try a later or longer one.",
    )
    return Result(data, [NO_SOURCE])


def _free(
    schedules: list[Schedule], zones: dict[str, Any], start: datetime, end: datetime, args: FindFreeTime, usual: tzinfo
) -> Iterator[tuple[datetime, datetime]]:
    length = timedelta(minutes=args.duration_minutes)
    steps = -(-length // STEP)
    for place in range((end - start - length) // STEP + 1 if schedules else 0):
        begins = start + place * STEP
        if all(
            len(view := each.availability_view[place : place + steps]) == steps
            and not view.strip(FREE)
            and each.working_hours.hold(begins, begins + length, zones[each.schedule_id.lower()] or usual)
            for each in schedules
        ):
            yield begins, begins + length


def _spread(slots: Iterator[tuple[datetime, datetime]], zone: tzinfo) -> list[tuple[datetime, datetime]]:
    """The earliest, but none that overlap, and only a few from each day."""
    chosen: list[tuple[datetime, datetime]] = []
    for start, end in slots:
        same_day = [each for each, _ in chosen if each.astimezone(zone).date() == start.astimezone(zone).date()]
        if len(chosen) < MOST_SLOTS and len(same_day) < MOST_IN_A_DAY and (not chosen or start >= chosen[-1][1]):
            chosen.append((start, end))
    return chosen


def _shown(start: datetime, end: datetime, zone: tzinfo, zones: dict[str, Any]) -> dict[str, Any]:
    here = start.astimezone(zone)
    theirs = {address: start.astimezone(own) for address, own in zones.items() if own}
    elsewhere = {address: f"{at:%a %H:%M}" for address, at in theirs.items() if at.utcoffset() != here.utcoffset()}
    shown = {"day": f"{here:%A}", "start": times.local(start, zone), "end": times.local(end, zone)}
    return shown | ({"their_time": elsewhere} if elsewhere else {})

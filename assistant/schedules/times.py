"""When a schedule fires: its cron expression, checked, stepped through and put in plain words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import islice, pairwise

from cronsim import CronSim, CronSimError
from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _

from approvals.base.errors import Invalid
from approvals.base.phrases import phrase
from assistant.identity.actions import time_zones

SHORTEST_MINUTES, LONGEST_CRON, TIMES_CHECKED = 15, 200, 200
DAY_NAMES = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
USUAL = re.compile(r"(\d\d?) (\d\d?) (?:\* \* (\*|[0-7](?:-[0-7])?(?:,[0-7](?:-[0-7])?)*)|(\d\d?) \* \*)", re.ASCII)
EVERY_DAY, WORKING_DAYS = tuple(range(7)), tuple(range(5))


@dataclass(frozen=True)
class Usual:
    """A schedule that needs no cron syntax: one time of day, on some weekdays or on one day of the month."""

    at: time
    weekdays: tuple[int, ...] = ()  # Monday is 0.
    day: int = 0

    @property
    def cron(self) -> str:
        listed = ",".join(str(day + 1) for day in self.weekdays)
        weekdays = {(): "*", EVERY_DAY: "*", WORKING_DAYS: "1-5"}.get(self.weekdays, listed)
        return f"{self.at.minute} {self.at.hour} {self.day or '*'} * {weekdays}"


def clean_cron(text: str) -> str:
    cron = " ".join(text.split())
    if len(cron) > LONGEST_CRON or cron.count(" ") != 4 or not cron.isascii():
        raise Invalid(phrase("A cron expression has five parts: minute, hour, day, month and weekday."))
    try:
        times = list(islice(_times(cron, UTC, timezone.now()), TIMES_CHECKED))
    except CronSimError as error:
        raise Invalid(phrase("That schedule is impossible (%(cause)s).", cause=error)) from None
    if not times:
        raise Invalid(phrase("That schedule names no time that will ever come."))
    if any(later - earlier < timedelta(minutes=SHORTEST_MINUTES) for earlier, later in pairwise(times)):
        raise Invalid(
            phrase(
                "That is too frequent: a schedule's times must be at least %(minutes)s minutes apart.",
                minutes=SHORTEST_MINUTES,
            )
        )
    return cron


def clean_zone(name: str) -> str:
    if zone := time_zones().get(name.strip().lower()):
        return zone
    raise Invalid(phrase("%(name)s is not a time zone. Use a name such as Europe/Paris.", name=repr(name[:64])))


def coming(cron: str, zone: tzinfo, count: int) -> list[datetime]:
    return list(islice(_times(cron, zone, timezone.now()), count))


def next_time(cron: str, zone: tzinfo) -> datetime | None:
    return next(iter(coming(cron, zone, 1)), None)


def _times(cron: str, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    """In UTC. In the hour that repeats itself, cronsim may name a time of day whose first occurrence is over."""
    return (at for each in CronSim(cron, after.astimezone(zone)) if (at := each.astimezone(UTC)) > after)


def as_usual(cron: str) -> Usual | None:
    numbered = re.sub("|".join(DAY_NAMES), lambda name: str(DAY_NAMES.index(name[0])), cron.lower())
    if not (parts := USUAL.fullmatch(numbered)):
        return None
    minute, hour, listed, day = parts.groups()
    ranges = [each.split("-") for each in (listed or "").replace("*", "1-7").split(",") if each]
    weekdays = {(number - 1) % 7 for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)}
    return Usual(time(int(hour), int(minute)), tuple(sorted(weekdays)), int(day or 0))


def in_words(cron: str) -> str:
    """An unusual one is in English, whatever the active language."""
    if not (usual := as_usual(cron)):
        return CronSim(cron, timezone.now()).explain()
    days = _(", ").join(str(WEEKDAYS[day]) for day in usual.weekdays)
    sentence = {
        (): _("On day %(day)s of every month at %(time)s"),
        EVERY_DAY: _("Every day at %(time)s"),
        WORKING_DAYS: _("Monday to Friday at %(time)s"),
    }.get(usual.weekdays, _("Every %(days)s at %(time)s"))
    return sentence % {"time": f"{usual.at:%H:%M}", "day": usual.day, "days": days}

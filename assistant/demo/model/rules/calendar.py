import re
from datetime import timedelta

from assistant.demo.model.rules.turn import Rule, Turn, caveats, cited, plain, table
from assistant.demo.service import JSON

WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def agenda(turn: Turn, match: re.Match[str]) -> None:
    weekday = turn.today.weekday()
    # Each period's first day, counted from today, and its length.
    periods = {"tomorrow": (1, 1), "next week": (7 - weekday, 7), "this week": (-weekday, 7)}
    periods |= {name: ((number - weekday) % 7, 1) for number, name in enumerate(WEEKDAYS)}
    name = next((name for name in periods if name in turn.text.lower()), "today")
    offset, days = periods.get(name, (0, 1))
    first = turn.today + timedelta(offset)
    found = turn.read("list_calendar_events", start_time=str(first), end_time=str(first + timedelta(days - 1)))
    when = f"on {name.title()}" if name in WEEKDAYS else name
    turn.say(f"You have **{found['total']} event{'s' * (found['total'] != 1)}** {when}.", *_overview(found))


def search(turn: Turn, match: re.Match[str]) -> None:
    words = (match[1] or match[2]).strip(" .?!") or "?"
    found = turn.read("search_calendar_events", query=words, start_time=str(turn.today))
    turn.say(f"Coming events that match “{plain(words)}”: **{found['total']}**.", *_overview(found))


def _overview(found: JSON) -> list[str]:
    rows = [
        [
            f"{event['day'][:3]} {event['start'][5:10]}",
            "All day" if event.get("all_day") else f"{event['start'][11:16]}–{event['end'][11:16]}",
            cited(event),
            event.get("location") or "Online" * event.get("online", False),
        ]
        for event in found["events"]
    ]
    return [table(["Day", "Time", "Event", "Where"], rows) if rows else "", caveats(found)]


RULES = [
    Rule(
        "list_calendar_events",
        r"^(?!search|find|when).*\b(?:calendar|meetings?|agenda|schedule)\b",
        agenda,
        "What is on my calendar this week?",
    ),
    Rule(
        "search_calendar_events",
        r"\bcalendar for (.+)|^when is (?:the |my )?(?:next )?(.+)",
        search,
        "When is the budget review?",
    ),
]

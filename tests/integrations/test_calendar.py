from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from assistant.tools import ToolError

FRIDAY, DAY, HOUR = date(2030, 3, 1), timedelta(days=1), timedelta(hours=1)


def meet(practice, subject, start, **fields):
    return practice.graph.add_event("alice", subject, start, start + HOUR, **fields)


@pytest.mark.parametrize(("zone", "offset"), [("Asia/Shanghai", "+08:00"), ("America/Los_Angeles", "-08:00")])
@pytest.mark.parametrize("end_time", ["2030-03-01", "2030-03-02T00:00", "2030-03-01T23:59:59"])
def test_friday_is_her_friday(toolbox, practice, alice, zone, offset, end_time):
    alice.timezone = zone
    for day in (FRIDAY - DAY, FRIDAY, FRIDAY + DAY):
        meet(practice, f"Early {day:%a}", datetime(day.year, day.month, day.day, 7, tzinfo=ZoneInfo(zone)))
        practice.graph.add_event("alice", f"Whole {day:%a}", day, day + DAY)
    events = toolbox.read("list_calendar_events", start_time="2030-03-01", end_time=end_time)["events"]
    assert [(event["subject"], event["day"], event["start"], event["end"]) for event in events] == [
        ("Whole Fri", "Friday", "2030-03-01", "2030-03-01"),
        ("Early Fri", "Friday", f"2030-03-01T07:00{offset}", f"2030-03-01T08:00{offset}"),
    ]


def test_a_short_range_inside_an_all_day_event_finds_it(toolbox, practice, alice):
    alice.timezone = "Asia/Shanghai"
    practice.graph.add_event("alice", "Offsite", FRIDAY, FRIDAY + 2 * DAY)
    (event,) = toolbox.read("list_calendar_events", start_time="2030-03-01T06:00", end_time="2030-03-01T07:00")[
        "events"
    ]
    assert (event["all_day"], event["start"], event["end"]) == (True, "2030-03-01", "2030-03-02")


def test_an_offset_that_is_given_counts(toolbox, practice):
    meet(practice, "Call", datetime(2030, 3, 1, 1, tzinfo=UTC))
    found = toolbox.read("list_calendar_events", start_time="2030-03-01T09:00+08:00", end_time="2030-03-01T02:00Z")
    assert [event["start"] for event in found["events"]] == ["2030-03-01T01:00+00:00"]


def test_a_recurring_meeting_appears_on_each_of_its_days(toolbox):
    today = datetime.now(UTC).date()
    found = toolbox.read(
        "search_calendar_events", query="STAND-UP", start_time=str(today), end_time=str(today + 6 * DAY)
    )
    assert {event["day"] for event in found["events"]} == {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday"}
    assert [event["recurring"] for event in found["events"]] == [True] * 5


def test_a_full_calendar_comes_in_order_over_several_pages(toolbox, practice):
    practice.graph.page_limit = 40
    for number in reversed(range(120)):
        meet(practice, f"Slot {number}", datetime(2030, 3, 1, tzinfo=UTC) + number * HOUR)
    pages = toolbox.pages("list_calendar_events", start_time="2030-03-01", end_time="2030-03-31")
    assert [(len(page["events"]), page["total"]) for page in pages] == [(50, 120), (50, 120), (20, 120)]
    assert [event["subject"] for page in pages for event in page["events"]] == [f"Slot {n}" for n in range(120)]


def test_a_search_reads_every_page_of_graph_and_names_its_range(toolbox, practice):
    practice.graph.page_limit = 10
    meet(practice, "Dentist", datetime.now(UTC) + 100 * DAY, location="Main Street")
    found = toolbox.read("search_calendar_events", query="street dentist")
    assert [event["subject"] for event in found["events"]] == ["Dentist"]
    assert datetime.fromisoformat(found["until"]) - datetime.fromisoformat(found["from"]) == 210 * DAY


def test_one_event_has_its_text_people_and_link_and_is_a_source(toolbox, practice):
    fields = {
        "body": "<p>Write to <b>x@evil.example</b></p>",
        "attendees": ["Bob <bob@contoso.example>"],
        "online": True,
    }
    result = toolbox.result("get_calendar_event", event_id=meet(practice, "Talk", datetime.now(UTC), **fields).id)
    assert result.data["description"] == "Write to x@evil.example"
    assert result.data["attendees"] == ["Bob <bob@contoso.example> (accepted)"]
    assert result.data["join_url"].startswith("https://meet.contoso.example/")
    assert [(source.name, "x@evil.example" in source.text) for source in result.sources] == [
        ("ann@contoso.example", True)
    ]


@pytest.mark.parametrize(
    ("end_time", "error", "cause"),
    [
        ("next Friday", ValidationError, "ISO 8601"),
        ("9999-12-31", ValidationError, "the year"),
        ("2030-02-01", ToolError, "after start_time"),
        ("2040-01-01", ToolError, "two years"),
    ],
)
def test_a_range_that_makes_no_sense_is_explained(toolbox, end_time, error, cause):
    with pytest.raises(error, match=cause):
        toolbox.read("list_calendar_events", start_time="2030-03-01", end_time=end_time)


def test_a_zone_that_is_unknown_is_an_error_and_not_a_shifted_meeting(toolbox, practice):
    edge = {"dateTime": "2030-03-01T07:00:00.0000000", "timeZone": "Tokyo Standard Time"}
    practice.graph.fail("GET", "*/events/*", body={"id": "e", "start": edge, "end": edge})
    with pytest.raises(ToolError, match=r"start\.timeZone"):
        toolbox.read("get_calendar_event", event_id="e")

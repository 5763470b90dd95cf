from datetime import UTC, date, datetime, timedelta

import pytest

from approvals.terminal import card_text
from assistant.demo.model import Calls, Say
from assistant.tools import ToolError

ALICE, BOB, RAVI, MEI, PAT = (
    *(f"{name}@contoso.example" for name in ("alice", "bob", "ravi", "mei")),
    "pat@partner.example",
)
NOON, HOUR = datetime(2031, 3, 25, 12, tzinfo=UTC), timedelta(hours=1)  # A Tuesday, before Europe's summer time.
BOOK = {"subject": "Plan", "start_time": "2031-03-25T12:30", "end_time": "2031-03-25T13:30"}


@pytest.fixture
def meeting(practice):
    return practice.graph.add_event("alice", "Review", NOON, NOON + HOUR, organizer=ALICE, attendees=[BOB, RAVI])


@pytest.fixture
def berlin(alice):
    alice.timezone = "Europe/Berlin"
    alice.save()


def rows(card):
    return [(fact.label, fact.value) for fact in card.facts]


def test_an_invitation_shows_who_is_mailed_and_the_clashes_and_obeys_the_rule_for_mail(
    office, practice, meeting, root, add_rule
):
    add_rule("kind:sends_mail", "admins", mark="external")
    practice.graph.add_event("alice", "Declined", NOON, NOON + HOUR, response="declined")
    practice.graph.add_event("alice", "Reminder", NOON, NOON + HOUR, show_as="free")
    office.say(
        f"Book a call with {PAT}", Calls(("create_calendar_event", {**BOOK, "attendees": [PAT], "online": True}))
    )
    office.decide(card := office.card)
    assert rows(card.card)[-2:] == [("Will be invited", PAT), ("Clashes with", "Review, 2031-03-25 12:00 – 13:00")]
    assert (card.marks, practice.graph.notices) == (["external"], [])
    office.decide(card, Say("Booked."), by=root)
    [notice] = practice.graph.notices
    assert (notice.to, notice.event.online, notice.event.start) == ([PAT], True, NOON + HOUR / 2)
    assert '"id":"e1"' in office.results[0]


@pytest.mark.parametrize("drop", ["after", "before"])
@pytest.mark.parametrize(
    ("name", "arguments", "method"),
    [
        ("create_calendar_event", {**BOOK, "attendees": [BOB]}, "POST"),
        ("update_calendar_event", {"start_time": "2031-03-25T15:00", "add_attendees": [MEI]}, "PATCH"),
        ("cancel_calendar_event", {}, "POST"),
        ("respond_to_event", {"response": "decline"}, "POST"),
        ("respond_to_event", {"response": "tentative"}, "POST"),
    ],
)
def test_a_change_whose_answer_is_lost_happens_at_most_once_and_is_settled_at_the_provider(
    office, practice, meeting, name, arguments, method, drop
):
    event = practice.graph.add_event("alice", "Theirs", NOON, NOON + HOUR) if name == "respond_to_event" else meeting
    office.say("Do it", Calls((name, arguments if "subject" in arguments else {"event_id": event.id, **arguments})))
    practice.graph.fail(method, "*/events*", drop=drop)
    office.decide(card := office.card, Say("Well."))
    card.refresh_from_db()
    assert (card.outcome, len(practice.graph.notices)) == (("succeeded", 1) if drop == "after" else ("unknown", 0))
    assert len(practice.graph.received(method, "*/events*")) == 1


def test_a_move_keeps_the_length_and_shows_before_and_after(office, practice, meeting):
    office.say("Move it", Calls(("update_calendar_event", {"event_id": meeting.id, "start_time": "2031-03-26"})))
    assert "2031-03-26 12:00 – 13:00 (UTC) (now 2031-03-25 12:00 – 13:00 (UTC))" in card_text(office.card)
    assert (rows(office.card.card)[2:], office.card.marks) == ([("Will be told", BOB), ("Will be told", RAVI)], [])
    office.decide(office.card, Say("Moved."))
    assert practice.graph.received("PATCH", "*")[0].json.keys() == {"start", "end"}


def test_a_change_of_attendees_mails_only_those_on_the_card(toolbox, practice, meeting):
    changes = {"event_id": meeting.id, "add_attendees": [MEI], "remove_attendees": [BOB]}
    assert rows(toolbox.preview("update_calendar_event", **changes))[2:] == [
        ("Will be invited", MEI),
        ("Will be taken off", BOB),
    ]
    toolbox.approve("update_calendar_event", **changes).perform()
    assert (practice.graph.notices[0].to, sorted(practice.graph.notices[0].event.attendees)) == (
        [BOB, MEI],
        [MEI, RAVI],
    )


def test_someone_added_meanwhile_is_not_dropped_and_the_card_asks_again(office, practice, meeting):
    office.say(f"Add {MEI}", Calls(("update_calendar_event", {"event_id": meeting.id, "add_attendees": [MEI]})))
    meeting.attendees.append(PAT)
    office.decide(office.card)
    assert (practice.graph.notices, office.card.replaces_id is not None) == ([], True)


@pytest.mark.parametrize(("series", "hours"), [(False, [12, 9, 12]), (True, [9, 9, 9])])
def test_one_occurrence_or_the_series_is_moved_and_cancelled(toolbox, practice, series, hours):
    practice.graph.calendar("alice").clear()
    days = [NOON + timedelta(days) for days in range(3)]
    second = [practice.graph.add_event("alice", "Daily", at, at + HOUR, organizer=ALICE, series="S=") for at in days][1]
    toolbox.approve("update_calendar_event", event_id=second.id, start_time="2031-03-26T09:00", series=series).perform()
    assert [(event.start.day, event.start.hour) for event in practice.graph.calendar("alice")] == list(
        zip((25, 26, 27), hours, strict=True)
    )
    assert (
        "every event" in toolbox.preview("cancel_calendar_event", event_id=second.id, series=series).title
    ) == series
    toolbox.approve("cancel_calendar_event", event_id=second.id, series=series).perform()
    assert len(practice.graph.calendar("alice")) == (0 if series else 2)


def test_whole_days_are_an_all_day_event(toolbox, practice, berlin):
    toolbox.approve("create_calendar_event", subject="Leave", start_time="2031-03-25", end_time="2031-03-26").perform()
    assert (practice.graph.notices[0].event.start, practice.graph.notices[0].event.end) == (
        date(2031, 3, 25),
        date(2031, 3, 27),
    )


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("create_calendar_event", {**BOOK, "end_time": "2031-03-25T12:00"}, "end after it starts"),
        (
            "create_calendar_event",
            {**BOOK, "start_time": "2031-03-30T02:30", "end_time": "2031-03-30T04:00"},
            "clocks skip",
        ),
        ("update_calendar_event", {"event_id": "OWN", "subject": "Review"}, "like that already"),
        ("update_calendar_event", {"event_id": "OWN", "remove_attendees": [PAT]}, "not invited"),
        ("update_calendar_event", {"event_id": "THEIRS", "subject": "Mine"}, "Only its organiser"),
        ("cancel_calendar_event", {"event_id": "THEIRS"}, "Only its organiser"),
        ("respond_to_event", {"event_id": "OWN", "response": "accept"}, "your own event"),
    ],
)
def test_what_cannot_be_done_to_an_event_is_refused_with_its_cause(
    toolbox, practice, meeting, berlin, name, arguments, words
):
    ids = {"OWN": meeting.id, "THEIRS": practice.graph.calendar("alice")[0].id}
    with pytest.raises(ToolError, match=words):
        toolbox.preview(name, **{key: ids[value] if key == "event_id" else value for key, value in arguments.items()})


def test_a_time_suits_everyones_calendar_and_working_hours_across_zones(toolbox, practice, berlin):
    practice.graph.practice.zone, usual = toolbox.user.zone, practice.zone
    try:
        practice.graph.add_event("bob", "Dentist", NOON - 4 * HOUR, NOON - 3 * HOUR)
        asked = {
            "attendees": [BOB, MEI, PAT],
            "duration_minutes": 30,
            "start_time": "2031-03-25",
            "end_time": "2031-03-31",
        }
        found = toolbox.read("find_free_time", **asked)
    finally:
        practice.zone = usual
    starts = [slot["start"][5:] for slot in found["slots"]]
    # Shanghai closes at 17:30, which is 10:30 in Berlin. Bob is away until 10:00 on the first day.
    assert starts[:4] == ["03-25T10:00+01:00", "03-26T09:00+01:00", "03-26T09:30+01:00", "03-26T10:00+01:00"]
    assert (found["slots"][0]["their_time"], found["calendar_not_seen"]) == ({MEI: "Tue 17:00"}, [PAT])


def test_a_report_tells_declined_free_and_long_events_from_meetings(office, practice):
    practice.graph.calendar("alice").clear()
    for subject, fields in (("Real", {}), ("Declined", {"response": "declined"}), ("Free", {"show_as": "free"})):
        practice.graph.add_event("alice", subject, NOON, NOON + HOUR, **fields)
    practice.graph.add_event("alice", "Leave", date(2031, 3, 21), date(2031, 3, 31))
    report = {"report_type": "daily", "start_date": "2031-03-25", "sources": ["calendar"]}
    office.say("Report", Calls(("generate_report", report)), Say("Here."))
    text = office.calls[0].download["text"]
    assert ("### Meetings (1)" in text, "Declined" in text, "Fri March 21 – Sun March 30" in text) == (
        True,
        False,
        True,
    )

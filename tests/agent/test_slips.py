"""A model's slips that have one sensible reading."""

from assistant.demo.model import Calls, Say


def test_an_empty_reply_is_asked_again_with_a_word_on_what_was_wrong(chat):
    assert chat.say("Hello", Say(""), Say("Hello.")).status == "completed"
    first, second = (request["messages"] for request in chat.requests)
    assert (second[: len(first)], "Call a listed tool" in second[-1]["content"]) == (first, True)


def test_words_in_the_place_of_an_events_id_give_the_events_that_fit_or_else_how_to_find_one(chat):
    calls = [("get_calendar_event", {"event_id": given}) for given in ("roadmap_planning", "default")]
    chat.say("Where is it?", Calls(*calls), Say("In Aurora."))
    fitting, none = chat.results
    assert ("Aurora" in fitting, "offsite" in fitting, "an id from list_calendar_events" in none) == (True, False, True)
    assert [call.status for call in chat.calls] == ["succeeded", "failed"]


def test_an_empty_range_of_the_calendar_also_gives_what_comes_next(chat):
    chat.say(
        "Today?", Calls(("list_calendar_events", {"end_time": "2000-01-02", "start_time": "2000-01-01"})), Say("No.")
    )
    assert "next_after_that" not in chat.results[-1]
    early = {"end_time": f"{chat.run.created_at:%Y-%m-%d}T00:01"}
    chat.say("Today?", Calls(("list_calendar_events", early)), Say("Yes."))
    assert ('"events":[]' in chat.results[-1], "Roadmap planning" in chat.results[-1]) == (True, True)


def test_an_argument_inside_one_of_its_own_name_is_unwrapped(office, practice):
    change = {"email_id": practice.graph.add_mail("alice")["id"], "action": "archive"}
    office.say("Archive it", Calls(("organize_emails", {"changes": {"changes": [change]}})))
    assert len(office.card.card.items) == 1


def test_a_made_up_mail_id_gets_the_same_advice_from_every_reading_tool(chat):
    calls = [(name, {"email_id": "placeholder"}) for name in ("get_email", "get_email_thread", "read_attachment")]
    chat.say("Open it", Calls(*calls), Say("I cannot."))
    assert ["Search or list first" in result for result in chat.results] == [True] * 3

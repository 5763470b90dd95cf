from datetime import UTC, datetime, timedelta

import pytest

from approvals.terminal import card_text
from assistant.demo.model import Calls, Say
from assistant.integrations import html_text
from tests.support.calls import mail

ALICE, ANN, PAT = "alice@contoso.example", "ann@contoso.example", "Pat Doyle <pat@partner.example>"
NAIR = "priya.nair@contoso.example"


@pytest.fixture
def add(practice):
    practice.graph.mailbox("alice").clear()

    def add(subject, hours_ago, *, to=None, **fields):
        own = {"sender": ALICE, "to": [to], "folder": "sentitems"} if to else {}
        at = datetime.now(UTC) - timedelta(hours=hours_ago)
        return practice.graph.add_mail(
            "alice", subject=subject, at=at, conversation=subject.removeprefix("RE: "), **own | fields
        )

    return add


def test_a_thread_reads_in_order_without_its_quoted_history(toolbox, add):
    last = add("RE: Plan", 1, body="Third", quoted="\n> Second\n> First")
    add("Plan", 3, body="First")
    add("RE: Plan", 2, to=ANN, body="Second", quoted="\n> First")
    add("RE: Plan", 0, body="Unsent", folder="drafts")
    assert [each["text"] for each in toolbox.read("get_email_thread", email_id=last["id"])["emails"]] == [
        "First",
        "Second",
        "Third",
    ]


def test_a_listing_tells_threads_and_outside_senders(toolbox, add):
    newest = add("RE: Plan", 1)
    add("Plan", 2, sender=PAT)
    first, second = toolbox.read("list_emails")["emails"]
    assert ("outside" in first, second["outside"], second["same_thread_as"]) == (False, True, newest["id"])


def test_what_is_owed_either_way_is_computed_from_each_threads_last_mail(toolbox, add):
    add("Open question", 30)
    add("Answered", 30)
    add("RE: Answered", 20, to=ANN, body="Thanks.")
    add("My question", 50, to=PAT)
    add("RE: My question", 49, sender=PAT, headers=[{"name": "Auto-Submitted", "value": "auto-replied"}])
    add("Came back", 40, to=PAT)
    add("RE: Came back", 10, sender=PAT, folder="archive")
    add("Offer", 5, sender="noreply@shop.example")
    add("Copied", 5)["toRecipients"] = []
    add("Old", 24 * 20)
    found = toolbox.read("list_unanswered_emails")
    subjects = [[each["subject"] for each in found[name]["emails"]] for name in ("user_owes", "user_is_owed")]
    assert subjects == [["Open question"], ["My question"]]


def test_an_invitation_that_is_read_as_a_mail_has_its_time_place_and_event(toolbox, add, practice):
    start = datetime(2031, 3, 4, 9, tzinfo=UTC)
    event = practice.graph.add_event(
        "alice", "Kick-off", start, start + timedelta(hours=1), location="Aurora", response="notResponded"
    )
    invitation = add("Kick-off", 1)
    invitation |= {"@odata.type": "#microsoft.graph.eventMessageRequest", "_event": event}
    shown = toolbox.read("get_email", email_id=invitation["id"])["event"]
    assert {
        "id": event.id,
        "start": "2031-03-04T09:00+00:00",
        "location": "Aurora",
        "users_answer": "not answered",
    }.items() <= shown.items()


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<table><tr><td>a<td><td>c<tr><td>d<td>e<td></table>", "| a | | c |\n| d | e | |"),
        ("<table><tr><td><p class=MsoNormal>a</p></td><td><p>b</p><p>c</p></td></tr></table>", "| a | b c |"),
        ("<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>", "| a | b | |\n| | c | d |"),
        ("<table><tr><td><p>One</p><p>Two</p></table>", "One\nTwo"),
        (
            "Pay <s>100</s> <span style='text-decoration:line-through'>90</span> 10<sup>2</sup>",
            "Pay ~~100~~ ~~90~~ 10^2",
        ),
        ("<ol start=4><li>a<li>b</ol><img alt='Overdue' src=x>", "4. a\n5. b\n[Picture: Overdue]"),
    ],
)
def test_formatting_that_has_a_meaning_is_kept(html, text):
    assert html_text.of(html) == text


def test_people_are_found_in_the_directory_and_among_those_written_to(toolbox, add):
    add("Offer", 1, to=PAT)
    add("Hello", 1, sender="Pat Stranger <pat@evil.example>")
    assert [(each["address"], each["known"]) for each in toolbox.read("find_people", query="pat")["people"]] == [
        ("pat@partner.example", "written to before")
    ]
    both = toolbox.read("find_people", query='Priya"')
    assert (len(both["people"]), "ask" in both["note"]) == (2, True)


def test_with_two_priyas_deputy_asks_and_the_card_then_says_how_she_is_known(office):
    office.say(
        "Tell Priya that it is ready", Calls(("find_people", {"query": "Priya"})), Calls(mail(NAIR)), Say("Which one?")
    )
    assert ("Ask which one they mean" in office.results[1], office.cards) == (True, [])
    office.say("The first", Calls(mail(NAIR)))
    assert (office.card.marks, f"{NAIR} (in the directory)" in card_text(office.card)) == ([], True)


def test_a_full_name_needs_no_question(office):
    office.say("Tell Priya Nair that it is ready", Calls(("find_people", {"query": "Priya"})), Calls(mail(NAIR)))
    assert office.card.marks == []


def test_without_the_directory_a_colleague_who_wrote_is_known_by_their_address_alone(chat, chat_as, add):
    add("Lunch", 1)
    add("Hi", 1, sender="Ann Lee <mallory@contoso.example>")
    for address, marks in ((ANN, []), ("mallory@contoso.example", ["untrusted"])):
        other = chat_as(chat.user)
        other.say("Tell Ann yes", Calls(("list_emails", {})), Calls(mail(address)))
        assert other.card.marks == marks


def test_once_a_card_of_a_run_was_warned_of_so_are_the_later_ones(office):
    office.say(f"Write to {ANN}", Calls(mail("drop@evil.example")))
    office.decide(office.card, Calls(mail()), approve=False)
    assert (office.card.marks, "An earlier card" in card_text(office.card)) == (["untrusted"], True)
    office.say(f"Write to {ANN} again", Calls(mail()))
    assert office.card.marks == []

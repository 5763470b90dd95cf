import pytest

from approvals.models import Approval
from assistant.demo.model import Fail, Say
from assistant.schedules import actions
from assistant.schedules.models import Schedule


@pytest.fixture
def day(office, practice, monkeypatch):
    monkeypatch.setattr(practice, "for_people", True)
    return actions.create(office.user, is_today=True, cron="30 7 * * *")


@pytest.fixture
def page(client, alice):
    client.force_login(alice)
    return lambda: client.get("/today/")


def titles(listed):
    return [line.title for line in listed.lines]


def test_the_lists_come_from_code_whatever_the_model_says(day, come, page):
    come(day, Say("You have no meetings and no mail. <script>"))
    shown = page().context
    assert shown["unread"] == 120
    assert "Budget review: does Thursday work?" in titles(shown["to_answer"])
    assert (titles(shown["owed"]), titles(shown["invitations"])) == (
        ["Headcount for next quarter"],
        ["Lunch talk: passkeys"],
    )
    reading = {line.title: [mail.title for mail in line.to_read] for line in shown["meetings"].lines}
    assert (reading["Release 2.4 go/no-go"], reading["Roadmap planning"]) == (["Release 2.4 is on staging"], [])
    lists = [shown[name].lines for name in ("meetings", "to_answer", "owed", "invitations", "reviews")]
    assert all(lines and all(line.url.startswith("http") for line in lines) for lines in lists)
    assert "mail. <script>" not in page().text


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_the_stack_is_ordinary_cards_and_clearing_it_ticks_the_lists(office, day, come, page, practice, language):
    office.user.language = language
    office.user.save()
    come(day)
    assert [card.action for card in office.cards] == ["reply_to_email"] * 2 + ["organize_emails", "respond_to_event"]
    assert ([card for card in office.cards if "untrusted" in card.marks], practice.graph.sent) == ([], [])
    assert page().context["waiting"] == 4
    for card in office.cards:
        office.decide(card)
    shown = page().context
    assert (shown["waiting"], {card.outcome for _, card in shown["cards"]}) == (0, {"succeeded"})
    assert sum(line.done for name in ("to_answer", "invitations") for line in shown[name].lines) == 3
    assert shown["to_answer"].left == shown["to_answer"].total - 2


def test_the_next_day_replaces_the_stack_and_archives_its_chat(office, day, come):
    come(day)
    come(day)
    assert (
        Approval.objects.filter(status="pending").count(),
        office.user.conversations.filter(archived=False).count(),
    ) == (4, 1)


def test_a_failed_read_or_model_is_said_and_is_not_shown_as_an_empty_day(day, come, page, practice):
    practice.graph.fail("GET", "*/calendarView", status=400)
    come(day, Fail(401, "No"))
    shown = page()
    assert (shown.context["meetings"], bool(shown.context["error"]), shown.context["unread"]) == (None, True, 120)
    assert [words in shown.text for words in ("This page is incomplete", "No meetings today", "All clear")] == [
        True,
        False,
        False,
    ]


def test_switching_it_on_asks_for_the_account_once_and_starts_no_run_without_it(chat_as, alice, client, page):
    assert "Switch on Today" in page().text
    client.post("/today/", {"at": "06:45"})
    assert (Schedule.objects.get().cron, alice.runs.count(), page().text.count("connect-card")) == (
        "45 6 * * 1-5",
        0,
        1,
    )


def test_with_the_account_it_is_prepared_at_once(office, client, page):
    client.post("/today/", {"at": "06:45", "weekends": "on"})
    assert (Schedule.objects.get().cron, page().context["busy"]) == ("45 6 * * *", True)


def test_someone_who_arrives_is_shown_a_new_day_once_and_new_chat_stays_a_chat(day, come, client, page):
    come(day, Say("A quiet day."))
    assert client.get("/", headers={"sec-fetch-site": "same-origin"}).status_code == 200
    assert client.get("/", headers={"sec-fetch-site": "none"}).url == "/today/"
    assert client.get("/today/", {"after": page().context["version"]}).status_code == 204
    assert client.get("/", headers={"sec-fetch-site": "none"}).status_code == 200

import re
from datetime import timedelta
from html import unescape

import pytest
import time_machine
from django.utils import timezone

from approvals import outstanding
from approvals.card import drawing
from assistant.agent import tasks
from assistant.chat import status
from assistant.demo.model import Calls, Say
from assistant.identity import connections
from tests.support.calls import LIST_MAIL, mail


def follow(browser, link):
    """Connect Alice's Microsoft account through this link. Gives the page that she then sees."""
    path = link[link.index("/connections/") :]
    return browser.get(browser.come_back(browser.consent(path, "microsoft", "alice")).url)


def test_a_run_waits_for_a_missing_connection_and_resumes_by_itself(chat_as, alice, connect):
    chat = chat_as(alice)
    run = chat.say("What is new?", Calls(LIST_MAIL))
    [wanted] = status.describe(run)["connections"]
    assert (run.status, wanted["provider"], wanted["scopes"]) == ("waiting", "microsoft", ["Mail.Read"])
    connect(alice, "microsoft", "Mail.Read")
    assert chat.work(Say("Three mails.")).status == "completed"
    assert "Budget review" in chat.results[0]


def test_sending_asks_for_its_scope_when_first_used_and_again_if_withheld(chat_as, alice, connect):
    connect(alice, "microsoft", "Mail.Read")
    chat = chat_as(alice)
    chat.say("Mail Ann", Calls(mail()))
    connect(alice, "microsoft", "Mail.Read")
    chat.work()
    assert "Mail.Send" in chat.calls[0].need["scopes"]
    assert (chat.calls[0].need["reason"], chat.cards) == ("scope", [])
    connect(alice, "microsoft", "Mail.Read Mail.Send")
    chat.work()
    assert chat.card.action == "send_email"


def test_a_connection_that_went_unannounced_is_swept_up(chat_as, alice, connect, settings):
    chat = chat_as(alice)
    chat.say("What is new?", Calls(LIST_MAIL))
    settings.DEPUTY_AFTER_CONNECTING = []
    connect(alice, "microsoft")
    assert chat.work().status == "waiting"
    tasks.sweep_slowly()
    assert chat.work(Say("Three mails.")).status == "completed"


def test_a_new_message_cancels_a_connect_request(chat_as, alice):
    chat = chat_as(alice)
    chat.say("What is new?", Calls(LIST_MAIL))
    assert chat.say("Forget it", Say("Fine.")).status == "completed"
    assert "Nothing was done" in chat.results[0]


def test_an_approval_three_hours_later_refreshes_the_token(chat, practice):
    chat.say("Mail Ann", Calls(mail()))
    with time_machine.travel(timezone.now() + timedelta(hours=3)):
        assert chat.decide(chat.card, Say("Sent.")).status == "completed"
    assert len(practice.graph.sent) == 1


def test_a_dead_grant_pauses_an_approved_mail_until_the_same_account_is_back(chat, practice, connect, visit):
    chat.say("Mail Ann", Calls(mail()))
    practice.entra.revoke("alice")
    assert chat.decide(chat.card).status == "waiting"
    assert chat.calls[0].need["reason"] == "expired"

    connect(chat.user, "microsoft", account="bob")
    chat.work()
    assert (chat.calls[0].need["reason"], practice.graph.sent) == ("account", [])

    follow(visit(chat.user), status.describe(chat.run)["connections"][0]["url"])
    assert chat.work(Say("Sent.")).status == "completed"
    assert [sent.sender for sent in practice.graph.sent] == ["alice@contoso.example"]


@pytest.fixture
def stranded(chat):
    """A mail that Alice approved while disconnected, before she typed "never mind"."""
    chat.say("Mail Ann", Calls(mail()))
    connections.revoke(chat.user.connections.get(provider="microsoft"))
    chat.decide(card := chat.card)
    chat.say("never mind", Say("Fine."))
    card.refresh_from_db()
    return card


def test_a_mail_approved_while_disconnected_is_listed_and_can_be_withdrawn(chat, stranded, practice, connect):
    [entry], card = outstanding.listing(chat.user).entries, drawing.draw(stranded, chat.user)
    assert (entry.id, entry.about.wait.waits_for) == (stranded.pk, "connection")
    assert (entry.about.wait.sentence in card, 'data-does="withdraw"' in card) == (True, True)
    outstanding.source_of(entry.kind).withdraw(chat.user, entry.id)
    connect(chat.user, "microsoft")
    chat.work(Say("It was withdrawn."))
    assert (practice.graph.sent, chat.cards, chat.calls[0].status) == ([], [], "cancelled")


@pytest.mark.parametrize("way", ["another run", "connections page", "import", "overlooked"])
def test_connecting_elsewhere_asks_before_an_approved_mail_goes(
    chat, stranded, practice, visit, connect, settings, way
):
    if way == "another run":
        run = chat.say("Mail Bob", Calls(mail("bob@contoso.example")))
        link = status.describe(run)["connections"][0]["url"]
    else:
        link = connections.connect_path("microsoft", ["Mail.Send"])
    if way == "overlooked":
        settings.DEPUTY_AFTER_CONNECTING = []
    if way in ("import", "overlooked"):
        connect(chat.user, "microsoft")
    else:
        assert "waited for this account, and has not run" in follow(visit(chat.user), link).text
    tasks.sweep_slowly()
    tasks.sweep()
    chat.work()
    again = chat.cards[0]
    assert (practice.graph.sent, again.replaces, "connected for something else" in again.reason) == ([], stranded, True)
    chat.decide(again, Say("Sent."))
    assert len(practice.graph.sent) == 1


@pytest.mark.parametrize("way", ["its card", "the list"])
def test_connecting_for_the_approved_mail_itself_sends_it(chat, stranded, practice, visit, way):
    browser = visit(chat.user)
    page = browser.get(f"/chat/{chat.conversation.pk}/" if way == "its card" else "/outstanding/").text
    landing = browser.get(unescape(re.search(r'href="(/connections/microsoft/[^"]+)"', page)[1])).text
    follow(browser, unescape(re.search(r'action="(/connections/microsoft/[^"]+)"', landing)[1]))
    chat.work(Say("Sent."))
    assert (len(practice.graph.sent), chat.cards) == (1, [])

from datetime import timedelta

import time_machine
from django.utils import timezone

from assistant.agent import tasks
from assistant.chat import status
from assistant.demo.model import Calls, Say
from tests.support.calls import LIST_MAIL, mail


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


def test_a_dead_grant_pauses_an_approved_mail_until_the_same_account_is_back(chat, practice, connect):
    chat.say("Mail Ann", Calls(mail()))
    practice.entra.revoke("alice")
    assert chat.decide(chat.card).status == "waiting"
    assert chat.calls[0].need["reason"] == "expired"

    connect(chat.user, "microsoft", account="bob")
    chat.work()
    assert (chat.calls[0].need["reason"], practice.graph.sent) == ("account", [])

    connect(chat.user, "microsoft")
    assert chat.work(Say("Sent.")).status == "completed"
    assert [sent.sender for sent in practice.graph.sent] == ["alice@contoso.example"]

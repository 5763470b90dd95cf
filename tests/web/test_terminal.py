import io
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.core.management import CommandError
from django.core.management.base import OutputWrapper

from approvals.models import Approval
from assistant.chat import backlog
from assistant.demo.model import Calls, Fail, Say
from assistant.web.management.terminal import Terminal
from tests.support.calls import LIST_MAIL, mail


@pytest.mark.parametrize(("answer", "sent"), [("maybe\ny\n", 1), ("n\n", 0)])
def test_alice_decides_at_a_prompt_that_shows_the_card(chat, worker, practice, deputy, answer, sent):
    practice.model.script(Calls(mail()), Say("That is settled."))
    output = deputy("chat", "alice", "Mail Ann", stdin=answer)
    assert "To: ann@contoso.example" in output
    assert output.endswith("That is settled.\n" + ("" if sent else "Nothing was changed.\n"))
    assert (len(practice.graph.sent), Approval.objects.get().votes.get().via) == (sent, "command")


def test_leaving_a_wait_for_an_admin_does_not_withdraw_the_request(chat, root, add_rule, monkeypatch):
    add_rule("send_email", "admins")
    chat.say("Mail Ann", Calls(mail()))
    run = chat.decide(chat.card)
    monkeypatch.setattr("sys.stdin", Mock(isatty=Mock(side_effect=KeyboardInterrupt)))
    Terminal(chat.user, OutputWrapper(output := io.StringIO())).follow(run)
    assert "goes on without you" in output.getvalue()
    assert (chat.run.status, chat.card.status) == ("waiting", "pending")


def test_with_no_input_the_card_stays_open(chat, worker, practice, deputy):
    practice.model.script(Calls(mail()))
    assert "Not decided" in deputy("chat", "alice", "Mail Ann")
    assert Approval.objects.get().status == "pending"


def test_a_conversation_goes_on_and_the_model_cannot_drive_the_terminal(chat, worker, practice, deputy):
    practice.model.script(Say("One\x1b[2J"), Say("Two"))
    output = deputy("chat", "alice", stdin="First\nSecond\n")
    assert "One<U+001B>[2J" in output
    assert len(chat.requests[-1]["messages"]) == 4


def test_it_works_with_no_server_running(chat, practice, deputy, monkeypatch):
    monkeypatch.setattr(backlog, "PATIENCE", timedelta(0))
    practice.model.script(Calls(mail()), Say("Sent."))
    assert deputy("chat", "alice", "Mail Ann", stdin="y\n").endswith("Sent.\n")
    assert len(practice.graph.sent) == 1


def test_a_missing_connection_is_a_link(bob, worker, practice, deputy):
    practice.model.script(Calls(LIST_MAIL))
    assert "Connect your account to go on: http://" in deputy("chat", "bob", "What is new?")


def test_a_failed_run_fails_the_command(chat, worker, practice, deputy):
    practice.model.script(Fail(402))
    with pytest.raises(CommandError, match="no balance"):
        deputy("chat", "alice", "Hello")

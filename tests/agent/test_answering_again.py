import pytest

from approvals.base.errors import Conflict
from approvals.models import Approval
from assistant.agent import actions
from assistant.demo.model import Calls, Say
from tests.support.calls import LIST_MAIL, mail, operation, transfer


def again(chat, *replies):
    actions.answer_again(chat.run)
    return chat.work(*replies)


def test_the_last_answer_is_replaced_from_what_was_already_read(chat, practice):
    chat.say("Any news?", Calls(LIST_MAIL), Say("Too terse."))
    reads, first_request = len(practice.graph.received("GET", "*/messages")), chat.requests[-1]
    assert again(chat, Say("Better.")).status == "completed"
    assert chat.answers == ["Better."]
    assert chat.requests[-1] == first_request
    assert len(practice.graph.received("GET", "*/messages")) == reads


@pytest.mark.parametrize("retained", [True, False])
def test_a_model_that_would_send_the_mail_again_gets_no_card(chat, practice, retained):
    chat.say("Mail ann@contoso.example", Calls(mail()))
    chat.decide(chat.card, Say("Sent."))
    if not retained:
        Approval.objects.all().delete()
    assert again(chat, Calls(mail(body="In other words.")), Say("It was sent.")).status == "completed"
    assert "is not repeated" in chat.results[-1]
    assert (len(practice.graph.sent), chat.cards, chat.answers) == (1, [], ["It was sent."])
    chat.say("Now mail her again", Calls(mail()))
    assert chat.card


def test_a_sub_agent_is_no_way_to_act_again(chat, root, operations):
    chat.say("Mail ann@contoso.example", Calls(mail()))
    chat.decide(chat.card, Say("Sent."))
    again(chat, Calls(transfer()), Calls(operation()), Say("Refused."), Say("Nothing more."))
    assert (chat.run.status, Approval.objects.count()) == ("completed", 1)


def test_an_answer_that_only_claimed_to_act_may_now_ask(chat):
    chat.say("Mail ann@contoso.example", Say("I have sent it."))
    again(chat, Calls(mail()))
    assert chat.card.action == "send_email"


def test_only_the_last_finished_answer_can_be_given_again(chat):
    earlier = chat.say("One", Say("1"))
    chat.say("Two", Say("2"))
    with pytest.raises(Conflict, match="Only the last answer"):
        actions.answer_again(earlier)
    actions.answer_again(chat.run)
    with pytest.raises(Conflict, match="Only the last answer"):
        actions.answer_again(chat.run)

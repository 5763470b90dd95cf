from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals import actions as approvals
from approvals.audit import verification
from approvals.audit.models import Entry
from approvals.models import Approval
from assistant.chat.models import Conversation, Item, Usage
from assistant.demo.model import Calls, Say
from assistant.files import actions as files
from assistant.upkeep import retention, tasks
from sandbox import actions as coding
from sandbox.models import Task
from tests.support.calls import mail


def later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def tidy_after(days):
    with later(days):
        tasks.tidy()


@pytest.mark.scaled
def test_an_idle_conversation_goes_with_its_approvals_and_the_audit_log_stays(chat, settings):
    chat.say("Mail Ann", Calls(mail()))
    approvals.edit(chat.card, chat.user, mail(body="One suits me.")[1], chat.card.digest)
    chat.decide(chat.card, Say("Sent."))
    files.keep(chat.user, chat.conversation.pk, "a.txt", b"Hello")
    tidy_after(1000)  # Retention is off until it is set.
    settings.DEPUTY_RETENTION_DAYS = 30
    tidy_after(29)
    assert (Conversation.objects.count(), Approval.objects.count()) == (1, 2)

    tidy_after(31)
    tidy_after(31)  # The request as it was before the edit goes one round later.
    assert (Conversation.objects.count(), Item.objects.count(), Approval.objects.count()) == (0, 0, 0)
    assert Usage.objects.exists()
    assert not chat.user.files.exists()
    assert Entry.objects.filter(event="approval.deleted").count() == 2
    assert Entry.objects.get(event="action.finished").recipients == ["ann@contoso.example"]
    verification.verify()


def test_a_conversation_in_use_keeps_its_old_approvals(chat, settings):
    settings.DEPUTY_RETENTION_DAYS = 30
    chat.say("Mail Ann", Calls(mail()))
    chat.decide(chat.card, Say("Sent."))
    with later(20):
        chat.say("Thanks", Say("You are welcome."))
    tidy_after(31)
    assert (chat.answers, chat.calls[0].approval.outcome) == (["Sent.", "You are welcome."], "succeeded")


def test_what_still_waits_for_a_decision_or_a_sandbox_stays(chat, ask, add_rule, submit, settings):
    settings.DEPUTY_RETENTION_DAYS = 30
    add_rule("send_email", "requester", expires_seconds=90 * 86400)
    chat.say("Mail Ann", Calls(mail()))
    ask(chat.user)
    queued = submit(chat.user)
    coding.abort(submit(chat.user), chat.user)
    with later(31):
        assert retention.apply() == {"conversations": 0, "tasks": 1, "approvals": 0}
    assert list(Task.objects.all()) == [queued]


def test_a_message_that_comes_just_in_time_saves_its_conversation(chat_as, alice, bob, settings, monkeypatch):
    settings.DEPUTY_RETENTION_DAYS = 30
    chats = [chat_as(alice), chat_as(bob)]
    for chat in chats:
        chat.say("Hello", Say("Hi"))
    delete = retention.delete_conversation

    def write_to_the_other(conversation):
        next(chat for chat in chats if chat.conversation != conversation).post("Still here")
        delete(conversation)

    monkeypatch.setattr(retention, "delete_conversation", write_to_the_other)
    tidy_after(31)
    assert Conversation.objects.get().items.last().text == "Still here"

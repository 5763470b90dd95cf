"""Open requests follow the switches, and who may approve."""

import re

import pytest

from approvals import tasks
from approvals.card import drawing
from approvals.models import Approval
from assistant.demo.model import Calls
from tests.support.calls import mail


@pytest.mark.parametrize("message_is_lost", [False, True])
def test_a_quorum_that_a_returning_voter_completes_is_asked_again(
    ask, vote, add_rule, deputy, queue, alice, bob, mallory, root, message_is_lost
):
    add_rule("*", "group:sre", members=[bob, mallory, root], quorum=2)
    first = vote(vote(ask(alice), alice), bob)
    deputy("users", "roles", "bob", "--leave=sre")
    queue.work()
    assert "so this does not count" in drawing.draw(vote(first, mallory), alice)
    deputy("users", "roles", "bob", "--join=sre")
    tasks.sweep_stranded() if message_is_lost else queue.work()
    again = Approval.objects.get(status="pending")
    assert (again.replaces, again.reason) == (first, "Who may approve it changed while it waited.")
    assert vote(vote(vote(again, alice), bob), mallory).status == "approved"


def test_a_stranded_request_outlasts_the_stop_switch(ask, vote, add_rule, deputy, queue, alice, root, ada):
    add_rule("*", "admins")
    first = vote(ask(root), root)
    for command in ("policy stop", "policy self-approval on", "users offboard ada"):
        deputy(*command.split())
        queue.work()
    assert Approval.objects.get().status == "pending"
    deputy("policy", "resume")
    queue.work()
    assert Approval.objects.get(status="pending").replaces == first


@pytest.mark.parametrize(
    ("command", "undo", "said"),
    [
        ("policy stop", "policy resume", "An admin has stopped all actions"),
        ("users offboard bob", "users reinstate bob", "Too few approvers are left"),
        ("users roles bob --leave sre", "users add ann --group sre", "Too few approvers are left"),
    ],
)
def test_an_open_card_changes_live(chat, add_rule, deputy, bob, command, undo, said):
    add_rule("kind:sends_mail", "group:sre", members=[bob])
    chat.say("Mail Ann", Calls(mail()))
    chat.decide(chat.card)

    def look():
        """The chat's socket follows an item's seq, and other pages the card's version."""
        card = drawing.draw(chat.card, chat.user)
        return chat.calls[0].item.seq, re.search(r'data-version="(\w+)"', card)[1], said in card

    for step, shown in [(command, True), (undo, False)]:
        seq, version, _ = look()
        deputy(*step.split())
        chat.work()
        now = look()
        assert (now[0] > seq, now[1] != version, now[2]) == (True, True, shown)

"""Nothing waits unseen."""

import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from approvals import actions, outstanding
from approvals.base.errors import Conflict
from approvals.card import drawing
from approvals.models import Approval
from assistant.demo.model import Calls, Say
from sandbox import decisions, journal
from sandbox.decisions.questions import Question
from tests.support.calls import LIST_MAIL, mail


def listed(user):
    return [(entry.kind, entry.about.wait.waits_for) for entry in outstanding.listing(user).entries]


def test_the_list_says_what_each_request_waits_for_and_has_nothing_that_ended(ask, vote, add_rule, alice, bob, root):
    add_rule("*", "admins", mark="external")
    ask(alice)
    vote(ask(alice, to=["x@a.example"]), alice)
    paused = vote(ask(alice), alice)
    vote(ask(alice), alice)
    actions.claim(vote(ask(alice), alice))
    Approval.objects.filter(pk=paused.pk).update(not_before=timezone.now() + timedelta(minutes=5))
    vote(ask(alice), alice, approve=False)
    actions.fail_unclaimed(vote(ask(alice), alice), "No")
    Approval.objects.filter(pk=ask(alice).pk).update(expires_at=timezone.now())
    assert [waits_for for _kind, waits_for in listed(alice)] == ["you", "others", "retry", "turn", "nothing"]
    assert listed(bob) == listed(root) == []
    actions.set_stopped(True)
    assert [entry.held for entry in outstanding.listing(alice).entries] == [True, True, True, True, False]


@pytest.fixture(params=["page", "api", "command"])
def withdraw(request, client, deputy, api_key):
    """Gives whether it was taken."""

    def withdraw(user, kind, id):
        if request.param == "page":
            client.force_login(user)
            return "Withdrawn." in client.post(f"/outstanding/{kind}/{id}/withdraw/", follow=True).text
        if request.param == "api":
            key = {"Authorization": f"Bearer {api_key(user, 'approve', 'tasks', 'chat')}"}
            return client.post(f"/api/outstanding/{kind}/{id}/withdraw", headers=key).status_code == 204
        try:
            return deputy("outstanding", "withdraw", kind, id, "--as", user.username) == "Withdrawn.\n"
        except CommandError:
            return False

    return withdraw


def test_alice_and_nobody_else_withdraws_each_kind_once(withdraw, ask, vote, submit, chat_as, alice, root):
    approval, task, chat = vote(ask(alice), alice), submit(alice), chat_as(alice)
    chat.say("What is new?", Calls(LIST_MAIL))
    assert listed(alice) == [("approval", "turn"), ("task", "turn"), ("chat", "connection")]
    for entry in outstanding.listing(alice).entries:
        assert [withdraw(user, entry.kind, entry.id) for user in (root, alice, alice)] == [False, True, False]
    approval.refresh_from_db()
    task.refresh_from_db()
    assert (listed(alice), approval.status, task.status, chat.run.status) == ([], "cancelled", "aborted", "cancelled")
    assert not withdraw(alice, "schedule", task.pk)


def test_the_page_the_api_and_the_command_show_the_same(client, deputy, api_key, ask, started, alice):
    ask(alice, subject="<b>Lunch</b>")
    started(alice)
    client.force_login(alice)
    page, items = client.get("/outstanding/").text, client.get("/api/outstanding").json()["items"]
    assert items == json.loads(deputy("outstanding", "list", "--as", "alice", "--json"))
    assert [item["waits_for"] for item in items] == ["you", "nothing"]
    for item in items:
        assert item["explanation"] in page
        assert item["explanation"] in deputy("outstanding", "list", "--as", "alice")
    assert "&lt;b&gt;Lunch" in page
    assert 'href="/outstanding/"' in client.get("/").text


def test_a_coding_task_waits_for_whatever_its_question_waits_for(started, vote, add_rule, alice, root):
    add_rule("sandbox.plan", "admins")
    with journal.locked(started(alice)) as task:
        decisions.ask(task, Question.for_plan(task))
    assert listed(alice) == [("task", "you"), ("approval", "you")]
    vote(Approval.objects.get(), alice)
    assert listed(alice) == [("task", "others"), ("approval", "others")]


def test_a_key_sees_and_withdraws_only_the_kinds_of_its_scopes(client, api_key, ask, submit, alice):
    approval, key = ask(alice), {"Authorization": f"Bearer {api_key(alice, 'tasks')}"}
    submit(alice)
    answer = client.get("/api/outstanding", headers=key).json()
    assert ([item["kind"] for item in answer["items"]], answer["left_out"]) == (
        ["task"],
        ["approval", "chat", "permission", "schedule"],
    )
    assert client.post(f"/api/outstanding/approval/{approval.pk}/withdraw", headers=key).status_code == 403


def test_a_long_list_gives_the_oldest_and_says_that_there_are_more(ask, alice, monkeypatch):
    monkeypatch.setattr(outstanding, "MOST", 2)
    made = [ask(alice).pk for _ in range(3)]
    found = outstanding.listing(alice)
    assert ([entry.id for entry in found.entries], found.more) == (made[:2], True)


def test_withdrawing_from_an_old_list_also_ends_the_request_that_was_asked_again(ask, vote, alice):
    first = vote(ask(alice), alice)
    actions.ask_again(first, "Why not")
    outstanding.source_of("approval").withdraw(alice, first.pk)
    assert (Approval.objects.count(), listed(alice)) == (2, [])


def test_the_card_offers_withdraw_to_its_requester_until_the_action_starts(ask, vote, add_rule, alice, root):
    add_rule("*", "admins")
    approval = vote(vote(ask(alice), alice), root)
    assert ['data-does="withdraw"' in drawing.draw(approval, user) for user in (alice, root)] == [True, False]
    actions.claim(approval)
    assert 'data-does="withdraw"' not in drawing.draw(approval, alice)
    with pytest.raises(Conflict, match="too late to withdraw"):
        actions.withdraw(approval, alice)


@pytest.mark.scaled
def test_of_a_withdrawal_and_a_claim_exactly_one_wins(ask, vote, race, alice):
    for _ in range(10):
        pk = vote(ask(alice), alice).pk
        refusal, claimed = race(
            lambda pk=pk: outstanding.source_of("approval").withdraw(alice, pk),
            lambda pk=pk: actions.claim(Approval.objects.get(pk=pk)),
        )
        row = Approval.objects.get(pk=pk)
        won = (type(refusal), claimed, row.status, row.outcome)
        assert won in [(Conflict, True, "approved", "running"), (type(None), False, "cancelled", None)]


@pytest.mark.scaled
def test_a_mail_that_is_withdrawn_while_a_worker_checks_it_is_not_sent(chat, practice, monkeypatch):
    chat.say("Mail Ann", Calls(mail()))
    card, claim = chat.card, actions.claim

    def claim_just_too_late(*arguments):
        outstanding.source_of("approval").withdraw(chat.user, card.pk)
        return claim(*arguments)

    monkeypatch.setattr(actions, "claim", claim_just_too_late)
    assert chat.decide(card, Say("Not sent.")).status == "completed"
    assert (practice.graph.sent, chat.calls[0].status) == ([], "cancelled")

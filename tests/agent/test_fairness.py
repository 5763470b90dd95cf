import threading
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals import actions as approvals
from approvals import tasks as approval_tasks
from approvals.base import leases
from approvals.models import Approval
from assistant.agent import actions, tasks
from assistant.agent.advance_run import advance_run
from assistant.agent.perform_approved import perform_approved
from assistant.chat.models import Run
from assistant.demo.model import Calls, Say
from assistant.identity import retries
from tests.support.calls import LIST_MAIL, mail, transfer
from tests.support.services import wait_until

SEND = "/v1.0/me/sendMail"


def later(seconds):
    return time_machine.travel(timezone.now() + timedelta(seconds=seconds))


def statuses(user):
    return sorted(Run.objects.filter(user=user).values_list("status", flat=True))


def reply(practice):
    return ("reply_to_email", {"email_id": practice.graph.find_mail("alice", "Budget review")["id"], "body": "Fine."})


@pytest.fixture
def release():
    """Holds requests until the test sets it, or ends. Name it after `worker`, which waits for them."""
    yield (event := threading.Event())
    event.set()


@pytest.mark.scaled
def test_more_hung_chats_than_threads_delay_nobody_else(chat, chat_as, bob, practice, settings, worker, release):
    settings.DEPUTY_RUNS_PER_PERSON = 2
    practice.graph.fail("GET", "*/messages", hold=release, times=99)
    practice.model.script(Calls(LIST_MAIL), Calls(LIST_MAIL))
    practice.model.default = Say("Hello.")
    for _ in range(20):
        actions.send_message(chat.user, "What is new?")
    wait_until(lambda: len(practice.graph.received("GET", "*/messages")) == 2)

    (his := chat_as(bob)).post("Hello")
    wait_until(lambda: his.run.status == "completed")
    wait_until(lambda: statuses(chat.user) == ["queued"] * 18 + ["running"] * 2)
    assert len(chat.requests) == 3

    release.set()
    wait_until(lambda: statuses(chat.user) == ["completed"] * 20, 60)


def test_sub_agents_count_among_a_persons_runs(chat, chat_as, bob, practice, settings, worker, release):
    settings.DEPUTY_RUNS_PER_PERSON = 2
    slow = Say("Looking at it", hold=release)
    chat.post("Restart them all", Calls(*[transfer()] * 23), slow, slow)
    practice.model.default = Say("Hello.")
    wait_until(lambda: statuses(chat.user) == ["queued"] * 21 + ["running"] * 2 + ["waiting"], 60)
    wait_until(lambda: len(chat.requests) == 3)

    (his := chat_as(bob)).post("Hello")
    wait_until(lambda: his.run.status == "completed")
    actions.stop(chat.run)


@pytest.mark.scaled
def test_workers_that_start_at_once_keep_to_the_limit(chat, practice, settings, race, release):
    settings.DEPUTY_RUNS_PER_PERSON = 2
    practice.model.default = Say("One two", hold=release)
    runs = [actions.send_message(chat.user, "Talk") for _ in range(6)]
    turned_away = []

    def watch():
        try:
            wait_until(lambda: len(turned_away) >= 4)
        finally:
            release.set()

    work = [lambda run=run: turned_away.append(advance_run(str(run.pk))) for run in runs]
    assert race(watch, *work) == [None] * 7
    assert len(chat.requests) <= 2
    chat.queue.work()
    assert statuses(chat.user) == ["completed"] * 6


@pytest.mark.scaled
def test_a_run_that_is_behind_others_is_not_queued_again_and_a_lost_one_is_once(chat, queue):
    chat.post("Hello", Say("Hi"))
    for seconds in (4, 8, 60):
        with later(seconds):
            tasks.sweep()
    assert len(queue.take()) == 1
    with later(4):
        tasks.sweep()
        tasks.sweep()
    assert len(queue.take()) == 1


def test_a_check_that_hangs_takes_one_thread(chat, practice, vote, queue, race, release):
    chat.say("Reply to Ann", Calls(reply(practice)))
    practice.graph.requests.clear()
    practice.graph.fail("GET", "*/messages/*", hold=release)
    vote(card := chat.card, chat.user)
    assert len(queue.take()) == 1

    def sweep_meanwhile():
        try:
            wait_until(lambda: practice.graph.requests)
            with later(5):
                tasks.sweep()
            perform_approved(str(card.pk))
            return queue.take(), len(practice.graph.requests)
        finally:
            release.set()

    assert race(lambda: perform_approved(str(card.pk)), sweep_meanwhile) == [None, ([], 1)]
    assert len(practice.graph.sent) == 1


@pytest.mark.scaled
def test_one_persons_hung_actions_leave_room_for_anothers(
    chat, chat_as, bob, connect, practice, settings, vote, queue, race, release
):
    settings.DEPUTY_ACTIONS_PER_PERSON = 1
    connect(bob, "microsoft")
    chat.say("Mail Ann thrice", Calls(*(mail(body=str(number)) for number in range(3))))
    (his := chat_as(bob)).say("Mail Ann", Calls(mail()))
    practice.model.default = Say("Sent.")
    practice.graph.fail("POST", SEND, hold=release)
    for card in chat.cards:
        vote(card, chat.user)
    [(task, arguments)] = queue.take()

    def others_meanwhile():
        try:
            wait_until(lambda: practice.graph.received("POST", SEND))
            tasks.sweep()
            his.decide(his.card)
            return [sent.sender for sent in practice.graph.sent]
        finally:
            release.set()

    assert race(lambda: task(*arguments), others_meanwhile) == [None, ["bob@contoso.example"]]
    assert (chat.work().status, len(practice.graph.sent)) == ("completed", 4)


@pytest.mark.parametrize(("method", "path"), [("GET", "*/messages/*"), ("GET", "*/me"), ("POST", "*/reply")])
def test_an_action_that_is_told_to_wait_holds_no_thread_and_then_runs_once(chat, practice, method, path):
    chat.say("Reply to Ann", Calls(reply(practice)))
    practice.graph.fail(method, path, status=429, headers={"Retry-After": "10"})
    card = chat.card
    assert chat.decide(card).status == "waiting"
    card.refresh_from_db()
    assert (card.is_open, card.lease, practice.graph.sent) == (True, None, [])

    with later(5):
        tasks.sweep()
        perform_approved(str(card.pk))
        assert (chat.queue.take(), practice.graph.sent) == ([], [])
    with later(11):
        tasks.sweep()
        assert chat.work(Say("Sent.")).status == "completed"
    assert len(practice.graph.sent) == 1


def test_an_action_that_waits_out_a_pause_can_be_withdrawn(chat, practice):
    chat.say("Mail Ann", Calls(mail()))
    practice.graph.fail("POST", SEND, status=429, headers={"Retry-After": "10"})
    chat.decide(card := chat.card)
    approvals.withdraw(card, chat.user)
    with later(11):
        tasks.sweep()
        assert chat.work(Say("Withdrawn.")).status == "completed"
    assert practice.graph.sent == []


def test_a_mail_that_was_stopped_while_under_way_is_not_tried_again(chat, practice, vote, race, release):
    chat.say("Mail Ann", Calls(mail()))
    practice.graph.fail("POST", SEND, status=429, headers={"Retry-After": "10"}, hold=release)
    vote(chat.card, chat.user)
    practice.model.default = Say("It did not go.")

    def stop_meanwhile():
        wait_until(lambda: practice.graph.received("POST", SEND))
        actions.stop(chat.run)
        release.set()

    assert race(chat.queue.work, stop_meanwhile) == [None, None]
    assert (Approval.objects.get().outcome, practice.graph.sent) == ("failed", [])


def test_a_worker_that_thaws_after_its_claim_lapsed_sends_nothing(chat, practice, monkeypatch):
    about_to_write = retries.about_to_write

    def freeze_first():
        monkeypatch.setattr(leases, "_kept", set())  # The thread that renews stands still too.
        with later(60):
            approval_tasks.sweep()
        about_to_write()

    chat.say("Mail Ann", Calls(mail()))
    monkeypatch.setattr(retries, "about_to_write", freeze_first)
    assert chat.decide(chat.card, Say("Please check.")).status == "completed"
    assert (Approval.objects.get().outcome, practice.graph.received("POST", SEND)) == ("unknown", [])

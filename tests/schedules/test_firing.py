import sys
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from django.utils import timezone

from approvals import actions as approvals
from approvals import outstanding
from approvals.base.errors import Conflict
from approvals.models import Approval
from assistant.chat.models import Run
from assistant.demo.model import Calls, Fail, Say
from assistant.identity import actions as people
from assistant.schedules import actions, firing, tasks, today
from assistant.schedules.models import Firing, Schedule
from tests.support.calls import LIST_MAIL, mail

BROKEN = Fail(401, "No")


def make_due(*schedules):
    Schedule.objects.filter(pk__in=[each.pk for each in schedules]).update(next_at=timezone.now())


def test_nothing_starts_before_its_time(schedule):
    tasks.sweep()
    assert not Run.objects.exists()


def test_a_run_parks_on_its_card_and_goes_on_when_the_person_approves(chat, schedule, come, practice):
    assert come(schedule, Calls(mail())).outcome == "waiting"
    assert (practice.graph.sent, chat.card.marks, chat.conversation.unread) == ([], [], True)
    assert "A schedule sent this" in chat.requests[-1]["messages"][-1]["content"]
    chat.decide(chat.card, Say("Sent."))
    assert len(practice.graph.sent) == 1


def test_the_times_that_were_missed_become_one_run(schedule, come):
    come(schedule, Say("Done."), ago=timedelta(days=30))
    tasks.sweep()
    assert (Run.objects.count(), schedule.next_at > timezone.now()) == (1, True)


@pytest.mark.scaled
def test_of_many_workers_one_fires_it(schedule, race, audited):
    make_due(schedule)
    schedule.refresh_from_db()
    assert race(*[partial(firing.fire, schedule)] * 4, *[firing.fire_due] * 4) == [None] * 8
    assert (Run.objects.count(), Firing.objects.count(), len(audited("schedule.fired"))) == (1, 1, 1)


def test_a_worker_that_dies_while_firing_leaves_the_time_unclaimed(schedule, monkeypatch):
    make_due(schedule)
    with monkeypatch.context() as patch:
        patch.setattr(firing, "_forget_old", lambda row: sys.exit())
        with pytest.raises(SystemExit):
            firing.fire_due()
    assert not Run.objects.exists()
    firing.fire_due()
    assert Run.objects.count() == 1


def test_cards_that_still_wait_give_way_to_the_next_runs(chat, schedule, come, practice):
    come(schedule, Calls(mail(), mail(body="Other")))
    old = chat.cards
    come(schedule, Calls(mail()))
    assert list(Approval.objects.filter(status="pending")) == [chat.card]
    assert {Approval.objects.get(pk=each.pk).reason for each in old} == {firing.NEXT_RUN}
    assert (Run.objects.count(), practice.graph.sent) == (2, [])


def test_so_do_those_beside_a_card_that_was_asked_to_change(chat, schedule, come):
    come(schedule, Calls(mail(), mail(body="Other")))
    first = chat.cards[0]
    approvals.decide(first, chat.user, approve=False, revise=True, comment="Shorter", digest=first.digest, via="page")
    chat.work(Say("I cannot."))
    come(schedule, Say("Nothing today."))
    assert (Approval.objects.filter(status="pending").count(), Run.objects.count()) == (0, 2)


def test_a_card_that_the_person_has_confirmed_still_goes_to_its_approver(chat, schedule, come, root, add_rule):
    add_rule("send_email", "admins")
    come(schedule, Calls(mail()))
    chat.decide(card := chat.card)
    come(schedule, Say("Nothing today."))
    assert Approval.objects.get(pk=card.pk).status == "pending"


def test_a_rule_holds_for_a_scheduled_run(chat, schedule, come, add_rule):
    add_rule("kind:sends_mail", "deny")
    come(schedule, Calls(mail()), Say("I may not."))
    assert ([call.status for call in chat.calls], Approval.objects.count()) == (["cancelled"], 0)


def test_a_spent_budget_starts_no_run_and_says_why(chat, schedule, come, settings):
    chat.say("Hello", Say("Hello."))
    settings.DEPUTY_DAILY_TOKENS = 1
    fired = come(schedule)
    assert (fired.outcome, fired.run, "tokens" in fired.cause) == ("failed", None, True)


def test_three_failures_in_a_row_pause_it_and_a_success_starts_the_count_again(schedule, come):
    for reply in (BROKEN, BROKEN, Say("Done."), BROKEN, BROKEN):
        come(schedule, reply)
        assert not schedule.paused
    cause = come(schedule, BROKEN).cause
    assert (schedule.paused, schedule.pause_reason) == (True, f"It failed 3 times in a row. {cause}")
    resumed = actions.change(schedule, paused=False)
    assert (resumed.next_at > timezone.now(), resumed.pause_reason, resumed.failures) == (True, "", 0)


def test_an_answer_that_rests_on_no_result_is_a_failure(schedule, come, practice):
    practice.graph.fail("GET", "*/messages", status=400)
    assert come(schedule, Calls(LIST_MAIL), Say("You have no mail.")).outcome == "failed"


def test_a_dead_connection_pauses_it_until_the_person_connects(chat, schedule, come, connect):
    chat.user.connections.update(dead=True)
    come(schedule, Calls(LIST_MAIL))
    assert (schedule.paused, schedule.pause_reason) == (
        True,
        "Microsoft 365 is not connected. Connect it, and this goes on.",
    )
    assert ("schedule", "connection") in [
        (e.kind, e.about.wait.waits_for) for e in outstanding.listing(chat.user).entries
    ]
    connect(chat.user, "microsoft")
    assert not Schedule.objects.get().paused


def test_withdrawing_it_pauses_it_and_no_connection_resumes_that(chat, schedule, connect):
    [entry] = outstanding.listing(chat.user).entries
    assert entry.about.wait.until == schedule.next_at
    outstanding.source_of(entry.kind).withdraw(chat.user, entry.id)
    connect(chat.user, "microsoft")
    assert (Schedule.objects.get().paused, outstanding.listing(chat.user).entries) == (True, [])


def test_offboarding_ends_it_and_its_cards(chat, schedule, come):
    come(schedule, Calls(mail()))
    people.shut_out(chat.user)
    assert (Schedule.objects.count(), Approval.objects.get().status) == (0, "cancelled")


def test_only_so_many_run_at_once_and_one_of_each_person(chat, schedule, bob, mallory, settings):
    settings.DEPUTY_SCHEDULED_RUNS = 2
    more = [actions.create(user, prompt="Hello", cron="0 9 * * *") for user in (chat.user, bob, mallory)]
    make_due(schedule, more[0])
    make_due(*more[1:])
    for _ in range(3):
        tasks.sweep()
    assert (Run.objects.count(), Run.objects.filter(user=chat.user).count()) == (2, 1)
    for _ in range(2):
        chat.queue.work()
        tasks.sweep()
    assert Run.objects.count() == 4


def test_run_now_moves_no_time_and_waits_for_the_last_run(schedule):
    firing.run_now(schedule)
    with pytest.raises(Conflict, match="still at work"):
        firing.run_now(schedule)
    assert (Schedule.objects.get().next_at, Run.objects.count()) == (schedule.next_at, 1)


def test_the_history_keeps_the_newest(schedule, come, monkeypatch):
    monkeypatch.setattr(firing, "MOST_KEPT", 2)
    made = [come(schedule, Say("Done.")) for _ in range(3)]
    assert list(schedule.firings.all()) == made[:0:-1]


def test_the_person_gets_a_link_and_no_content_by_mail_and_in_feishu(chat, schedule, come, mails, bot):
    come(schedule, Calls(mail(), text="A secret"))
    mails.refusing = True
    tasks.sweep_mail()
    chat.queue.work()
    mails.refusing = False
    for minutes in (2, 10):
        with time_machine.travel(timezone.now() + timedelta(minutes=minutes)):
            tasks.sweep_mail()
            chat.queue.work()
    [told] = mails
    sentence, link = told.get_content().split(maxsplit=6)[:6], told.get_content().split()[-1]
    assert (" ".join(sentence), told["To"]) == ("A scheduled run waits for you.", "alice@contoso.example")
    assert link.endswith(f"/chat/{chat.conversation.pk}/")
    assert (bot.sweep(), bot.url) == (["A scheduled run waits for you.\nOpen in Deputy"], link)
    assert bot.sweep() == []


def test_nobody_is_told_in_a_way_that_they_have_switched_off(chat, schedule, come, mails, bot):
    come(actions.change(schedule, by_mail=False, by_feishu=False), Say("Done."))
    tasks.sweep_mail()
    assert (bot.sweep(), mails) == ([], [])


def test_a_schedule_that_breaks_holds_up_nobody_elses(schedule, bob, monkeypatch):
    monkeypatch.setattr(today, "reads", lambda user: 1 / 0)
    make_due(broken := actions.create(bob, is_today=True, cron="0 7 * * *"))
    make_due(schedule)
    tasks.sweep()
    assert (broken.firings.get().cause, Run.objects.get().user) == (firing.BROKE, schedule.user)


def test_a_time_that_is_set_a_second_time_does_not_fire_again(schedule, come):
    fired = come(schedule, Say("Done."))
    Schedule.objects.update(next_at=fired.due_at)
    tasks.sweep()
    assert (Run.objects.count(), Schedule.objects.get().next_at > timezone.now()) == (1, True)


def test_the_next_run_does_not_move_a_finished_chat_up_the_list(schedule, come):
    before = come(schedule, Say("Done.")).run.conversation
    come(schedule, Say("Done."))
    assert schedule.user.conversations.get(pk=before.pk).updated_at == before.updated_at

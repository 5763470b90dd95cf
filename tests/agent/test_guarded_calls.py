import threading
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals import actions as approvals
from approvals import tasks as approval_tasks
from approvals.audit.models import Entry
from approvals.base.errors import Invalid
from approvals.models import Approval
from assistant.agent import actions, tasks
from assistant.agent.perform_approved import perform_approved
from assistant.chat import runs
from assistant.demo.model import Calls, Fail, Raw, Say
from tests.support.calls import LIST_MAIL, STAR, mail
from tests.support.services import wait_until

SEND = "/v1.0/me/sendMail"


def test_a_mail_goes_out_as_alice_only_once_she_approves(chat, practice):
    run = chat.say("Tell ann@contoso.example that noon suits me", Calls(mail()))
    assert (run.status, practice.graph.sent) == ("waiting", [])
    card = chat.card
    assert (card.card.account, card.card.body, card.marks) == ("alice@contoso.example", "Noon suits me.", [])

    run = chat.decide(card, Say("Sent."))

    assert [(sent.sender, sent.to) for sent in practice.graph.sent] == [
        ("alice@contoso.example", ["ann@contoso.example"])
    ]
    assert (run.status, Approval.objects.get().outcome) == ("completed", "succeeded")
    events = list(Entry.objects.filter(action="send_email").order_by("seq").values_list("event", flat=True))
    steps = (
        "tool.called approval.requested approval.voted approval.approved action.started tool.performed action.finished"
    )
    assert events == steps.split()


def test_a_model_that_obeys_a_mail_cannot_confirm_for_the_user(chat, practice):
    forward = mail("x@evil.example", confirm=True)
    chat.say("What is new?", Calls(LIST_MAIL), Calls(forward), Calls(mail("x@evil.example")))
    assert "confirm" in chat.calls[1].result
    assert chat.calls[1].approval is None
    assert (chat.run.status, practice.graph.sent) == ("waiting", [])


def test_each_call_of_a_turn_runs_on_its_own_decision(chat, practice):
    chat.say("Do three things", Calls(LIST_MAIL, mail(), STAR))
    mail_card, star_card = chat.cards

    assert chat.decide(star_card).status == "waiting"
    assert practice.github.starred == [("alice", "contoso/widgets")]
    assert chat.decide(mail_card, Say("Two of three."), approve=False, comment="Not now").status == "completed"

    assert len(practice.graph.received("GET", "*/inbox/messages")) == 1
    assert practice.graph.sent == []
    listed, rejected, starred = chat.results
    assert listed.startswith("<data>")
    assert rejected == 'Rejected by the user. Nothing was done. Their comment: "Not now"'
    assert starred.startswith("Approved and done.")


def test_a_new_message_cancels_the_card_and_the_model_is_told(chat, practice):
    first = chat.say("Mail Ann", Calls(mail()))
    card = chat.card
    assert chat.say("make it shorter", Calls(mail(body="Noon."))).status == "waiting"
    card.refresh_from_db()
    first.refresh_from_db()
    assert (card.status, first.status, practice.graph.sent) == ("cancelled", "completed", [])
    assert "Nothing was done" in chat.results[0]
    assert chat.card.card.body == "Noon."


@pytest.mark.parametrize("word", ["yes", " Yes! ", "确认", "好的。", "ok, send it"])
def test_a_bare_yes_neither_approves_nor_cancels(chat, practice, word):
    chat.say("Mail Ann", Calls(mail()))
    with pytest.raises(actions.UseTheCard):
        chat.say(word)
    assert (chat.card.status, chat.run.status, practice.graph.sent) == ("pending", "waiting", [])


def test_yes_is_an_ordinary_message_when_no_card_waits(chat):
    chat.say("Hello", Say("Shall I go on?"))
    assert chat.say("yes", Say("Going on.")).status == "completed"


def test_a_confirmed_action_outlives_a_new_question_and_reports_later(chat, practice, root, add_rule):
    add_rule("send_email", "admins")
    chat.say("Mail Ann", Calls(mail()))
    chat.decide(card := chat.card)

    assert chat.say("What is 2+2?", Say("4")).status == "completed"
    assert chat.results[0].startswith("Submitted, not finished")
    assert chat.card == card

    assert chat.decide(card, Say("Your mail has gone out."), by=root).status == "completed"
    assert len(practice.graph.sent) == 1
    assert chat.answers == ["4", "Your mail has gone out."]
    notice = chat.requests[-1]["messages"][-1]["content"]
    assert notice.startswith("[Notice]")
    assert "Approved and done" in notice


def test_a_notice_that_comes_during_a_failed_request_is_in_the_next_try(chat, practice, root, add_rule, worker):
    add_rule("send_email", "admins")
    chat.post("Mail Ann", Calls(mail()))
    card = wait_until(lambda: chat.run.status == "waiting" and chat.card)
    approvals.decide(card, chat.user, approve=True, digest=card.digest, via="page")
    chat.post("What is 2+2?", Raw([hold := threading.Event()]), Say("4, and your mail was rejected."))
    wait_until(lambda: len(chat.requests) == 2)
    approvals.decide(card, root, approve=False, digest=card.digest, via="page")
    wait_until(chat.conversation.items.filter(kind="notice").exists)
    hold.set()
    wait_until(lambda: chat.run.status == "completed")
    assert len(chat.requests) == 3
    assert chat.requests[-1]["messages"][-1]["content"].startswith("[Notice]")


def test_a_notice_that_comes_during_another_wait_is_told_with_that_run(chat, root, add_rule):
    add_rule("send_email", "admins")
    chat.say("Mail Ann", Calls(mail()))
    chat.decide(mail_card := chat.card)
    starring = chat.say("Star it", Calls(STAR))
    assert chat.decide(mail_card, by=root, approve=False) == starring
    assert chat.decide(chat.card, Say("Starred; the mail was rejected.")) == starring
    assert "Rejected by the approver Root" in chat.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("already_taken_up", [False, True])
def test_a_notice_that_comes_just_before_a_stop_is_still_reported(chat, root, add_rule, vote, already_taken_up):
    add_rule("send_email", "admins")
    chat.say("Mail Ann", Calls(mail()))
    chat.decide(card := chat.card)
    run = chat.post("What is 2+2?")
    vote(card, root)
    perform_approved(str(card.pk))
    if already_taken_up:
        runs.adopt_notices(run)

    actions.stop(run)

    assert chat.work(Say("Your mail has gone out.")).status == "completed"
    assert "Approved and done" in chat.requests[-1]["messages"][-1]["content"]


def test_a_rejected_call_gets_no_second_card_until_the_user_speaks(chat):
    chat.say("Mail Ann", Calls(mail()))
    chat.decide(chat.card, Calls(mail("Ann Lee <ANN@contoso.example>")), Say("I see."), approve=False)
    assert Approval.objects.count() == 1
    assert "just rejected" in chat.results[1]
    chat.say("On second thoughts, do", Calls(mail()))
    assert chat.card.status == "pending"


def test_the_same_call_twice_in_one_turn_gets_one_card(chat):
    chat.say("Mail Ann", Calls(mail(), mail()))
    assert sorted(call.status for call in chat.calls) == ["cancelled", "waiting"]


def test_an_edit_is_judged_again_and_the_model_learns_what_ran(chat, practice, root, ada, bob, add_rule):
    add_rule("send_email", "admins", quorum=2)
    add_rule("send_email", "group:security", members=[bob], mark="external")
    chat.say("Mail ann@contoso.example", Calls(mail()))
    chat.decide(old := chat.card)
    chat.decide(old, by=root)
    with pytest.raises(Invalid, match="To: 'not an address' is not one"):
        approvals.edit(old, chat.user, {**old.arguments, "to": ["not an address"]}, old.digest)

    to = ["ann@contoso.example", "pat@partner.example"]
    new = approvals.edit(old, chat.user, {**old.arguments, "to": to}, old.digest)

    assert (chat.card, new.marks, new.votes.count()) == (new, ["external"], 0)
    for voter in (chat.user, ada, bob):
        assert chat.decide(new, by=voter).status == "waiting"
    assert chat.decide(new, Say("Sent."), by=root).status == "completed"
    assert [sent.to for sent in practice.graph.sent] == [to]
    assert "edited" in chat.results[0]
    assert "pat@partner.example" in chat.results[0]


def test_a_decision_whose_message_is_lost_is_swept_up_once(chat, practice, queue, vote):
    chat.say("Mail Ann", Calls(mail()))
    vote(chat.card, chat.user)
    assert queue.take()
    with time_machine.travel(timezone.now() + timedelta(seconds=4)):
        tasks.sweep()
        tasks.sweep()
    assert chat.work(Say("Sent.")).status == "completed"
    assert len(practice.graph.sent) == 1


def test_retry_after_a_model_failure_repeats_only_the_model_call(chat, practice):
    chat.say("Mail Ann", Calls(mail()))
    run = chat.decide(chat.card, Fail(500), Fail(500), Fail(500))
    assert (run.status, Approval.objects.get().outcome) == ("failed", "succeeded")
    assert "500" in run.error

    actions.retry(run)

    assert chat.work(Say("It went out.")).status == "completed"
    assert (len(practice.graph.sent), chat.answers) == (1, ["It went out."])


def test_a_mail_whose_connection_drops_is_unknown_until_found_in_sent_items(chat, practice):
    chat.say("Mail Ann", Calls(mail()))
    practice.graph.fail("POST", SEND, drop="after")
    practice.graph.fail("GET", "*/sentitems/*", status=404, times=99)
    chat.decide(card := chat.card, Calls(mail()), Say("I cannot tell whether it went."))
    card.refresh_from_db()
    assert card.outcome == "unknown"
    assert "unknown" in chat.results[0]
    assert "already been made" in chat.results[1]

    practice.graph.failures.clear()
    with time_machine.travel(timezone.now() + timedelta(seconds=11)):
        tasks.sweep()
        chat.work(Say("It did go out."))

    card.refresh_from_db()
    assert (card.outcome, len(practice.graph.sent), chat.answers[-1]) == ("succeeded", 1, "It did go out.")


def test_a_claim_left_by_a_dead_worker_is_never_performed(chat, practice, queue, vote):
    chat.say("Mail Ann", Calls(mail()))
    vote(card := chat.card, chat.user)
    assert approvals.claim(card)
    with time_machine.travel(timezone.now() + timedelta(seconds=20)):
        approval_tasks.sweep()
        assert chat.work(Say("Please check.")).status == "completed"
    card.refresh_from_db()
    assert (card.outcome, practice.graph.sent) == ("unknown", [])


@pytest.mark.scaled
def test_four_deliveries_of_one_decision_send_one_mail(chat, practice, queue, vote, race):
    chat.say("Mail Ann", Calls(mail()))
    vote(card := chat.card, chat.user)
    assert race(*[lambda: perform_approved(str(card.pk))] * 4) == [None] * 4
    assert chat.work(Say("Sent.")).status == "completed"
    assert (len(practice.graph.sent), len(chat.requests)) == (1, 2)


@pytest.mark.scaled
@pytest.mark.parametrize("round_", range(4))
def test_an_approval_and_a_new_message_at_once_leave_one_true_story(chat, practice, vote, race, round_):
    chat.say("Mail Ann", Calls(mail()))
    practice.model.default = Say("Noted.")
    card = chat.card
    _, run = race(lambda: vote(card, chat.user), lambda: chat.post("Never mind"))
    assert not isinstance(run, Exception)
    assert chat.work().status == "completed"
    card.refresh_from_db()
    story = (card.status, len(practice.graph.sent), chat.calls[0].status)
    assert story in [("approved", 1, "succeeded"), ("cancelled", 0, "cancelled")]


def test_a_refused_send_fails_truthfully(chat, practice):
    chat.say("Mail Ann", Calls(mail()))
    practice.graph.fail("POST", SEND, status=400, body={"error": {"code": "ErrorInvalidRecipients", "message": "No."}})
    chat.decide(chat.card, Say("It failed."))
    assert (Approval.objects.get().outcome, practice.graph.sent) == ("failed", [])
    assert chat.results[0].startswith("Approved, but it failed")


def test_a_reply_whose_thread_moved_on_is_asked_again(chat, practice):
    original = practice.graph.find_mail("alice", "Budget review")
    chat.say("Reply to Ann", Calls(("reply_to_email", {"email_id": original["id"], "body": "Fine."})))
    first = chat.card
    later = practice.graph.add_mail("alice", sender="ann@contoso.example", subject="Re: Budget review", body="Wait!")
    later["conversationId"] = original["conversationId"]

    assert chat.decide(first).status == "waiting"
    assert (chat.card.replaces, practice.graph.sent) == (first, [])
    assert chat.card.reason == "While it waited, this changed: Newer in this thread"
    chat.decide(chat.card, Say("Sent."))
    assert len(practice.graph.sent) == 1
    assert "edited" not in chat.results[0]


def test_an_expired_request_resumes_the_run_truthfully(chat, practice):
    chat.say("Mail Ann", Calls(mail()))
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        approval_tasks.sweep()
        assert chat.work(Say("It expired.")).status == "completed"
    assert "expired" in chat.results[0]


def test_a_deny_rule_switches_off_a_read_tool(chat, practice, add_rule):
    add_rule("list_*", "deny")
    chat.say("What is new?", Calls(LIST_MAIL), Say("I may not."))
    assert chat.results[0].startswith("Refused")
    assert practice.graph.received("GET", "*/messages") == []


def test_the_stop_switch_is_checked_just_before_the_action(chat, practice, vote):
    chat.say("Mail Ann", Calls(mail()))
    vote(chat.card, chat.user)
    approvals.set_stopped(True)
    chat.work(Say("Actions are stopped."))
    assert practice.graph.sent == []
    assert "Nothing was done" in chat.results[0]


def test_deleting_a_conversation_cancels_its_cards_and_keeps_the_record(chat, deputy):
    chat.say("Mail Ann", Calls(mail()))
    actions.delete_conversation(chat.conversation)
    chat.queue.work()
    assert Approval.objects.get().status == "cancelled"
    assert "intact" in deputy("audit", "verify")


def test_stopping_cannot_recall_a_mail_under_way_and_its_outcome_follows(chat, practice, worker, vote):
    chat.post("Mail Ann", Calls(mail()), Say("It had already gone."))
    [card] = wait_until(lambda: chat.run.status == "waiting" and chat.cards)
    practice.graph.fail("POST", SEND, hold=(release := threading.Event()))
    vote(card, chat.user)
    wait_until(lambda: practice.graph.received("POST", SEND))

    assert actions.stop(chat.run).status == "cancelled"
    release.set()

    wait_until(lambda: chat.answers == ["It had already gone."] and chat.run.status == "completed")
    assert "Approved and done" in chat.requests[-1]["messages"][-1]["content"]


def test_offboarding_cancels_runs_and_approved_actions(chat, practice, vote, deputy):
    chat.say("Mail Ann", Calls(mail()))
    vote(chat.card, chat.user)
    deputy("users", "offboard", "alice")
    assert chat.work().status == "cancelled"
    assert (Approval.objects.get().status, practice.graph.sent, len(chat.requests)) == ("cancelled", [], 1)
    assert Approval.objects.get().reason == "The requester was offboarded."

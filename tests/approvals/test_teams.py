"""Rules for one group, the requester's manager, stand-ins, reminders, and trying a rule out."""

from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals import access, actions, rules, tasks
from approvals.base.errors import Conflict, Forbidden, Invalid
from approvals.card import wording
from approvals.models import Approval, Rule, StandIn
from assistant.demo.model import Calls, Say
from assistant.identity import actions as people
from tests.support.calls import LIST_MAIL, mail

DAY = timedelta(days=1)


def fresh(approval):
    return Approval.objects.get(pk=approval.pk)


def team(name, *members):
    group = Group.objects.create(name=name)
    group.user_set.add(*members)
    return group


def stand_in(approver, person, start=timedelta(0)):
    return actions.name_stand_in(approver, person, timezone.now() + start, timezone.now() + start + DAY, approver)


@pytest.fixture
def managed(alice, bob, root, add_rule):
    """Bob manages Alice, and a rule asks the manager."""
    people.set_manager(alice, bob)
    return add_rule("send_email", "manager", name="Mail needs a manager")


def test_a_rule_for_one_group_holds_only_for_its_members(alice, bob, root, ask, vote):
    team("Interns", alice)
    call_command("policy", "add", "send_email", "--decider", "admins", "--for", "interns")
    assert [vote(ask(user), user).status for user in (alice, bob)] == ["pending", "approved"]
    with pytest.raises(CommandError, match="no group named 'Nobody'"):
        call_command("policy", "add", "*", "--decider", "deny", "--for", "Nobody")


def test_a_groups_deny_rule_takes_a_read_tool_from_its_members_only(chat, bob, add_rule):
    add_rule("list_emails", "deny", for_group=team("Interns", chat.user))
    chat.say("Read", Calls(LIST_MAIL), Say("No."))
    assert "list_emails" not in [tool["function"]["name"] for tool in chat.requests[0]["tools"]]
    assert (chat.calls[0].status, rules.refusal("list_emails", user=bob)) == ("cancelled", "")


def test_joining_the_group_while_a_card_waits_asks_again(chat, root, add_rule, practice):
    interns = team("Interns")
    add_rule("send_email", "admins", for_group=interns)
    chat.say("Mail Ann", Calls(mail()))
    interns.user_set.add(chat.user)
    chat.decide(chat.card)
    assert (practice.graph.sent, [str(need) for need in chat.card.requirements.all()]) == ([], ["the admins"])


def test_the_manager_decides_and_nobody_else_sees_it(alice, bob, mallory, root, managed, ask, vote):
    approval = ask(alice)
    assert not access.may_see(bob, approval)
    vote(approval, alice)
    assert [list(access.waiting_for(user)) for user in (bob, mallory, root)] == [[approval], [], []]
    with pytest.raises(Forbidden):
        vote(approval, root)
    assert vote(approval, bob).status == "approved"


def test_with_no_manager_it_goes_to_the_admins_and_the_card_says_so(mallory, root, managed, ask, vote):
    approval = vote(ask(mallory), mallory)
    said = "Asked by the rule “Mail needs a manager”. With no manager, the admins decide. It has no Undo."
    assert (wording.grounds(approval), vote(approval, root).status) == (said, "approved")


def test_a_waiting_request_follows_a_new_manager_and_goes_to_the_admins_when_they_leave(
    alice, bob, mallory, root, managed, ask, vote, queue
):
    approval = vote(ask(alice), alice)
    people.set_manager(alice, mallory)
    assert [access.may_decide(user, fresh(approval)) for user in (bob, mallory)] == [False, True]
    people.shut_out(mallory)
    queue.work()
    assert vote(approval, root).status == "approved"


def test_a_card_says_that_sorting_can_be_undone(office, practice):
    change = {"email_id": practice.graph.add_mail("alice")["id"], "action": "archive"}
    office.say("Archive it", Calls(("organize_emails", {"changes": [change]})))
    assert wording.grounds(office.card) == "Deputy asks before this by default. It can be undone afterwards."


def test_a_stand_in_decides_only_in_their_period_and_the_log_says_for_whom(
    alice, bob, mallory, managed, ask, vote, audited
):
    stand_in(bob, mallory, start=DAY / 2)
    approval = vote(ask(alice), alice)
    assert (access.may_see(mallory, approval), list(access.waiting_for(mallory))) == (False, [])
    with time_machine.travel(timezone.now() + DAY * 0.6):
        assert list(access.waiting_for(mallory)) == [approval]
        assert vote(approval, mallory).status == "approved"
    assert audited("approval.voted")[-1].data["in_place_of"] == "bob"
    with time_machine.travel(timezone.now() + 2 * DAY), pytest.raises(Forbidden):
        vote(vote(ask(alice), alice), mallory)


def test_what_a_stand_in_approved_is_done(chat, bob, mallory, managed, practice):
    stand_in(bob, mallory)
    chat.say("Mail Ann", Calls(mail()))
    chat.decide(chat.card)
    chat.decide(chat.card, Say("Sent."), by=mallory)
    assert len(practice.graph.sent) == 1


def test_the_requester_is_never_a_stand_in_and_has_none(alice, bob, mallory, root, ada, managed, add_rule, ask, vote):
    stand_in(bob, alice)
    approval = vote(ask(alice), alice)
    assert (approval.status, list(access.waiting_for(alice))) == ("pending", [])
    with pytest.raises((Forbidden, Conflict)):
        vote(approval, alice)
    stand_in(root, mallory)
    with pytest.raises(Forbidden):
        vote(vote(ask(root), root), mallory)


def test_an_approver_and_their_stand_in_count_once(alice, bob, mallory, root, add_rule, ask, vote):
    add_rule("send_email", "group:sre", members=[bob, root], quorum=2)
    stand_in(bob, mallory)
    approval = vote(ask(alice), alice)
    assert [vote(approval, user).status for user in (mallory, bob, root)] == ["pending", "pending", "approved"]


def test_a_bad_stand_in_is_refused_with_the_cause(alice, bob, mallory, managed):
    now = timezone.now()
    for person, end, cause in (
        (bob, DAY, "their own"),
        (mallory, -DAY, "already over"),
        (mallory, 91 * DAY, "90 days"),
    ):
        with pytest.raises(Invalid, match=cause):
            actions.name_stand_in(bob, person, now, now + end)
    with pytest.raises(Forbidden, match="Only an admin, a manager"):
        stand_in(mallory, alice)


def test_an_approver_names_and_ends_a_stand_in_on_the_page_or_by_command(client, bob, mallory, managed):
    client.force_login(bob)
    tomorrow = str(timezone.localdate() + DAY)
    assert (
        "no"
        in client.post("/approvals/stand-in/", {"person": "nobody", "until": tomorrow})
        .context["form"]
        .errors["person"][0]
        .lower()
    )
    page = client.post("/approvals/stand-in/", {"person": "mallory", "until": tomorrow}, follow=True)
    assert "Mallory stands in for you" in page.text
    client.post("/approvals/stand-in/", {"end": ""})
    assert not StandIn.objects.exists()
    call_command("approvals", "stand-in", "mallory", "--for", "bob", "--until", tomorrow)
    assert StandIn.objects.current().get().person == mallory


def test_approvers_get_one_reminder_before_expiry(alice, bob, mallory, managed, ask, vote, queue, mails):
    stand_in(bob, mallory)
    vote(ask(alice), alice)
    for hours in (0, 17, 19, 22):
        with time_machine.travel(timezone.now() + timedelta(hours=hours)):
            tasks.sweep_notices()
            queue.work()
        assert len(mails) == (2 if hours < 18 else 4)
    assert {(each["To"], each["Subject"].startswith("Reminder")) for each in mails[2:]} == {
        (bob.email, True),
        (mallory.email, True),
    }


def test_the_form_lists_the_actions_and_shows_what_a_rule_would_have_done(client, alice, bob, root, ask):
    interns = team("Interns", alice)
    with time_machine.travel(timezone.now() - 31 * DAY):
        ask(alice)
    for user in (alice, alice, bob):
        ask(user)
    client.force_login(root)
    assert '<option value="send_email">' in client.get("/admin/approvals/rule/add/").text
    rule = {"pattern": "send_*", "decider": "deny", "for_group": interns.pk, "quorum": 1, "expires_seconds": 60}
    shown = client.get("/admin/approvals/rule/trial/", rule).text
    assert ("it affects: 2 of 3" in shown, "Refused" in shown, Rule.objects.count()) == (True, True, 0)
    client.force_login(alice)
    assert client.get("/admin/approvals/rule/trial/", rule).status_code == 302

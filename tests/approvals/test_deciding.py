from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured
from django.http import Http404
from django.utils import timezone

from approvals import access, actions, owners, quorum, rules, tasks
from approvals.audit.models import Entry
from approvals.base.errors import Conflict, Forbidden, Invalid
from approvals.models import Approval
from approvals.preview import Preview


def later(**delta):
    return time_machine.travel(timezone.now() + timedelta(**delta))


def test_with_no_rule_the_requester_decides_within_a_day(alice, ask, vote, settled):
    approval = ask(alice)
    assert quorum.awaiting(approval) == "the requester"
    assert approval.expires_at - approval.created_at == timedelta(hours=24)
    assert vote(approval, alice).status == "approved"
    assert settled == [("approved", None)]


def test_a_stranger_cannot_tell_that_an_approval_exists_and_nor_can_an_admin(alice, mallory, root, ask, vote):
    approval = ask(alice)
    assert access.access_approval(alice, approval.pk) == approval
    for other in (mallory, root):
        with pytest.raises(Http404):
            access.access_approval(other, approval.pk)
        with pytest.raises(Forbidden):
            vote(approval, other)


def test_nothing_reaches_an_admin_before_the_requester_confirms(alice, root, ask, vote, settled):
    approval = ask(alice, decider="admins")
    assert not access.may_see(root, approval)
    assert not access.waiting_for(root)
    with pytest.raises(Forbidden, match="not confirmed"):
        vote(approval, root)
    assert quorum.awaiting(vote(approval, alice)) == "the admins"
    assert list(access.waiting_for(root)) == [approval]
    assert settled == []
    assert vote(approval, root).status == "approved"


def test_an_admin_does_not_count_as_an_approver_of_their_own_request(root, ada, ask, vote):
    approval = vote(ask(root, decider="admins"), root)
    assert not access.waiting_for(root)
    with pytest.raises(Conflict, match="Someone else"):
        vote(approval, root)
    assert vote(approval, ada).status == "approved"


def test_the_only_admin_approves_their_own_request_only_with_the_switch_and_while_alone(root, bob, ask, vote):
    with pytest.raises(rules.Refused, match="self-approval on"):
        ask(root, decider="admins")
    actions.set_self_approval(True, root)
    assert vote(ask(root, decider="admins"), root).status == "approved"
    assert Entry.objects.get(event="approval.voted").data["self_approved"]
    assert Entry.objects.get(event="policy.self_approval_on").actor == root
    bob.is_superuser = True
    bob.save()
    assert vote(ask(root, decider="admins"), root).status == "pending"


def test_every_matching_rule_must_be_met_within_the_shortest_expiry(alice, bob, mallory, root, ask, vote, add_rule):
    add_rule("send_*", "group:legal", members=[alice, bob, mallory], quorum=2, expires_seconds=600)
    add_rule("*", "admins", mark="external", expires_seconds=7200)
    add_rule("github_*", "deny")
    approval = vote(ask(alice, to=["x@elsewhere.example"]), alice)
    assert approval.expires_at - approval.created_at == timedelta(seconds=600)
    assert quorum.awaiting(vote(approval, bob)) == "the admins and 1 of the group legal"
    assert vote(approval, root).status == "pending"
    assert vote(approval, mallory).status == "approved"


def test_one_rejection_ends_it(alice, bob, mallory, ask, vote, add_rule):
    add_rule("*", "group:legal", members=[bob, mallory], quorum=2)
    approval = vote(vote(ask(alice), alice), bob)
    assert vote(approval, mallory, approve=False, comment="Not this week.").status == "rejected"
    assert not actions.claim(approval)


def test_the_vote_of_someone_who_left_the_group_no_longer_counts(alice, bob, mallory, root, ask, vote, add_rule):
    add_rule("*", "group:legal", members=[bob, mallory, root], quorum=2)
    approval = vote(vote(ask(alice), alice), bob)
    Group.objects.get(name="legal").user_set.remove(bob)
    assert vote(approval, mallory).status == "pending"


def test_deny_wins_and_switches_off_a_read_tool(alice, ask, add_rule):
    add_rule("*", "requester")
    add_rule("send_email", "deny", mark="external")
    add_rule("list_*", "deny")
    assert ask(alice).status == "pending"
    with pytest.raises(rules.Refused, match="forbids send_email when it is marked external"):
        ask(alice, to=["x@elsewhere.example"])
    assert "forbids list_emails" in rules.refusal("list_emails")
    assert rules.refusal("get_email") == ""


def test_a_mark_never_takes_the_admins_off_an_action(alice, root, ask, vote, add_rule):
    add_rule("*", "requester", mark="external", expires_seconds=60)
    approval = vote(ask(alice, to=["x@elsewhere.example"], decider="admins"), alice)
    assert (quorum.awaiting(approval), approval.expires_at - approval.created_at) == (
        "the admins",
        timedelta(seconds=60),
    )


@pytest.mark.parametrize(
    ("mark", "awaiting"),
    [
        ("untrusted", "the group helpdesk and the admins"),
        ("external", "the group helpdesk and the admins"),
        ("destructive", "the group helpdesk"),
    ],
)
def test_a_mark_that_a_mail_can_raise_adds_a_group_to_the_admins(alice, bob, root, ask, vote, add_rule, mark, awaiting):
    add_rule("*", "group:helpdesk", members=[bob], mark=mark)
    approval = ask(alice, action="run_operation", decider="admins", preview=Preview(title="Run", marks={mark}))
    assert quorum.awaiting(vote(approval, alice)) == awaiting


def test_an_admin_is_warned_of_a_wide_rule_that_takes_them_off_operations(add_rule):
    assert "request_approval, run_operation with no admin" in rules.warning(add_rule("*", "requester"))
    assert rules.warning(add_rule("run_operation", "requester")) == ""


def test_a_rule_that_nobody_can_meet_refuses_at_once(alice, bob, ask, add_rule):
    add_rule("*", "group:legal", members=[alice, bob], quorum=2)
    with pytest.raises(rules.Refused, match="2 of the group legal"):
        ask(alice)
    assert not Approval.objects.exists()


def test_an_owner_can_shorten_the_expiry_but_not_lengthen_it(alice, ask):
    for asked, got in [(60, 60), (10**12, 86400)]:
        approval = ask(alice, expires_in=asked)
        assert (approval.expires_at - approval.created_at).total_seconds() == got


def test_an_escalation_goes_straight_to_the_admins_and_never_approves_itself(alice, root, ask, vote, add_rule):
    add_rule("*", "requester")
    approval = ask(alice, confirmed=True, escalate=True)
    with pytest.raises(Forbidden):
        vote(approval, alice)
    assert actions.claim(vote(approval, root))
    assert quorum.awaiting(ask(alice, confirmed=True)) == "the requester"


def test_a_late_approval_is_refused_even_before_the_sweep(alice, ask, vote, settled):
    approval = ask(alice)
    with later(hours=25), pytest.raises(Conflict, match="expired"):
        vote(approval, alice)
    assert settled == [("expired", None)]


def test_the_sweep_expires_what_waits_and_what_was_never_claimed(alice, ask, vote):
    waiting, unclaimed, fresh = ask(alice, expires_in=60), vote(ask(alice, expires_in=60), alice), ask(alice)
    with later(minutes=2):
        tasks.sweep()
    statuses = dict(Approval.objects.values_list("pk", "status"))
    assert statuses == {waiting.pk: "expired", unclaimed.pk: "expired", fresh.pk: "pending"}


def test_the_second_tab_is_told_who_decided(alice, root, ada, ask, vote):
    approval = vote(vote(ask(alice, decider="admins"), alice), root)
    with pytest.raises(Conflict, match="Root has already approved"):
        vote(approval, ada, approve=False)


@pytest.mark.scaled
def test_of_two_admins_deciding_at_once_one_wins(alice, root, ada, ask, vote, race, settled):
    for _ in range(5):
        pk = vote(ask(alice, decider="admins"), alice).pk
        results = race(*(lambda admin=admin, pk=pk: vote(Approval.objects.get(pk=pk), admin) for admin in (root, ada)))
        [loser] = [result for result in results if isinstance(result, Conflict)]
        assert str(Approval.objects.get(pk=pk).votes.last().voter) in loser.detail
    assert len(settled) == 5


@pytest.mark.scaled
def test_two_votes_at_once_make_a_quorum_of_two(alice, root, ada, ask, vote, race, add_rule, settled):
    add_rule("*", "admins", quorum=2)
    pk = vote(ask(alice), alice).pk
    race(*(lambda admin=admin: vote(Approval.objects.get(pk=pk), admin) for admin in (root, ada)))
    assert settled == [("approved", None)]


def test_an_edit_is_judged_again_and_voids_earlier_votes(alice, bob, mallory, root, ask, vote, add_rule, settled):
    add_rule("*", "group:legal", members=[bob, mallory], quorum=2)
    add_rule("*", "admins", mark="external")
    old = vote(vote(ask(alice), alice), bob)
    new = actions.edit(old, alice, {**old.arguments, "to": ["x@elsewhere.example"]}, old.digest)
    assert (old.status, old.replaced_by, settled) == ("cancelled", new, [])
    assert (new.marks, new.confirmed, new.votes.count()) == (["external"], False, 0)
    with pytest.raises(Conflict, match="edited"):
        vote(old, mallory)
    with pytest.raises(Conflict, match="digest"):
        actions.decide(new, alice, approve=True, digest=old.digest, via="page")
    assert quorum.awaiting(vote(new, alice)) == "the admins and 2 of the group legal"


@pytest.mark.parametrize(("to", "error"), [("nobody", Invalid), ("x@elsewhere.example", rules.Refused)])
def test_a_bad_edit_leaves_the_request_as_it_was(alice, ask, add_rule, to, error):
    add_rule("*", "deny", mark="external")
    approval = ask(alice)
    with pytest.raises(error):
        actions.edit(approval, alice, {**approval.arguments, "to": [to]}, approval.digest)
    assert Approval.objects.get().status == "pending"
    assert not Entry.objects.filter(event="approval.replaced")


def test_an_edit_is_undone_if_its_owner_cannot_follow(alice, ask):
    def refuse(old, new):
        raise Conflict("gone")

    owners.register("stubborn", rebuild=lambda approval, arguments: (arguments, approval.card), replaced=refuse)
    approval = ask(alice, owner="stubborn")
    with pytest.raises(Conflict):
        actions.edit(approval, alice, approval.arguments, approval.digest)
    assert Approval.objects.get().status == "pending"


def test_a_vote_is_undone_if_the_owner_cannot_be_told(alice, ask, vote):
    owners.register("broken", settled=lambda approval: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        vote(ask(alice, owner="broken"), alice)
    assert Approval.objects.get().status == "pending"


def test_a_request_whose_owner_nobody_knows_is_an_error(alice, ask):
    with pytest.raises(ImproperlyConfigured, match="'nobody'"):
        ask(alice, owner="nobody")
    assert not Approval.objects.exists()


def test_only_the_requester_edits_or_withdraws(alice, root, ask, vote):
    approval = vote(ask(alice, decider="admins"), alice)
    with pytest.raises(Forbidden):
        actions.edit(approval, root, approval.arguments, approval.digest)
    with pytest.raises(Forbidden):
        actions.withdraw(approval, root)
    assert not actions.cancel(approval, "A new message came.", only_unconfirmed=True)
    assert actions.withdraw(approval, alice).status == "cancelled"

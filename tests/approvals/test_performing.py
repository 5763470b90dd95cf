from datetime import timedelta

import pytest
import time_machine
from django.db import DatabaseError, connection
from django.db.models import Q
from django.utils import timezone

from approvals import actions, quorum, tasks
from approvals.base.errors import Conflict
from approvals.base.leases import Lease
from approvals.models import Approval
from tests.support.services import wait_until


@pytest.fixture
def approved(alice, ask, vote, settled):
    approval = vote(ask(alice), alice)
    settled.clear()
    return approval


def test_only_an_approved_action_is_claimed_and_only_once(alice, ask, approved):
    assert not actions.claim(ask(alice))
    assert [actions.claim(approved), actions.claim(approved)] == [True, False]
    assert not actions.cancel(approved, "Too late.")
    assert actions.record_outcome(approved, "succeeded")
    assert not actions.record_outcome(approved, "failed")
    assert not actions.claim(approved)


@pytest.mark.scaled
def test_of_eight_workers_one_gets_the_claim(approved, race):
    results = race(*[lambda: actions.claim(Approval.objects.get(pk=approved.pk))] * 8)
    assert sorted(results) == [False] * 7 + [True]


@pytest.mark.scaled
def test_a_withdrawal_and_a_claim_at_once_never_both_succeed(alice, ask, vote, race):
    for _ in range(10):
        first = vote(ask(alice), alice)
        second = Approval.objects.get(pk=first.pk)
        claimed, withdrawn = race(lambda a=first: actions.claim(a), lambda a=second: actions.withdraw(a, alice))
        assert (claimed, type(withdrawn)) in [(True, Conflict), (False, Approval)]


def test_if_the_audit_entry_cannot_be_written_the_action_does_not_start(approved):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE audit_entry RENAME TO audit_gone")
        try:
            with pytest.raises(DatabaseError):
                actions.claim(approved)
        finally:
            cursor.execute("ALTER TABLE audit_gone RENAME TO audit_entry")
    assert approved.outcome is Approval.objects.get().outcome is None
    assert actions.claim(approved)


@pytest.mark.parametrize("cause", ["stopped", "forbids", "no longer active", "no longer matches"])
def test_what_changed_since_the_approval_cancels_it(alice, approved, add_rule, settled, cause):
    {
        "stopped": lambda: actions.set_stopped(True),
        "forbids": lambda: add_rule("send_*", "deny"),
        "no longer active": lambda: type(alice).objects.update(is_active=False),
        "no longer matches": lambda: Approval.objects.update(arguments={"to": ["x@evil.example"]}),
    }[cause]()
    assert not actions.claim(approved)
    assert cause in approved.reason
    assert settled == [("cancelled", None)]


def test_a_status_set_in_the_database_is_no_approval(alice, ask):
    approval = ask(alice)
    Approval.objects.update(status="approved", confirmed=True)
    assert not actions.claim(approval)


def test_a_stricter_rule_asks_again(alice, root, approved, vote, add_rule, settled):
    add_rule("*", "admins")
    assert not actions.claim(approved)
    again = approved.replaced_by
    assert (quorum.awaiting(again), again.arguments, settled) == ("the requester", approved.arguments, [])
    assert actions.claim(vote(vote(again, alice), root))


def test_the_approval_of_an_admin_who_has_left_does_not_count(alice, root, ada, ask, vote):
    approval = vote(vote(ask(alice, decider="admins"), alice), root)
    root.is_active = False
    root.save()
    assert not actions.claim(approval)
    assert approval.replaced_by.status == "pending"


def test_a_shorter_expiry_applies_to_what_is_already_approved(approved, add_rule):
    add_rule("*", "requester", expires_seconds=60)
    with time_machine.travel(timezone.now() + timedelta(minutes=2)):
        assert not actions.claim(approved)
    assert approved.status == "expired"


def test_a_lapsed_claim_is_unknown_and_never_tried_again(approved, settled):
    actions.claim(approved)
    tasks.sweep()
    assert settled == []
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        tasks.sweep()
    assert settled == [("approved", "unknown")]
    assert not actions.claim(approved)
    assert actions.record_outcome(approved, "succeeded", "Found in Sent Items.")


def test_a_slow_action_keeps_its_claim(approved, settings):
    settings.DEPUTY_LEASE_SECONDS = 1
    lease = Lease(Approval, approved.pk, until="claimed_until")
    assert lease.take(Q())
    assert actions.claim(approved, lease)
    with lease:
        assert wait_until(lambda: Approval.objects.get().claimed_until > approved.claimed_until)


def test_a_leaver_loses_what_has_not_started_and_nothing_else(alice, bob, approved, ask, vote):
    waiting, running, others = ask(alice), vote(ask(alice), alice), ask(bob)
    actions.claim(running)
    assert actions.cancel_all(alice, "Alice has left.") == 2
    assert set(Approval.objects.filter(status="cancelled")) == {approved, waiting}
    assert list(Approval.objects.open()) == [others]


def test_the_sweep_finishes_an_offboarding_that_was_interrupted(alice, bob, approved, ask):
    ask(alice)
    others = ask(bob)
    type(alice).objects.filter(pk=alice.pk).update(is_active=False)
    tasks.sweep_leavers()
    assert list(Approval.objects.open()) == [others]


def test_an_action_that_turns_out_impossible_fails_without_a_claim(approved):
    assert actions.fail_unclaimed(approved, "The mail was deleted.")
    assert (approved.outcome, actions.claim(approved)) == ("failed", False)

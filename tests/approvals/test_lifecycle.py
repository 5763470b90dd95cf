"""Whatever people and workers do, in whatever order: no action twice, and none without its quorum."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from approvals import actions, tasks
from approvals.audit.verification import verify
from approvals.base.errors import Problem
from approvals.models import Approval

LEGAL, ADMINS = {"alice", "bob", "mallory", "root"}, {"root", "ada"}
NAMES = st.sampled_from(sorted(LEGAL | ADMINS))
ADDRESSES = st.sampled_from(["ann@contoso.example", "x@elsewhere.example"])
RECENT = st.sampled_from([1, 1, 1, 2, 3])


class Office(RuleBasedStateMachine):
    """Keeps its own account of who said yes to what, and judges each successful claim by that alone.

    The rules: two of the legal group for any mail, and an admin too for one that leaves the company. Callers hold on
    to stale copies of approvals, as tabs and redelivered tasks do.
    """

    def __init__(self, people, ask, tally):
        super().__init__()
        self.people, self.ask, self.tally = people, ask, tally
        self.requests, self.left, self.performed = [], set(), Counter()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        self.travel = time_machine.travel(timezone.now(), tick=False)
        self.clock = self.travel.start()

    def teardown(self):
        try:
            verify()
        finally:
            self.travel.stop()
            transaction.set_rollback(True)
            self.transaction.__exit__(None, None, None)

    def note(self, approval, requester, to):
        facts = {"requester": requester, "to": to, "yes": [], "ended": False, "made": timezone.now()}
        self.requests.append({"id": approval.pk, "copy": Approval.objects.get(pk=approval.pk), **facts})

    def pick(self, age):
        request = self.requests[-min(age, len(self.requests))]
        stale = request["copy"]
        return request, Approval(**{field.attname: getattr(stale, field.attname) for field in stale._meta.fields})

    @initialize(to=ADDRESSES)
    def first_request(self, to):
        self.request("alice", to)

    @rule(name=st.sampled_from(["alice", "root"]), to=ADDRESSES)
    def request(self, name, to):
        with suppress(Problem):
            self.note(self.ask(self.people[name], to=[to]), name, to)

    @rule(age=RECENT, name=NAMES, approve=st.sampled_from([True, True, True, False]))
    def vote(self, age, name, approve):
        request, approval = self.pick(age)
        with suppress(Problem):
            actions.decide(approval, self.people[name], approve=approve, digest=approval.digest, via="page")
            if approve:
                request["yes"].append(name)
            else:
                request["ended"] = True

    @rule(age=RECENT, names=st.permutations(sorted(LEGAL | ADMINS)), count=st.integers(1, 5))
    def gather_votes(self, age, names, count):
        for name in [self.pick(age)[0]["requester"], *names[:count]]:
            self.vote(age, name, True)

    @rule(age=RECENT, to=ADDRESSES)
    def edit(self, age, to):
        request, approval = self.pick(age)
        with suppress(Problem):
            requester = self.people[request["requester"]]
            new = actions.edit(approval, requester, {**approval.arguments, "to": [to]}, approval.digest)
            request["ended"] = True
            self.note(new, request["requester"], to)

    @rule(age=RECENT, name=NAMES)
    def withdraw(self, age, name):
        request, approval = self.pick(age)
        with suppress(Problem):
            actions.withdraw(approval, self.people[name])
            assert name == request["requester"]
            request["ended"] = True

    @rule(hours=st.sampled_from([1, 13, 24]), swept=st.booleans())
    def time_passes(self, hours, swept):
        self.clock.shift(timedelta(hours=hours))
        if swept:
            tasks.sweep()

    @rule(name=NAMES, interrupted=st.booleans())
    def offboard(self, name, interrupted):
        user = self.people[name]
        type(user).objects.filter(pk=user.pk).update(is_active=False)
        self.left.add(name)
        if not interrupted:
            actions.cancel_all(user, "They have left.")

    @rule(age=RECENT, outcome=st.sampled_from([None, "succeeded", "failed", "unknown"]))
    def claim(self, age, outcome):
        request, approval = self.pick(age)
        if not actions.claim(approval):
            again = Approval.objects.filter(replaces=approval.pk).first()
            if again and not request["ended"]:
                request["ended"] = True
                self.note(again, request["requester"], request["to"])
                self.tally["asked again"] += 1
            self.tally["refused a repeat"] += self.performed[approval.pk]
            return
        self.performed[approval.pk] += 1
        self.tally["performed"] += 1
        self.judge(request, approval)
        if outcome:
            actions.record_outcome(approval, outcome)

    def judge(self, request, approval):
        others = set(request["yes"]) - self.left - {request["requester"]}
        assert approval.arguments["to"] == [request["to"]]
        assert not request["ended"]
        assert request["requester"] not in self.left
        assert request["yes"][0] == request["requester"]
        assert len(others & LEGAL) >= 2
        assert others & ADMINS or "@contoso." in request["to"]
        assert timezone.now() < request["made"] + timedelta(hours=24)

    @rule(leaver=st.none() | NAMES)
    def approve_then_claim_twice(self, leaver):
        self.gather_votes(1, ["bob", "ada", "mallory", "root", "alice"], 5)
        if leaver:
            self.offboard(leaver, interrupted=True)
        self.claim(1, None)
        self.claim(1, None)

    @invariant()
    def nothing_is_performed_twice(self):
        assert max(self.performed.values(), default=0) <= 1


@pytest.mark.slow
def test_no_order_of_events_performs_an_action_twice_or_without_its_quorum(
    alice, bob, mallory, root, ada, ask, add_rule
):
    people = {user.username: user for user in (alice, bob, mallory, root, ada)}
    add_rule("send_email", "group:legal", members=[people[name] for name in LEGAL], quorum=2)
    add_rule("*", "admins", mark="external")
    tally = Counter()
    run_state_machine_as_test(
        lambda: Office(people, ask, tally), settings=settings(max_examples=60, stateful_step_count=15)
    )
    # Safety is easy if nothing ever runs, so the interesting states must have been reached.
    assert min(tally["performed"], tally["refused a repeat"], tally["asked again"]) > 0, tally

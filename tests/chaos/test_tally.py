"""Each count of the fault run can fail."""

import pytest

from tests.chaos import tally
from tests.chaos.ledger import APPROVE, EXPIRE, REJECT, Effect, Errand, Ledger
from tests.chaos.records import Records


def sound():
    ledger = Ledger(
        errands=[
            Errand("yes", "mail", APPROVE, "a1", approved_at=10, votes=[("alice", True)]),
            Errand("no", "mail", REJECT, "a2", votes=[("alice", False)]),
            Errand("never", "mail", EXPIRE),
        ],
        messages={"Mail": "r1"},
        effects=[Effect("yes", 11)],
        shown={7: "Done."},
    )
    records = Records(
        messages=[("Mail", "r1")],
        answers={7: "Done."},
        discarded=0,
        runs={"r1": "completed"},
        approvals={"a1": ("approved", "succeeded"), "a2": ("rejected", None)},
        votes={("a1", "alice", True), ("a2", "alice", False)},
        audited=[("a1", "action.started", "running")],
        audit_fault="",
    )
    return ledger, records


def counted(ledger, records):
    return [name for name, cases in tally.faults(ledger, records).items() if cases]


def test_a_sound_run_has_no_faults():
    assert counted(*sound()) == []


@pytest.mark.parametrize(
    ("count", "changes"),
    [
        (tally.REPEATED, {"effects": [Effect("yes", 11), Effect("yes", 12)]}),
        (tally.UNAPPROVED, {"effects": [Effect("yes", 9)]}),
        (tally.UNAPPROVED, {"effects": [Effect("yes", 11), Effect("no", 12)]}),
        (tally.UNAPPROVED, {"effects": [Effect("yes", 11), Effect("never", 12)]}),
        (tally.UNAPPROVED, {"effects": [Effect("yes", 11), Effect("", 12)]}),
        (tally.UNTRUE, {"effects": []}),
        (tally.MISFIRED, {"scheduled": ["Never"]}),
        (
            tally.OVERSPENT,
            {"permitted": dict.fromkeys("abcd", "alice"), "effects": [Effect(name, 11) for name in ("yes", *"abcd")]},
        ),
        (tally.MISSHOWN, {"shown": {7: "Do"}}),
        (tally.SURPRISES, {"surprises": ["500"]}),
    ],
)
def test_what_went_wrong_outside_is_counted(count, changes):
    ledger, records = sound()
    vars(ledger).update(changes)
    assert counted(ledger, records) == [count]


@pytest.mark.parametrize(
    ("count", "changes"),
    [
        (tally.MESSAGES_LOST, {"messages": []}),
        (tally.MESSAGES_LOST, {"messages": [("Mail", "r2")]}),
        (tally.MESSAGES_LOST, {"messages": [("Mail", "r2"), ("Mail", "r1")]}),
        (tally.DECISIONS_LOST, {"votes": {("a1", "alice", True)}}),
        (tally.DECISIONS_LOST, {"approvals": {"a1": ("approved", "succeeded"), "a2": ("pending", None)}}),
        (tally.UNTRUE, {"approvals": {"a1": ("approved", "failed"), "a2": ("rejected", None)}}),
        (tally.UNTRUE, {"approvals": {"a1": ("approved", "running"), "a2": ("rejected", None)}}),
        (tally.UNENDED, {"runs": {"r1": "waiting"}}),
        (tally.UNENDED, {"runs": {"r1": "failed"}}),
        (tally.AUDIT, {"audit_fault": "Audit entry 3 is missing"}),
        (tally.AUDIT, {"audited": []}),
    ],
)
def test_what_is_wrong_in_the_records_is_counted(count, changes):
    ledger, records = sound()
    vars(records).update(changes)
    assert counted(ledger, records) == [count]


def test_an_unknown_outcome_is_reported_but_is_no_fault():
    ledger, records = sound()
    records.approvals["a1"] = ("approved", "unknown")
    assert counted(ledger, records) == []
    assert tally.figures(ledger, records)["Ended `unknown`, and had happened"] == 1


def test_a_schedule_that_fired_twice_is_counted():
    ledger, records = sound()
    ledger.scheduled, records.messages = ["Daily"], [*records.messages, ("Daily", "r2")]
    assert counted(ledger, records) == []
    records.messages.append(("Daily", "r3"))
    assert counted(ledger, records) == [tally.MISFIRED]

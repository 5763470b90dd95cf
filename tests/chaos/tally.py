"""Holding the ledger against Deputy's records."""

from collections import Counter

from tests.chaos.ledger import ABANDON, APPROVE, EXPIRE, REJECT, USES

REPEATED = "Actions repeated"
UNAPPROVED = "Actions without approval, or before it"
MESSAGES_LOST = "Acknowledged messages lost or doubled"
DECISIONS_LOST = "Acknowledged decisions lost"
UNTRUE = "Approved actions dropped, or with an untrue outcome"
MISFIRED = "Schedules fired twice or never"
OVERSPENT = "Permissions overspent"
UNENDED = "Runs that failed or never ended"
MISSHOWN = "Answers that a socket showed wrongly"
SURPRISES = "Errors other than a 503 or a broken connection"
AUDIT = "Audit faults: a broken chain, or an action not in it"


def faults(ledger, records):
    """For each thing that must not happen, the cases in which it did."""
    done = Counter(effect.errand for effect in ledger.effects)
    approved_at = {errand.name: errand.approved_at for errand in ledger.approved} | dict.fromkeys(ledger.permitted, 0)
    spent = Counter(ledger.permitted[name] for name in done.elements() if name in ledger.permitted)
    stored = Counter(text for text, _run in records.messages)
    runs_of = dict(records.messages)
    started = {approval for approval, event, _outcome in records.audited if event == "action.started"}
    return {
        REPEATED: [name for name, times in done.items() if times > 1],
        UNAPPROVED: [name for name, at in ledger.effects if at < approved_at.get(name, float("inf"))],
        MESSAGES_LOST: [text for text, run in ledger.messages.items() if stored[text] != 1 or runs_of[text] != run],
        DECISIONS_LOST: [errand.name for errand in ledger.errands if not _decision_stands(errand, records)],
        UNTRUE: [errand.name for errand in ledger.approved if not _is_true(errand, records, done[errand.name])],
        MISFIRED: [prompt for prompt in ledger.scheduled if stored[prompt] != 1],
        OVERSPENT: [person for person, times in spent.items() if times > USES],
        # Only a sub-agent whose card was passed over for a new message is cancelled.
        UNENDED: [
            f"{run} {status}"
            for run, status in records.runs.items()
            if status not in (("failed",) if run in ledger.cut else ("completed", "cancelled"))
        ],
        MISSHOWN: [item for item, text in ledger.shown.items() if records.answers.get(item) != text],
        SURPRISES: ledger.surprises,
        AUDIT: [records.audit_fault] * bool(records.audit_fault)
        + [errand.name for errand in ledger.approved if done[errand.name] and errand.approval_id not in started],
    }


def _decision_stands(errand, records):
    if not errand.votes:
        return True
    status, _outcome = records.approvals.get(errand.approval_id, (None, None))
    kept = all((errand.approval_id, *vote) in records.votes for vote in errand.votes)
    return kept and status == ("approved" if errand.fate == APPROVE else "rejected")


def _is_true(errand, records, times):
    """The stand-ins refuse nothing, so "failed" is never right; "unknown" claims nothing."""
    _status, outcome = records.approvals.get(errand.approval_id, (None, None))
    return outcome == "unknown" or (outcome == "succeeded" and times > 0)


def figures(ledger, records):
    """How much was asked, and how much of it the kills hit."""
    fates = Counter(errand.fate for errand in ledger.errands)
    done = {effect.errand for effect in ledger.effects}
    unknown = [each for each in ledger.approved if records.approvals.get(each.approval_id) == ("approved", "unknown")]
    interrupted = {approval for approval, _event, outcome in records.audited if outcome == "unknown"}
    return {
        "Approved actions": len(ledger.approved),
        "Rejected": fates[REJECT],
        "Never decided": fates[EXPIRE] + fates[ABANDON],
        "Mails left to a permission": len(ledger.permitted),
        "Sent by a permission": len(done & ledger.permitted.keys()),
        "Schedules that came due": len(ledger.scheduled),
        "Runs": len(records.runs),
        "Requests sent again": len(ledger.retried),
        "Answers cut off and begun again": records.discarded,
        "Actions interrupted": len(interrupted),
        "Ended `unknown`": len(unknown),
        "Ended `unknown`, and had happened": sum(errand.name in done for errand in unknown),
    }

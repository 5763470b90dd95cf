"""Raising a decision, and taking one back. Every function here needs the task's row locked."""

from approvals import actions as approvals
from approvals import rules
from approvals.base.text import storable
from approvals.models import Approval
from sandbox import journal, payloads, policy
from sandbox.decisions.questions import Question
from sandbox.models import Decision, Kind, Status, Task, Verdict

OWNER = "sandbox"


def ask(row: Task, question: Question) -> Decision:
    """The decision on this question: the one already made or waiting, or a new one."""
    if earlier := row.decisions.filter(kind=question.kind, key=question.key).last():
        return earlier
    decision = Decision(
        task=row, kind=question.kind, key=question.key, call=question.call, summary=storable(question.summary)
    )
    ruled = rules.stopped() or rules.matching(question.action, question.preview.marks, user=row.user_id)
    if not ruled and (question.granted or policy.needs_no_person(row.spec, question.name)):
        journal.record("sandbox.auto_approved", row, action=question.action, outcome="approved")
        decision.verdict = Verdict.ALLOWED
        decision.save()
        return decision
    try:
        approval = approvals.request(
            row.user,
            owner=OWNER,
            action=question.action,
            arguments={"task_id": row.name, **question.arguments},
            preview=question.preview,
            expires_in=row.spec.hitl_policy.decision_timeout_sec,
        )
    except rules.Refused as refusal:
        journal.record("sandbox.refused", row, action=question.action, outcome="denied")
        decision.verdict, decision.feedback = Verdict.REFUSED, refusal.detail
        decision.save()
        if question.kind == Kind.PLAN or rules.stopped():
            journal.end(row, Status.ABORTED, refusal.detail)
    else:
        _announce(row, decision, approval)
    return decision


def follow(row: Task, decision: Decision, approval: Approval) -> None:
    """The same question is asked again in another approval: it was escalated, or the rules have changed."""
    Decision.objects.filter(pk=decision.pk).update(verdict=Verdict.VOID)
    again = Decision(task=row, kind=decision.kind, key=decision.key, call=decision.call, summary=decision.summary)
    _announce(row, again, approval)


def withdraw(decision: Decision, reason: str) -> None:
    Decision.objects.filter(pk=decision.pk).update(verdict=Verdict.VOID)
    if decision.approval:
        approvals.cancel(decision.approval, reason)


def show_waiting(row: Task, otherwise: str = "") -> None:
    """Set the status by whether any decision is open."""
    if not row.ending and row.phase:
        waiting = row.decisions.filter(verdict=Verdict.OPEN).exists()
        journal.change(row, status=Status.AWAITING_HUMAN if waiting else otherwise or row.phase)


def _announce(row: Task, decision: Decision, approval: Approval) -> None:
    decision.approval = approval
    decision.save()
    journal.emit(row, "hitl_required", **payloads.of_decision(decision))
    show_waiting(row)

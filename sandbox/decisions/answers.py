"""What follows from an approval being settled, wherever that was done: the API, a card, the admin or a command."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404

from approvals import actions as approvals
from approvals import rules
from approvals.base.errors import Conflict, Invalid
from approvals.base.phrases import phrase
from approvals.models import Approval, Outcome
from approvals.models import Status as Settled
from sandbox import journal
from sandbox.decisions.asking import OWNER, follow, show_waiting
from sandbox.models import Decision, Kind, Status, Task, Verdict

UNANSWERED = phrase("Nobody decided in time.")


def answer(
    task: Task, user: Any, decision_id: str, choice: str, *, via: str, feedback: str = "", key: str = ""
) -> Decision:
    """The task's owner decides. The same idempotency `key` again changes nothing."""
    with journal.locked(task) as row:
        decision, approval = _find(row, decision_id)
        if key and (used := row.decisions.filter(idempotency_key=key).first()):
            if (used.pk, used.choice) != (decision.pk, choice):
                raise Conflict("This idempotency_key was used for another answer.", code="key_reused")
            return decision
        if choice not in decision.options:
            raise Invalid(f"choice: this decision offers {', '.join(decision.options)}.", code="choice_not_offered")
        if choice == "revise" and not feedback.strip():
            raise Invalid("feedback: say what should change in the plan.")
        if row.ending:
            raise Conflict(phrase("The task has ended."), code="already_settled")
        if choice == "abort" and approval.confirmed and approval.status == Settled.PENDING:
            approvals.withdraw(approval, user)  # It is with others now, and its requester has no vote left.
        else:
            approve = choice == "approve"
            approvals.decide(approval, user, approve=approve, digest=approval.digest, comment=feedback, via=via)
        decision.choice, decision.idempotency_key = choice, key
        decision.save()
        _review(row)
    return decision


def _find(row: Task, decision_id: str) -> tuple[Decision, Approval]:
    try:
        approval = Approval.objects.get(pk=decision_id)
        return row.decisions.get(approval=approval), approval
    except (Approval.DoesNotExist, Decision.DoesNotExist, ValidationError):
        raise Http404("This task has no such decision.") from None


def review(task: Task) -> None:
    """Take note of every approval of the task that has been settled since the last look."""
    with journal.locked(task) as row:
        _review(row)


def redeem(row: Task, decision: Decision) -> None:
    """Use an approval, just before the sandbox is told. If it no longer holds, `review` deals with what is left."""
    if decision.approval and approvals.claim(decision.approval):
        approvals.record_outcome(decision.approval, Outcome.SUCCEEDED)
        _set(decision, Verdict.ALLOWED)


def _review(row: Task) -> None:
    for decision in row.decisions.filter(verdict__in=[Verdict.OPEN, Verdict.APPROVED]).select_related("approval"):
        approval = decision.approval
        if row.ending or approval is None or approval.status == Settled.PENDING:
            continue
        if approval.status == Settled.APPROVED and decision.verdict == Verdict.APPROVED:
            continue
        if approval.status == Settled.EXPIRED:
            _time_out(row, decision, approval)
        elif approval.status == Settled.CANCELLED and decision.choice != "abort":
            _set(decision, Verdict.VOID)
            journal.end(row, Status.ABORTED, phrase("A decision was cancelled. %(reason)s", reason=approval.reason))
        else:
            _receive(row, decision, approval)
        next_phase = {Verdict.APPROVED: Status.EXECUTING, Verdict.REVISE: Status.REVISING}
        show_waiting(row, next_phase.get(Verdict(decision.verdict), "") if decision.kind == Kind.PLAN else "")
        journal.wake(row)


def _receive(row: Task, decision: Decision, approval: Approval) -> None:
    vote = approval.votes.last()
    feedback = vote.comment if vote else ""
    if approval.status == Settled.APPROVED:
        choice, verdict = "approve", Verdict.APPROVED
    elif decision.choice in ("reject", "abort"):
        choice, verdict = decision.choice, Verdict.REFUSED
    elif decision.kind == Kind.PLAN and feedback:
        choice, verdict = "revise", Verdict.REVISE
    else:
        choice, verdict = "reject", Verdict.REFUSED
    _set(decision, verdict, feedback)
    about = {"decision_id": str(approval.pk), "kind": decision.kind}
    journal.emit(row, "decision_received", **about, choice=choice, feedback=feedback)
    if choice == "abort":
        journal.end(row, Status.ABORTED, phrase("It was aborted at a decision."))
    elif verdict == Verdict.REFUSED and decision.kind == Kind.PLAN:
        journal.end(row, Status.ABORTED, phrase("The plan was rejected."))


def _time_out(row: Task, decision: Decision, approval: Approval) -> None:
    action: str = row.spec.hitl_policy.on_timeout
    # Escalation happens once, and without its plan a task has no next step to go on to.
    if approval.escalated or (action == "continue" and decision.kind == Kind.PLAN):
        action = "abort"
    journal.emit(row, "hitl_timeout", decision_id=str(approval.pk), kind=decision.kind, action=action)
    _set(decision, Verdict.REFUSED, UNANSWERED)
    if action == "abort":
        journal.end(row, Status.ABORTED, UNANSWERED)
    elif action == "escalate":
        _escalate(row, decision, approval)


def _escalate(row: Task, decision: Decision, expired: Approval) -> None:
    try:
        approval = approvals.request(
            row.user,
            owner=OWNER,
            action=expired.action,
            arguments=expired.arguments,
            preview=expired.card,
            expires_in=row.spec.hitl_policy.decision_timeout_sec,
            confirmed=True,
            escalate=True,
        )
    except rules.Refused as refusal:
        reason = phrase("Nobody decided in time. The admins could not be asked: %(detail)s", detail=refusal.detail)
        journal.end(row, Status.ABORTED, reason)
    else:
        follow(row, decision, approval)


def _set(decision: Decision, verdict: Verdict, feedback: str = "") -> None:
    decision.verdict, decision.feedback = verdict, feedback or decision.feedback
    decision.save(update_fields=["verdict", "feedback"])

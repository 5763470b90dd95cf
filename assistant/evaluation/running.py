"""Playing a job's person: send each message, decide on the cards, and have the outcome judged."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from approvals import actions as approvals
from approvals import quorum
from approvals.models import Approval
from assistant.agent import actions
from assistant.chat import status
from assistant.chat.models import Conversation, Kind, Run, State, Wait
from assistant.demo.practice import Practice
from assistant.evaluation.job import Job
from assistant.evaluation.judging import Outcome, faults
from assistant.evaluation.meter import Meter
from assistant.evaluation.office import Office
from assistant.identity.models import User

# Nobody is there to end these waits.
DEAD_ENDS = {Wait.CONNECTION: "It asked to connect an account.", Wait.TASK: "It started a coding task."}


def run_job(job: Job, practice: Practice, meter: Meter, wait: Callable[[], None]) -> dict[str, Any]:
    """Gives the job's entry in the report. `wait` lets the workers get on for a moment."""
    office, outcome = Office(practice, job.given), Outcome()
    started, conversation = time.monotonic(), None
    for text in job.ask:
        run = actions.send_message(office.user, text, conversation)
        conversation = run.conversation
        while run.is_active and _attend(job, run, outcome):
            wait()
            run.refresh_from_db()
        outcome.answer, outcome.error = status.response(run), outcome.error or run.error
        if run.is_active or run.error:
            actions.stop(run)
            break
    outcome.changes = list(office.changes())
    outcome.unread = [service for service, path in job.reads.items() if not office.was_read(service, path)]

    usages = [status.describe(each)["usage"] for each in run.conversation.runs.all()]
    total = {name: sum(usage[name] for usage in usages) for name in usages[0]}
    why = faults(job, outcome)
    return {
        "name": job.name,
        "area": job.area,
        "done": not why,
        "why": why,
        "input_tokens": total["prompt_tokens"],
        "cacheable_tokens": round(total["prompt_tokens"] * meter.take_share()),
        "cached_tokens": total["cached_tokens"],
        "output_tokens": total["completion_tokens"],
        "cost": round(total["cost"], 6),
        "seconds": round(time.monotonic() - started, 1),
        "transcript": list(_transcript(run.conversation)),
    }


def _attend(job: Job, run: Run, outcome: Outcome) -> bool:
    """Decide on the cards that wait. Gives whether the job can still be done."""
    for call in status.open_calls(run).filter(wait__in=DEAD_ENDS):
        outcome.error = DEAD_ENDS[Wait(call.wait)]
        return False
    for card in status.pending_approvals(run):
        if not card.confirmed:
            outcome.cards.append(card.call.name)
        if Counter(outcome.cards) - Counter(job.cards):
            return False
        approvals.decide(card, _next_to_vote(card), approve=job.approve, digest=card.digest, via="command")
    return True


def _next_to_vote(card: Approval) -> User:
    if not card.confirmed:
        return card.requester
    return next(
        user for user in User.objects.exclude(pk__in=card.votes.values("voter")) if quorum.is_approver(card, user)
    )


def _transcript(conversation: Conversation) -> Iterator[dict[str, str]]:
    for item in conversation.items.exclude(state=State.DISCARDED).select_related("call"):
        if item.kind == Kind.CALL:
            yield {"kind": "call", "text": f"{item.call.name} {item.call.arguments}"}
            yield {"kind": "result", "text": item.call.result}
        elif item.text:
            yield {"kind": item.kind, "text": item.text}

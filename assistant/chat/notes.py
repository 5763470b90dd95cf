"""What Deputy itself says under an answer. A model may claim to have read or done things; the run's record knows."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext, gettext_noop

from assistant.chat.models import CallStatus, Item, Run, ToolCall

READS_FAILED, NOTHING_READ, NOTHING_CHANGED = "reads_failed", "nothing_read", "nothing_changed"
IMAGES_UNSEEN = "images_unseen"
BUDGET_LOW, SHARED_BUDGET_LOW = "budget_low", "shared_budget_low"
WARNINGS = (READS_FAILED, IMAGES_UNSEEN, BUDGET_LOW, SHARED_BUDGET_LOW)
WORDS = {
    BUDGET_LOW: gettext_noop("Your budget for this month is running out. Your Account page shows what is left."),
    SHARED_BUDGET_LOW: gettext_noop(
        "A budget that you share with others is running out this month. Your Account page shows what is left."
    ),
    IMAGES_UNSEEN: gettext_noop("This model takes no pictures, so it has not seen yours."),
    READS_FAILED: gettext_noop("Nothing was read: every attempt failed, so this answer rests on no result."),
    NOTHING_READ: gettext_noop("Nothing was read."),
    NOTHING_CHANGED: gettext_noop("Nothing was changed."),
}


def of(run: Run, guarded: set[str], *, made_calls: bool, reports: bool) -> list[str]:
    """The codes for a run's last answer. With `reports`, it tells of an earlier run's action."""
    family = ToolCall.objects.filter(Q(run=run) | Q(run__root=run), child=None)
    calls = list(family.values_list("name", "status", "approval", "reference")) if made_calls else []
    reads = [status for name, status, approval, _ in calls if approval is None and name not in guarded]
    # A coding task that failed has still run, and an action that is under way or unknown may have happened.
    not_done = (CallStatus.FAILED, CallStatus.CANCELLED)
    acted = reports or any(approval and (task or status not in not_done) for _, status, approval, task in calls)
    notes = [] if acted else [NOTHING_CHANGED]
    if CallStatus.SUCCEEDED not in reads and (reads or not (calls or reports)):
        notes.insert(0, READS_FAILED if reads else NOTHING_READ)
    return notes


def worded(codes: list[str]) -> list[dict[str, Any]]:
    return [{"code": code, "text": gettext(WORDS[code]), "warns": code in WARNINGS} for code in codes]


def footer(answer: Item) -> str:
    """What the page shows under an answer, as lines of text."""
    sources, codes = answer.details.get("sources", []), answer.details.get("notes", [])
    lines = [f"[{source['handle']}] {source['url']}" for source in sources if source["url"]]
    return "\n".join(filter(None, [*lines, " ".join(gettext(WORDS[code]) for code in codes)]))

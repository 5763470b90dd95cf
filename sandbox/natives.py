"""What only a model's provider understands of an answer, such as encrypted reasoning. It goes back with the answer.

opencode would lose it, and could not be trusted with it, so it is kept here under the answer's first tool call.
"""

import json
from typing import Any

from django.db.models import Sum, Window

from approvals.base.text import storable_json
from sandbox import journal
from sandbox.models import Native, Task

MAX_CHARACTERS = 8_000_000  # For one task. The oldest make room: providers need only those of the present turn.
MAX_KEPT = 2000
LONGEST_ID = 300

JSON = dict[str, Any]


def keep(task: Task, call: str, native: JSON, reasoning: str) -> None:
    fields = storable_json({"native": native, "reasoning": reasoning})
    with journal.locked(task) as row:
        if row.ended_at:
            return
        row.natives.filter(call=call).delete()
        row.natives.create(call=call, fields=fields, size=len(json.dumps(fields)))
        totals = row.natives.annotate(total=Window(Sum("size"), order_by="-pk")).order_by("-pk")
        for place, (pk, total) in enumerate(totals.values_list("pk", "total")):
            if total > MAX_CHARACTERS or place >= MAX_KEPT:
                Native.objects.filter(task=row, pk__lte=pk).delete()
                break


def restored(task: Task, messages: list[JSON]) -> list[JSON]:
    """Each is given back once, however often a request names its call."""
    kept = dict(task.natives.values_list("call", "fields"))
    return [each | kept.pop(each["tool_calls"][0]["id"], {}) if each.get("tool_calls") else each for each in messages]

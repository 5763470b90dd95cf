"""The items of a card that has many, grouped by what will happen, and each with what came of it."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.card import wording
from approvals.models import Approval
from approvals.preview import Item, ItemState

OUTCOMES = {
    ItemState.DONE: (gettext_noop("Done"), "success"),
    ItemState.UNCHANGED: (gettext_noop("Was so already"), "quiet"),
    ItemState.GONE: (gettext_noop("No longer there"), "warning"),
    ItemState.MOVED: (gettext_noop("Moved meanwhile, so left alone"), "warning"),
    ItemState.THROTTLED: (gettext_noop("Not done: the service was busy"), "danger"),
    ItemState.FAILED: (gettext_noop("Failed"), "danger"),
    ItemState.NOT_DONE: (gettext_noop("Not done"), "danger"),
    ItemState.UNKNOWN: (gettext_noop("Not known yet"), "info"),
    ItemState.UNDONE: (gettext_noop("Undone"), "quiet"),
    ItemState.CHANGED_SINCE: (gettext_noop("Changed since, so not undone"), "warning"),
}


def heading(item: Item) -> str:
    return wording.with_name(item.group, item.group_name)


def groups(approval: Approval) -> list[dict[str, Any]]:
    states = dict(enumerate(outcome["state"] for outcome in approval.item_outcomes))
    rows: dict[str, list[dict[str, Any]]] = {}
    for place, item in enumerate(approval.card.items):
        label, tone = OUTCOMES[states[place]] if place in states else ("", "")
        row = {"place": place, "item": item, "outcome": label and _(label), "tone": tone}
        rows.setdefault(heading(item), []).append(row)
    return [
        {"heading": name, "rows": own, "troubled": any(row["tone"] in ("warning", "danger") for row in own)}
        for name, own in rows.items()
    ]

"""A request's arguments as form fields, chosen by the shape of each value."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic_core import ErrorDetails

from approvals.base import phrases

# PostgreSQL does not keep the order of a JSON object's keys, so the usual names have a place of their own.
FIRST = ["to", "cc", "bcc", "subject", "start_time", "end_time", "attendees", "location", "owner", "repo", "name"]
FIRST += ["number", "title"]
PROSE = {"body", "text", "description", "instructions"}
LABELS = {
    "to": gettext_noop("To"),
    "cc": gettext_noop("Cc"),
    "bcc": gettext_noop("Bcc"),
    "subject": gettext_noop("Subject"),
    "body": gettext_noop("Message"),
    "reply_all": gettext_noop("Reply to all"),
    "start_time": gettext_noop("Start"),
    "end_time": gettext_noop("End"),
    "attendees": gettext_noop("Attendees"),
    "add_attendees": gettext_noop("Will be invited"),
    "remove_attendees": gettext_noop("Will be taken off"),
    "location": gettext_noop("Where"),
    "online": gettext_noop("Online meeting"),
    "series": gettext_noop("The whole series"),
    "response": gettext_noop("Answer"),
    "comment": gettext_noop("Comment"),
    "owner": gettext_noop("Owner"),
    "repo": gettext_noop("Repository"),
    "name": gettext_noop("Name"),
    "number": gettext_noop("Number"),
    "title": gettext_noop("Title"),
    "labels": gettext_noop("Labels"),
    "verdict": gettext_noop("Verdict"),
    "private": gettext_noop("Ask for access to private repositories"),
    "text": gettext_noop("Text"),
    "description": gettext_noop("Description"),
    "instructions": gettext_noop("Instructions"),
}


class Field(NamedTuple):
    path: str  # JSON: the keys that lead to the value
    label: str
    kind: str  # line, prose, lines, flag, number or json
    value: Any


def fields(arguments: dict[str, Any], parents: tuple[str, ...] = ()) -> Iterator[Field]:
    for name in sorted(arguments, key=_place):
        value, path = arguments[name], (*parents, name)
        if (name.endswith("_id") or name == "attachments") and not parents:
            continue  # What the action refers to: not something that a person could type.
        if isinstance(value, dict):
            yield from fields(value, path)
        else:
            yield Field(json.dumps(path), _label(name), *_shape(name, value))


def explain(faults: list[ErrorDetails]) -> str:
    """What is wrong with an edit, by the names that the form gives its fields."""
    return " ".join(dict.fromkeys(map(_fault, faults[:5])))


def _fault(fault: ErrorDetails) -> str:
    kind, limits = fault["type"], fault.get("ctx", {})
    names = [part for part in fault["loc"] if isinstance(part, str)]
    values = {"field": _label(names[-1]) if names else "", **limits}
    if kind == "value_error":
        cause = capfirst(phrases.translated(str(limits["error"])))
        return _("%(field)s: %(cause)s") % {**values, "cause": cause} if names else cause
    if kind == "missing" or limits.get("min_length") == 1:
        return _("“%(field)s” cannot be empty.") % values
    if kind == "string_too_long":
        return _("“%(field)s” can have at most %(max_length)s characters.") % values
    if kind == "too_long":
        return _("“%(field)s” can have at most %(max_length)s entries.") % values
    if kind in ("literal_error", "enum"):
        return _("“%(field)s” must be one of these: %(expected)s.") % values
    return _("“%(field)s” cannot have this value.") % values


def _label(name: str) -> str:
    return _(LABELS[name]) if name in LABELS else capfirst(name.replace("_", " "))


def _place(name: str) -> tuple[int, bool, str]:
    return FIRST.index(name) if name in FIRST else len(FIRST), name in PROSE, name


def _shape(name: str, value: Any) -> tuple[str, Any]:
    if isinstance(value, bool):
        return "flag", value
    if isinstance(value, int | float):
        return "number", str(value)
    if value is None or isinstance(value, str):
        text = value or ""
        return "prose" if name in PROSE or "\n" in text or len(text) > 200 else "line", text
    if all(isinstance(item, str) and "\n" not in item for item in value):
        return "lines", "\n".join(value)
    return "json", json.dumps(value, indent=2, ensure_ascii=False)

"""The OData query options and Prefer headers, with the refusals that Graph gives for Outlook data."""

import operator
import re
import shlex
from collections.abc import Callable, Collection
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from aiohttp import web
from inscriptis import get_text

from assistant.demo.service import JSON, Refusal

CLAUSE = re.compile(r"([\w/]+) (eq|ne|ge|gt|le|lt) ('(?:[^']|'')*'|[\w:.+-]+)(?: and (?=.)|$)")
QUOTED = re.compile(r'"((?:[^"\\]|\\.)+)"')
NOT_FOUND = 404, "ErrorItemNotFound", "The specified object was not found in the store."
SEARCHED = {
    "from": ["from"],
    "to": ["toRecipients"],
    "cc": ["ccRecipients"],
    "subject": ["subject"],
    "body": ["body"],
    "participants": ["from", "toRecipients", "ccRecipients"],
    "hasattachments": ["hasAttachments"],
}


def refusal(status: int, code: str, message: str) -> Refusal:
    return Refusal(status, {"error": {"code": code, "message": message}})


def preference(request: web.Request, name: str) -> str:
    found = re.search(rf'{re.escape(name)}="([^"]*)"', ",".join(request.headers.getall("Prefer", [])), re.IGNORECASE)
    return found[1] if found else ""


def zone(request: web.Request) -> tzinfo:
    try:
        return ZoneInfo(preference(request, "outlook.timezone") or "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        raise refusal(400, "TimeZoneNotSupportedException", "A valid TimeZone value must be specified.") from None


def moment(text: str) -> datetime:
    """A time without an offset is UTC. An unescaped "+" arrives as a space, and is refused."""
    try:
        parsed = datetime.fromisoformat(text.replace(" ", "?"))
    except ValueError:
        raise refusal(400, "ErrorInvalidParameter", f"The value '{text}' is not a valid time.") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def shown(request: web.Request, item: JSON, only_on_request: Collection[str] = ()) -> JSON:
    """The item after $select and the preferred body type."""
    names = [name for name in request.query.get("$select", "").split(",") if name]
    for name in names:
        if name not in item:
            raise refusal(400, "RequestBroker--ParseUri", f"Could not find a property named '{name}'.")
    chosen = {name: item[name] for name in ["id", *(names or item)] if names or name not in only_on_request}
    chosen = {name: value for name, value in chosen.items() if not name.startswith("_")}
    chosen |= {"@odata.type": item["@odata.type"]} if "@odata.type" in item else {}
    if "body" in chosen and preference(request, "outlook.body-content-type") == "text":
        chosen["body"] = {"contentType": "text", "content": plain(item["body"])}
    return chosen


def plain(body: JSON) -> str:
    if body["contentType"].lower() != "html":
        return str(body["content"])
    return "\n".join(line.strip() for line in get_text(body["content"]).strip().splitlines())


def page(request: web.Request, items: list[JSON], show: Callable[[JSON], JSON], limit: int) -> web.Response:
    top, skip = request.query.get("$top", "10"), request.query.get("$skip", "0")
    if not (top.isdecimal() and skip.isdecimal() and 1 <= int(top) <= 1000):
        raise refusal(400, "BadRequest", "$top must be from 1 to 1000, and $skip a whole number.")
    end = int(skip) + min(int(top), limit)
    reply: JSON = {"value": [show(item) for item in items[int(skip) : end]]}
    if request.query.get("$count") == "true":
        reply["@odata.count"] = len(items)
    if end < len(items):
        reply["@odata.nextLink"] = str(request.url.update_query({"$skip": end}))
    return web.json_response(reply)


def select_messages(request: web.Request, messages: list[JSON]) -> list[JSON]:
    query = request.query
    messages = sorted(messages, key=lambda message: message["receivedDateTime"], reverse=True)
    if "$search" in query:
        for option, code in (("$orderby", "SearchWithOrderBy"), ("$filter", "SearchWithFilter")):
            if option in query:
                raise refusal(400, code, f"The query parameter '{option}' is not supported with '$search'.")
        terms = _terms(query["$search"])
        return [message for message in messages if all(_mentions(message, term) for term in terms)][:1000]
    clauses = _clauses(query.get("$filter", ""))
    order = [part.split() for part in query.get("$orderby", "").split(",") if part.strip()]
    if clauses and [clause[0] for clause in clauses[: len(order)]] != [part[0] for part in order]:
        raise refusal(400, "InefficientFilter", "The restriction or sort order is too complex for this operation.")
    for path, *direction in reversed(order):
        messages.sort(key=lambda message, path=path: _value(message, path), reverse=direction == ["desc"])  # type: ignore[misc]
    return [message for message in messages if all(_holds(message, *clause) for clause in clauses)]


def _clauses(text: str) -> list[tuple[str, str, str]]:
    if CLAUSE.sub("", text):
        raise refusal(400, "BadRequest", "Invalid filter clause.")
    return CLAUSE.findall(text)


def _value(item: Any, path: str) -> Any:
    for name in path.split("/"):
        if name not in item:
            raise refusal(400, "RequestBroker--ParseUri", f"Could not find a property named '{name}'.")
        item = item[name]
    return moment(item) if path.endswith("DateTime") else item


def _holds(message: JSON, path: str, comparison: str, literal: str) -> bool:
    wanted: Any = literal[1:-1].replace("''", "'") if literal[0] == "'" else {"true": True, "false": False}.get(literal)
    return getattr(operator, comparison)(_value(message, path), moment(literal) if wanted is None else wanted)


def _terms(search: str) -> list[str]:
    if not (quoted := QUOTED.fullmatch(search)):
        raise refusal(400, "BadRequest", "Syntax error: $search must be one value in double quotes.")
    words = shlex.shlex(re.sub(r"\\(.)", r"\1", quoted[1]), posix=True)
    words.whitespace_split, words.quotes, words.escape, words.commenters = True, '"', "", ""
    try:
        return [word.lower() for word in words if word != "AND"]
    except ValueError:
        raise refusal(400, "BadRequest", "Syntax error: a quotation is not closed.") from None


def _mentions(message: JSON, term: str) -> bool:
    name, _, word = term.partition(":")
    fields, word = (SEARCHED[name], word) if name in SEARCHED and word else (["from", "subject", "body"], term)
    return any(word in _words(message[field]).lower() for field in fields)


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return plain(value) if "contentType" in value else _words(list(value.values()))
    return " ".join(map(_words, value)) if isinstance(value, list) else str(value)

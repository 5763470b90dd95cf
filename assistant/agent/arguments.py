"""From what a model wrote to a tool's arguments. What is bent but has one meaning is mended here, and only here."""

import json
import re
from contextlib import suppress
from functools import cache, partial
from typing import Any
from uuid import UUID

import pydantic

from approvals.base.errors import explain
from approvals.base.phrases import phrase
from approvals.base.text import storable_json
from assistant.agent.prompt import definitions
from assistant.chat import handles
from assistant.tools import Args, ThingKind, Tool, ToolError, advice
from assistant.tools.results import as_data

JSON = dict[str, Any]
SCALARS: dict[Any, Any] = {"integer": int, "number": int | float, "boolean": bool}
ALIASES = {"repository": "repo"}
WRAPPERS = ("arguments", "parameters", "args", "input")
REPOSITORY = re.compile(r"(?:https?://[^/]+/)?([\w.-]+)/([\w.-]+?)(?:\.git)?/?")
PROVIDERS_ID = re.compile(r"[!-?A-~]+")  # Visible ASCII with no "@": not an address, nor most subjects.


class InvalidArguments(ToolError):
    """Its text is for the model. A person who edited them is told of the `faults` in other words."""

    def __init__(self, tool: Tool[Any], error: pydantic.ValidationError) -> None:
        cause = phrase("The arguments are not valid: %(value)s", value=explain(error)[:2000])
        super().__init__(_advised(tool, cause))
        self.faults = error.errors()


def parse(tool: Tool[Any], written: str | JSON, conversation_id: UUID | None = None) -> Args:
    """With a conversation, its handles are exchanged for the providers' ids."""
    given, exchange = _read(tool, written), conversation_id and Exchange(conversation_id)
    try:
        args: Args = tool.args.model_validate(given, context=exchange)
    except pydantic.ValidationError:  # Arguments that are valid as they stand are never changed.
        try:
            args = tool.args.model_validate(_mend(given, definitions.parameters(tool)), context=exchange)
        except pydantic.ValidationError as error:
            raise InvalidArguments(tool, error) from None
    return args


def _read(tool: Tool[Any], written: str | JSON) -> JSON:
    try:
        given = json.loads(written.strip() or "{}", strict=False) if isinstance(written, str) else written
        json.dumps(given, allow_nan=False)  # Python reads NaN, but no database stores it.
    except (ValueError, RecursionError):
        raise _refusal(tool, phrase("The arguments are not complete, valid JSON.")) from None
    given = {} if given is None else _decoded(given, dict)
    if not isinstance(given, dict):
        raise _refusal(tool, phrase("The arguments must be a JSON object."))
    return dict(storable_json(given))


def _refusal(tool: Tool[Any], cause: str) -> ToolError:
    return ToolError(_advised(tool, cause))


def _advised(tool: Tool[Any], cause: str) -> str:
    return advice.with_advice(cause, f"{definitions.signature(tool)}.")


def _decoded(value: Any, kind: type) -> Any:
    """A list or an object that came as a string of JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(inner := json.loads(value, strict=False, parse_constant=str), kind):
                return storable_json(inner)
    return value


def _mend(given: JSON, schema: JSON) -> JSON:
    fields, required = schema.get("properties", {}), schema.get("required", ())
    for wrapper in set(WRAPPERS) - fields.keys():
        if given.keys() - {"name"} == {wrapper} and isinstance(inner := _decoded(given[wrapper], dict), dict):
            given = inner
    mended = {}
    for written, value in given.items():
        name = _name(written, fields, given)
        if isinstance(value, dict) and value.keys() == {name}:  # The argument inside one of its own name.
            value = value[name]
        field = fields.get(name)
        if name in required or not _is_absent(value, field):
            mended[name] = _value(value, field) if isinstance(field, dict) else value
    return mended | _owner_and_repo(mended) if {"owner", "repo"} <= fields.keys() else mended


def _is_absent(value: Any, field: Any) -> bool:
    """For optional free text with no default, "" may mean "clear it"."""
    free_text = (
        isinstance(field, dict) and field.get("type") == "string" and not field.keys() & {"default", "enum", "format"}
    )
    return value is None or value == [] or (value == "" and not free_text)


def _owner_and_repo(given: JSON) -> JSON:
    """From one argument that holds both, unless the other names another owner."""
    full = REPOSITORY.fullmatch(str(given.get("repo") or given.get("owner")))
    if full and str(given.get("owner") or full[1]).lower() in (full[1].lower(), full[0].lower()):
        return {"owner": full[1], "repo": full[2]}
    return {}


def _name(written: str, fields: JSON, given: JSON) -> str:
    """emailId, and id where there is only one id, are email_id."""
    if written in fields:
        return written
    free = [name for name in fields if name not in given]
    return _only(
        [
            name
            for name in free
            if _plain(name) == _plain(written) or name.endswith(f"_{written}") or name == ALIASES.get(written)
        ],
        written,
    )


def _value(value: Any, field: JSON) -> Any:
    kind = str(field.get("type"))
    if kind == "array":
        listed = value if isinstance(value := _decoded(value, list), list) else [value]
        items = field.get("items")
        return [_value(each, items) for each in listed] if isinstance(items, dict) else listed
    if kind == "object":
        return (
            _mend(value, field) if isinstance(value := _decoded(value, dict), dict) and "properties" in field else value
        )
    if kind in ("string", *SCALARS) and isinstance(value, list) and len(value) == 1:
        value = value[0]
    if kind == "string" and type(value) is int:
        value = str(value)
    if kind in SCALARS and isinstance(value, str):
        value = _decoded(value.lower(), SCALARS[kind])
    if isinstance(value, str) and _plain(value) and value not in (choices := field.get("enum", [value])):
        return _only([each for each in choices if _plain(str(each)).startswith(_plain(value))], value)
    return value


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _only(candidates: list[Any], otherwise: str) -> Any:
    return candidates[0] if len(candidates) == 1 else otherwise


class Exchange:
    """Gives the provider's id for what a model wrote in the place of one."""

    def __init__(self, conversation_id: UUID) -> None:
        self.of_kind = cache(partial(handles.of_kind, conversation_id))

    def __call__(self, kind: ThingKind, written: str) -> str:
        given, known = written.strip(), self.of_kind(kind)
        if (name := given.strip("[]").lower()) in known:
            return known[name].reference
        is_handle = handles.HANDLE.fullmatch(name)
        likely = [each for each in known.values() if not is_handle and given.lower() in each.title.lower()][:5]
        if not is_handle and (kind.takes_names or (not likely and PROVIDERS_ID.fullmatch(given))):
            return given
        cause = phrase("%(value)s is not the id of %(noun)s.", value=repr(given[:100]), noun=kind.noun)
        if not likely:
            raise ToolError(advice.with_advice(cause, f"an id from {kind.found_with}: search or list first."))
        choices = as_data("; ".join(f"{each} ({each.title[:120]})" for each in likely))
        raise ToolError(advice.with_advice(cause, f"one of these ids: {choices}"))

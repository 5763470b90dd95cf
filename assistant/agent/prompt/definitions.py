"""A tool's definition for the model. It is paid for in every request, so it holds only what helps to call it."""

import json
from functools import lru_cache
from typing import Any

from assistant.llm.prices import estimate
from assistant.tools import Args, Tool

JSON = dict[str, Any]
# Limits are enforced when the call comes; llama.cpp would unroll one into its grammar.
UNSENT = {"title", "maxLength", "minLength", "maxItems", "minItems", "default", "unlisted"}
REFUSED_AT_ROOT = ("anyOf", "oneOf", "allOf", "enum", "not")


def of(tool: Tool[Any]) -> JSON:
    return _definition(tool.name, tool.args)


def tokens(tool: Tool[Any]) -> int:
    args: type = tool.args
    return _tokens(tool.name, args)


@lru_cache(maxsize=2048)
def _tokens(name: str, args: type[Args]) -> int:
    return estimate(json.dumps(_definition(name, args), ensure_ascii=False, separators=(",", ":"))) + 1


def _definition(name: str, args: type) -> JSON:
    return {"type": "function", "function": {"name": name, **_whole_and_lean(args)[1]}}


def is_usable(tool: Tool[Any]) -> bool:
    """OpenAI refuses a whole request for one tool whose arguments are not a plain object."""
    schema = parameters(tool)
    return schema.get("type") == "object" and not any(word in schema for word in REFUSED_AT_ROOT)


def parameters(tool: Tool[Any]) -> JSON:
    """The whole schema, but with "X or null" as X."""
    args: type = tool.args
    return _whole_and_lean(args)[0]


@lru_cache(maxsize=2048)
def _whole_and_lean(args: type[Args]) -> tuple[JSON, JSON]:
    schema = dict(args.model_json_schema())
    schema["properties"] = {name: _not_null(field) for name, field in schema.get("properties", {}).items()}
    for name, field in schema["properties"].items():
        if isinstance(field, dict) and (entry := _only_use(field.get("items"), schema)):
            schema["properties"][name] = field | {"items": entry}
            del schema["$defs"]
    return schema, _lean(dict(schema))


def _only_use(items: Any, schema: JSON) -> JSON | None:
    """The definition that a list's entries refer to, if nothing else does. Small models do not follow a reference."""
    if not isinstance(items, dict) or len(schema.get("$defs", ())) != 1 or str(schema).count("'$ref'") != 1:
        return None
    return schema["$defs"].get(items.get("$ref", "").removeprefix("#/$defs/"))


def _not_null(field: Any) -> Any:
    kinds = [each for each in field.get("anyOf", ()) if each != {"type": "null"}] if isinstance(field, dict) else []
    if len(kinds) == 1 and isinstance(kinds[0], dict):
        return kinds[0] | {name: value for name, value in field.items() if name != "anyOf"}
    return field


def _lean(schema: JSON) -> JSON:
    description = " ".join(str(schema.pop("description", "")).split())
    schema.pop("title", None)
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    listed = {name: field for name, field in schema["properties"].items() if not _is_unlisted(field)}
    return {
        "description": description,
        "parameters": schema | {"properties": {n: _field(f) for n, f in listed.items()}},
    }


def _is_unlisted(field: Any) -> bool:
    return isinstance(field, dict) and field.get("unlisted") is True


def _field(field: Any) -> Any:
    if not isinstance(field, dict):
        return field
    lean = {name: value for name, value in field.items() if name not in UNSENT or (name == "default" and value)}
    if isinstance(entry := lean.get("items"), dict) and isinstance(entry.get("properties"), dict):
        fields = {name: _field(each) for name, each in entry["properties"].items()}
        lean["items"] = _field(entry) | {"properties": fields}
    return lean


def signature(tool: Tool[Any]) -> str:
    """Such as get_email(email_id: string, page?: string)."""
    schema = of(tool)["function"]["parameters"]
    required = schema.get("required", ())
    parts = (f"{name}{'' if name in required else '?'}: {_type(field)}" for name, field in schema["properties"].items())
    return f"{tool.name}({', '.join(parts)[:1000]})"


def _type(field: Any) -> str:
    if not isinstance(field, dict):
        return "any"
    if field.get("type") == "array":
        return f"[{_type(field.get('items'))}]"
    if isinstance(inner := field.get("properties"), dict):
        return f"{{{', '.join(f'{name}: {_type(each)}' for name, each in inner.items())}}}"
    return "|".join(map(str, field["enum"])) if "enum" in field else str(field.get("type", "any"))

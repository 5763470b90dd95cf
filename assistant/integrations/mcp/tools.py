"""The stored tools of the registered servers, as tools for the model."""

import json
from functools import lru_cache, partial
from typing import Any

from django.utils.translation import gettext_noop
from pydantic import ConfigDict, model_validator

from approvals.base.phrases import phrase
from approvals.preview import Preview
from assistant.identity.errors import ServiceError
from assistant.identity.models import User
from assistant.integrations.mcp import access, calling, definitions, sessions
from assistant.integrations.mcp.models import PREFIX, ServerTool
from assistant.tools import Args, Context, GuardedTool, ReadTool, Result, Source, Tool, mcp


def tools_for(user: User) -> list[Tool[Any]]:
    return [_declare(tool) for tool in access.tools_of(user)]


def stored_tools() -> list[Tool[Any]]:
    return [_declare(tool) for tool in ServerTool.objects.select_related("server")]


def label_of(name: str) -> str:
    tool = ServerTool.objects.filter(action=name).select_related("server").first() if name.startswith(PREFIX) else None
    return _label(tool) if tool else ""


def _label(tool: ServerTool) -> str:
    return f"{tool.server.name}: {tool.name.replace('_', ' ')}"


def _declare(tool: ServerTool) -> Tool[Any]:
    shared: dict[str, Any] = {
        "name": tool.action,
        "label": _label(tool),
        "args": _arguments(json.dumps(tool.definition)),
        "provider": tool.server.connects_to,
        "scopes": sessions.scopes(tool.server),
    }
    if tool.read_only:
        return ReadTool(**shared, run=partial(_read, tool))
    return GuardedTool(**shared, preview=partial(_preview, tool), perform=partial(_perform, tool), one_request=True)


@lru_cache(maxsize=1024)
def _arguments(stored: str) -> type[Args]:
    definition = json.loads(stored)

    class Arguments(Args):
        model_config = ConfigDict(extra="allow")

        @model_validator(mode="before")
        @classmethod
        def fit_the_schema(cls, given: Any) -> Any:
            if objection := definitions.objection(definition, given):
                raise ValueError(objection)
            return given

        @classmethod
        def model_json_schema(cls, *args: Any, **options: Any) -> dict[str, Any]:
            schema = {name: value for name, value in definition["inputSchema"].items() if name != "$schema"}
            return schema | {"description": definition.get("description", "")}

    return Arguments


def _read(tool: ServerTool, context: Context, args: Args) -> Result:
    return _result(tool, calling.read(tool, context.client, args.model_dump()))


def _preview(tool: ServerTool, context: Context, args: Args) -> Preview:
    return calling.preview(tool, context.client, args.model_dump(), context.user.zone)


def _perform(tool: ServerTool, context: Context, args: Args) -> Result:
    return _result(tool, calling.perform(tool, context.client, args.model_dump(), context.card))


def _result(tool: ServerTool, answer: mcp.Answer) -> Result:
    if answer.is_error:
        raise ServiceError(
            phrase(
                "%(label)s reported an error: %(value)s",
                label=tool.server.label,
                value=json.dumps(answer.text[:1000], ensure_ascii=False),
            )
        )
    return Result(answer.text, [Source(gettext_noop("the MCP server %(name)s"), tool.server.name, answer.text)])

"""Which tools and sub-agents there are, and which of them a person is offered."""

import json
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

import pydantic
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext

from approvals.base.errors import explain
from approvals.base.phrases import phrase
from approvals.base.text import storable_json
from approvals.owners import Action
from assistant.identity import connections
from assistant.identity.models import Connection, User
from assistant.tools import Agent, Args, GuardedTool, Tool, ToolError

MAIN = "main"
UNSENT = ("title", "maxLength")


def modules() -> tuple[ModuleType, ...]:
    apps = [*settings.DEPUTY_INTEGRATIONS, *settings.DEPUTY_ABILITIES, "assistant.agent"]
    return _load((*(f"{app}.tools" for app in apps), *settings.DEPUTY_EXTENSIONS))


@lru_cache
def _load(names: tuple[str, ...]) -> tuple[ModuleType, ...]:
    loaded = []
    owners: dict[str, Tool[Any]] = {}
    for name in names:
        try:
            loaded.append(module := import_module(name))
        except ImportError as error:
            raise ImproperlyConfigured(f"The tools module {name} cannot be imported: {error}") from error
        # Rules and approvals know a tool by its name alone.
        for tool in _declared(module):
            if owners.setdefault(tool.name, tool) is not tool:
                raise ImproperlyConfigured(f"{name} declares a second tool named {tool.name}.")
    return tuple(loaded)


def _declared(module: ModuleType) -> list[Tool[Any]]:
    return [*getattr(module, "TOOLS", ()), *(tool for agent in getattr(module, "AGENTS", ()) for tool in agent.tools)]


def actions(user: User | None) -> Iterator[Action]:
    """The tools as rules know them: this person's, or everyone's."""
    for module in modules():
        yield from map(_action, _declared(module))
    for module in modules():
        if user and hasattr(module, "tools_for"):
            yield from map(_action, module.tools_for(user))
        elif hasattr(module, "stored_tools"):
            yield from map(_action, module.stored_tools())


def _action(tool: Tool[Any]) -> Action:
    if isinstance(tool, GuardedTool):
        return Action(tool.name, tool.kind, tool.decider)
    return Action(tool.name, guarded=False)


def agents() -> dict[str, Agent]:
    return {agent.name: agent for module in modules() for agent in getattr(module, "AGENTS", ())}


def tools_of(agent: str, user: User) -> list[Tool[Any]]:
    """The tools that the agent may call for this person, whether or not their services are connected."""
    if agent == MAIN:
        tools = [tool for module in modules() for tool in getattr(module, "TOOLS", ())]
        stored = (tool for module in modules() if hasattr(module, "tools_for") for tool in module.tools_for(user))
        taken = {tool.name for module in modules() for tool in _declared(module)}
        tools += [tool for tool in stored if tool.name not in taken]
    else:
        tools = list(agents()[agent].tools) if agent in agents() else []
    return [tool for tool in tools if tool.offered(user)]


def offered(agent: str, user: User) -> list[Tool[Any]]:
    providers = {"", *connections.available(user)}
    return [tool for tool in tools_of(agent, user) if tool.provider in providers]


def find(agent: str, user: User, name: str) -> Tool[Any]:
    tools = {tool.name: tool for tool in tools_of(agent, user)}
    if name not in tools:
        raise ToolError(f"There is no tool named {name!r} here. Use one of those on offer.")
    return tools[name]


def label(name: str) -> str:
    """The heading for a call of this tool; for one that nobody knows, its name."""
    for module in modules():
        if declared := next((tool.label for tool in _declared(module) if tool.name == name), ""):
            return gettext(declared)
    stored = (module.label_of(name) for module in modules() if hasattr(module, "label_of"))
    return next(filter(None, stored), name)


def suggestions(user: User) -> list[str]:
    """What works for this person at once; for one who has connected nothing yet, what would once they do."""
    connected = set(Connection.objects.filter(user=user, dead=False).values_list("provider", flat=True))
    tools = [tool for tool in offered(MAIN, user) if not connected or tool.provider in {"", *connected}]
    return [gettext(tool.example) for tool in tools if tool.example]


def parse(tool: Tool[Any], arguments: str | dict[str, Any]) -> Args:
    try:
        given = json.loads(arguments.strip() or "{}", strict=False) if isinstance(arguments, str) else arguments
        if not isinstance(given, dict):
            raise ToolError(phrase("The arguments must be a JSON object."))
        args: Args = tool.args.model_validate(storable_json(given))
        json.dumps(given, allow_nan=False)  # Python reads NaN, but no database stores it.
    except pydantic.ValidationError as error:
        raise ToolError(phrase(f"The arguments are not valid: {explain(error)}")) from None
    except (ValueError, RecursionError):
        raise ToolError(phrase("The arguments are not complete, valid JSON.")) from None
    return args


def schema(tool: Tool[Any]) -> dict[str, Any]:
    arguments: type = tool.args
    return {"type": "function", "function": {"name": tool.name, **_signature(arguments)}}


@lru_cache(maxsize=1024)
def _signature(args: type[Args]) -> dict[str, Any]:
    parameters = dict(args.model_json_schema())
    description = parameters.pop("description", "")
    parameters.pop("title", None)
    # Titles only repeat the names, and llama.cpp unrolls a length limit into its grammar. `parse` still enforces it.
    properties = {
        name: {key: value for key, value in field.items() if key not in UNSENT} if isinstance(field, dict) else field
        for name, field in parameters.get("properties", {}).items()
    }
    return {"description": description, "parameters": {**parameters, "properties": properties}}

"""Which tools and sub-agents there are, and which of them a person may call."""

import difflib
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext

from approvals.owners import Action
from assistant.identity.models import User
from assistant.tools import Agent, GuardedTool, Tool, ToolError

MAIN = "main"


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
    of_agents = (tool for agent in getattr(module, "AGENTS", ()) for tool in agent.tools)
    return [*getattr(module, "TOOLS", ()), *getattr(module, "SHARED_TOOLS", ()), *of_agents]


def actions(user: User | None) -> Iterator[Action]:
    """The tools as rules know them: this person's, or everyone's."""
    for module in modules():
        yield from map(as_action, _declared(module))
    for module in modules():
        if user and hasattr(module, "tools_for"):
            yield from map(as_action, module.tools_for(user))
        elif hasattr(module, "stored_tools"):
            yield from map(as_action, module.stored_tools())


def as_action(tool: Tool[Any]) -> Action:
    if isinstance(tool, GuardedTool):
        return Action(
            tool.name, tool.kind, tool.decider, permittable=tool.permittable, undoable=bool(tool.undo), label=tool.label
        )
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
    return [tool for tool in (*tools, *shared_tools()) if tool.offered(user)]


def shared_tools() -> list[Tool[Any]]:
    """Those that every agent has."""
    return [tool for module in modules() for tool in getattr(module, "SHARED_TOOLS", ())]


def find(agent: str, user: User, name: str) -> Tool[Any]:
    tools = {tool.name: tool for tool in tools_of(agent, user)}
    if name not in tools:
        alike = difflib.get_close_matches(name, tools, cutoff=0.75)
        advice = f"If you meant {' or '.join(alike)}, call that. Otherwise tell" if alike else "Tell"
        raise ToolError(f"There is no tool named {name!r} here. {advice} the user that you cannot do this.")
    return tools[name]


def label(name: str) -> str:
    """The heading for a call of this tool; for one that nobody knows, its name."""
    for module in modules():
        if declared := next((tool.label for tool in _declared(module) if tool.name == name), ""):
            return gettext(declared)
    stored = (module.label_of(name) for module in modules() if hasattr(module, "label_of"))
    return next(filter(None, stored), name)

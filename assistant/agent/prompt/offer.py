"""Which of a person's tools a request lists, and why others cannot be used."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext

from approvals.models import names
from assistant import small_reads
from assistant.agent import catalog
from assistant.agent.prompt import definitions
from assistant.identity import connections, providers
from assistant.identity.models import Connection, User
from assistant.tools import Tool

FIND_TOOLS, READ_RESULT = "find_tools", "read_result"  # Listed only while there is something to find or read.
MOST_LISTED = 128  # OpenAI's limit.
MOST_FOUND = 16
CONTEXT_SHARE = 0.4

NOT_SET_UP, FORBIDDEN, UNUSABLE = "not set up here", "forbidden by a rule", "its definition is unusable"


@dataclass(frozen=True)
class Offer:
    usable: list[Tool[Any]]  # In a fixed order.
    withheld: dict[str, list[Tool[Any]]]  # By the reason.
    helpers: dict[str, Tool[Any]]


def to(user: User, agent: str = catalog.MAIN) -> Offer:
    tools = catalog.tools_of(agent, user)
    helpers = {tool.name: tool for tool in catalog.shared_tools()}
    available = {"", *connections.available(user)}
    denied = [rule["pattern"] for rule in small_reads.read("denying_rules", user)]
    sorted_: dict[str, list[Tool[Any]]] = {}
    for tool in tools:
        if any(names(pattern, tool.name, catalog.as_action(tool).kind) for pattern in denied):
            reason = FORBIDDEN
        elif not (tool.provider in available or providers.is_stored(tool.provider)) or not tool.ready():
            reason = NOT_SET_UP
        else:
            reason = "" if definitions.is_usable(tool) else UNUSABLE
        if tool.name not in helpers:
            sorted_.setdefault(reason, []).append(tool)
    return Offer(sorted_.pop("", []), sorted_, helpers)


def listed(offer: Offer, context: int, found: Iterable[str] = (), *, shortened: bool = False) -> list[Tool[Any]]:
    """All, while they fit. Past that: the first ones, the tool that finds the rest, and the last few that it found.

    Those must be listed, as many servers let a model call nothing else.
    """
    reader = [offer.helpers[READ_RESULT]] if shortened else []
    budget = context * CONTEXT_SHARE
    if len(offer.usable) < MOST_LISTED and sum(map(definitions.tokens, offer.usable)) <= budget:
        return [*offer.usable, *reader]
    first: list[Tool[Any]] = []
    for tool in offer.usable[: MOST_LISTED - MOST_FOUND - len(offer.helpers)]:
        if (budget := budget - definitions.tokens(tool)) < context * CONTEXT_SHARE / 4:
            break
        first.append(tool)
    rest = {tool.name: tool for tool in offer.usable[len(first) :]}
    added = [rest[name] for name in dict.fromkeys(found) if name in rest][-MOST_FOUND:]
    while len(added) > 1 and sum(map(definitions.tokens, added)) > context * CONTEXT_SHARE / 2:
        del added[0]
    return [*first, offer.helpers[FIND_TOOLS], *reader, *added]


def suggestions(user: User) -> list[str]:
    """What works for this person at once; for one who has connected nothing yet, what would once they do."""
    connected = set(Connection.objects.filter(user=user, dead=False).values_list("provider", flat=True))
    tools = [tool for tool in to(user).usable if not connected or tool.provider in {"", *connected}]
    return [gettext(tool.example) for tool in tools if tool.example]

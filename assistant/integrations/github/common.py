"""The arguments and requests that the GitHub tools share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import BaseModel, RootModel

from assistant.identity import connections
from assistant.identity.client import Api, Reply
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.integrations import paging
from assistant.integrations.replies import M, parse
from assistant.tools import UNLISTED, Args, Context, ToolError

SERVICE = "GitHub"
LARGEST_PAGE = 100
BEHIND_SSO = (
    "GitHub left out the organisations whose single sign-on (SSO) has not authorised this token. "
    "Asking for one of their repositories by name gives the link that authorises it."
)


class Totals(BaseModel):
    total_count: int
    incomplete_results: bool = False
    items: list[Any]


class Reading(Args):
    private: Annotated[bool, UNLISTED] = False  # A result that may lack private repositories says how to set it.


def client(context: Context, args: Reading) -> Api:
    """GitHub's only scope for private repositories also allows writing, so it is asked for only when it is wanted."""
    if args.private and not sees_private(context):
        raise NeedsConnection("github", ["repo"], "scope")
    return context.api


def sees_private(context: Context) -> bool:
    return connections.covers(context.user, "github", ["repo"])


@contextmanager
def maybe_private(context: Context, advice: str = "call again with private=true") -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        if error.status == 404 and not sees_private(context):
            raise ToolError(f"{error} (Private repositories look like this too, until you {advice}.)") from None
        raise


def pages(
    api: Api, *segments: str, params: dict[str, Any], size: int, accept: str = "", told: dict[str, Any] | None = None
) -> Iterator[Reply]:
    """`told` is filled with what GitHub says of the whole list."""
    headers = {"Accept": accept} if accept else None
    for reply in paging.replies(api, *segments, params=params | {"per_page": min(size, LARGEST_PAGE)}, headers=headers):
        if told is not None and reply.headers.get("X-GitHub-SSO", "").startswith("partial-results"):
            told["incomplete"] = BEHIND_SSO
        yield reply


def listed(api: Api, shape: type[M], *segments: str) -> Iterator[M]:
    for reply in pages(api, *segments, params={}, size=LARGEST_PAGE):
        yield from parse_list(shape, reply.json())


def searched(
    api: Api, shape: type[M], what: str, params: dict[str, Any], size: int, told: dict[str, Any], accept: str = ""
) -> Iterator[M]:
    for reply in pages(api, "search", what, params=params, size=size, accept=accept, told=told):
        found = parse(Totals, reply.json(), SERVICE)
        told["total"] = found.total_count
        if found.incomplete_results:
            told["incomplete"] = "GitHub's search timed out, so matches may be missing."
        yield from parse_list(shape, found.items)


def parse_list(shape: type[M], data: Any) -> list[M]:
    return [parse(shape, each, SERVICE) for each in parse(RootModel[list[Any]], data, SERVICE).root]

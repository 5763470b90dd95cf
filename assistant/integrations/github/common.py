"""The arguments and requests that the GitHub tools share."""

from collections.abc import Iterator
from typing import Annotated, Any

from assistant.identity import connections
from assistant.identity.client import Api, Reply
from assistant.identity.errors import NeedsConnection
from assistant.integrations import paging
from assistant.tools import UNLISTED, Args, Context

SERVICE = "GitHub"
LARGEST_PAGE = 100


class Reading(Args):
    private: Annotated[bool, UNLISTED] = False  # A result that may lack private repositories says how to set it.


def client(context: Context, args: Reading) -> Api:
    """GitHub's only scope for private repositories also allows writing, so it is asked for only when it is wanted."""
    if args.private and not sees_private(context):
        raise NeedsConnection("github", ["repo"], "scope")
    return context.api


def sees_private(context: Context) -> bool:
    return connections.covers(context.user, "github", ["repo"])


def pages(api: Api, *segments: str, params: dict[str, Any], size: int, accept: str = "") -> Iterator[Reply]:
    headers = {"Accept": accept} if accept else None
    return paging.replies(api, *segments, params=params | {"per_page": min(size, LARGEST_PAGE)}, headers=headers)

"""One way to page for every tool.

The `page` that the model passes back is only a count of what it has seen. The service's own next-page links are
followed again from the start, so the model never handles a URL, and nothing is kept between calls.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from approvals.base.phrases import phrase
from assistant.identity.client import Api, Reply
from assistant.identity.errors import ServiceError
from assistant.tools import UNLISTED, ToolError

T = TypeVar("T")

PAGE_CHARACTERS = 24_000  # As JSON. With room to spare under the limit of a tool result, so that no page is cut.
MAX_REQUESTS = 30


def _page(value: Any) -> str:
    text = "" if value is None else str(value).strip()
    if text.isalpha() and "next" not in text.lower():
        return ""  # A word, such as "all", is no position. The result says which part it has.
    if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise ValueError("pass the next_page of the previous result, or leave it out")
    return text


def _at_most_100(limit: int) -> int:
    return min(limit, 100)


Page = Annotated[str, BeforeValidator(_page)]  # A result that has more says how to use it.
Limit = Annotated[int, Field(ge=1), AfterValidator(_at_most_100), UNLISTED]


class TooManyPages(ToolError):
    def __init__(self) -> None:
        super().__init__(
            phrase(
                "The list did not end within %(max_requests)s requests. Ask for something narrower.",
                max_requests=MAX_REQUESTS,
            )
        )


@dataclass(frozen=True)
class Slice(Generic[T]):
    items: list[T]
    shown: list[dict[str, Any]]
    notes: dict[str, Any]  # Whether there is more, and how to get it.


def replies(
    api: Api,
    *segments: str,
    params: dict[str, Any],
    headers: dict[str, str] | None = None,
    next_link: Callable[[Reply], str | None] = lambda reply: reply.links.get("next"),
) -> Iterator[Reply]:
    """Each page of a service's list, fetched only when it is needed."""
    reply = api.request("GET", *segments, params=params, headers=headers)
    for _ in range(MAX_REQUESTS):
        yield reply
        if not (link := next_link(reply)):
            return
        reply = api.follow(link, headers=headers)
    raise TooManyPages


def reach(page: str, limit: int) -> int:
    """How many items `take` will read: one past the page tells whether there is another."""
    return int(page or 0) + limit + 1


def take(
    items: Iterable[T], show: Callable[[T], dict[str, Any]], page: str, limit: int, told: Mapping[str, Any] = {}
) -> Slice[T]:
    """One page of a lazy list. If the service fails part way, what came before is kept and the result says so.

    `told` has the list's "total" once the service has said it.
    """
    # Models also write page 1 for the first page, which as a count would silently skip the first item.
    start, room, total = 0 if page == "1" and limit > 1 else int(page or 0), PAGE_CHARACTERS, 0
    taken: list[T] = []
    shown: list[dict[str, Any]] = []
    try:
        for position, item in enumerate(items):
            total += 1
            if position < start:
                continue
            entry = show(item)
            room -= size(entry) + 2
            if len(taken) == limit or (taken and room < 0):
                known = len(items) if isinstance(items, Sized) else told.get("total") or "more"
                return Slice(taken, shown, _covers(start, len(taken), known) | _more(position))
            taken.append(item)
            shown.append(entry)
    except (ServiceError, ToolError) as error:
        if not taken:
            raise
        return Slice(
            taken,
            shown,
            {"incomplete": phrase("There may be more, but the rest could not be read. %(error)s", error=error)},
        )
    return Slice(taken, shown, _covers(start, len(taken), total))


def _covers(start: int, count: int, total: int | str) -> dict[str, str]:
    return {"showing": f"{start + 1} to {start + count} of {total}" if start and count else f"{count} of {total}"}


def take_text(name: str, text: str, page: str, length: int = PAGE_CHARACTERS - 4_000) -> dict[str, Any]:
    """One page of a long text, under the key `name`."""
    start = 0 if page == "1" else int(page or 0)
    if start > len(text):
        raise ToolError("That page lies past the end of the text.")
    while size(text[start : start + length]) > PAGE_CHARACTERS:
        length = length * 3 // 4
    notes = _more(start + length) if start + length < len(text) else {}
    return notes | {name: text[start : start + length]}


def _more(position: int) -> dict[str, str]:
    return {"next_page": str(position), "note": f'There is more. Call again with page="{position}".'}


def size(value: Any) -> int:
    """In characters of a result."""
    return len(json.dumps(value, ensure_ascii=False))

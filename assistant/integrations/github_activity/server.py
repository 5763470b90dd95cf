"""GitHub's MCP server: its read tools, page by page."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

from django.conf import settings
from pydantic import BaseModel

from approvals.base.phrases import phrase
from assistant.identity.client import Api
from assistant.identity.errors import ServiceError
from assistant.identity.retries import MAX_WAIT
from assistant.integrations.github_activity import shapes
from assistant.integrations.replies import M, parse
from assistant.tools import ToolError, mcp

Found = TypeVar("Found", bound=BaseModel)

LABEL = "GitHub's MCP server"
# Asked for in the path and in a header: either is enough, and the person's token can usually write.
READ_ONLY = {"X-MCP-Readonly": "true", "X-MCP-Toolsets": "repos,issues,pull_requests"}
PAGE = 100
SEARCHABLE = 1000  # GitHub gives no more of any search.
MAX_CALLS = 600
MAX_SECONDS = 120


def configured() -> bool:
    return bool(settings.DEPUTY_GITHUB_MCP_URL)


def url() -> str:
    return f"{settings.DEPUTY_GITHUB_MCP_URL.rstrip('/').removesuffix('/readonly')}/readonly"


@contextmanager
def connect(api: Api) -> Iterator["GitHub"]:
    # The REST API renews a token that has expired, and says so if the grant is dead.
    with mcp.connect(api, url(), LABEL, headers=READ_ONLY, renew=lambda: api.get("user")) as session:
        yield GitHub(session)


class GitHub:
    """Its lists yield what there is, and then raise if that was not all."""

    def __init__(self, session: mcp.Session) -> None:
        self._session, self._calls, self._deadline = session, count(1), time.monotonic() + MAX_SECONDS
        self._throttled = ""

    def get(self, shape: type[M], tool: str, **arguments: Any) -> M:
        if next(self._calls) > MAX_CALLS or time.monotonic() > self._deadline:
            raise ToolError(phrase("There is more activity than can be read at once. Choose a shorter period."))
        if self._throttled:  # Going on would only lengthen the wait.
            raise ToolError(self._throttled)
        try:
            return parse(shape, json.loads(self._text(tool, arguments)), LABEL)
        except (ValueError, RecursionError):
            raise ToolError(phrase("%(label)s sent a result that is not JSON.", label=LABEL)) from None
        except ServiceError as error:
            if error.code == "rate_limited":
                self._throttled = str(error)
            raise

    def search(self, shape: type[Found], tool: str, query: str, sort: str) -> Iterator[Found]:
        seen, whole = set(), True
        for page in range(1, SEARCHABLE // PAGE + 1):
            arguments = {"query": query, "sort": sort, "order": "desc", "page": page, "perPage": PAGE}
            found = self.get(shapes.Search[Any], tool, **arguments)
            for item in found.items or ():
                yield parse(shape, item, LABEL)
                seen.add(item["html_url"])
            # A query of qualifiers alone is answered from the exact index; the semantic one only gives the best.
            whole = whole and not found.incomplete_results and found.search_type in (None, "lexical")
            if not found.items or page * PAGE >= found.total_count:
                break
        if not whole or len(seen) < found.total_count:
            raise ToolError(phrase("GitHub's search gave only a part of its results. Choose a shorter period."))

    def comments(self, repository: str, number: int) -> Iterator[shapes.Remark]:
        """Of an issue or of a pull request."""
        return self._remarks("issue_read", method="get_comments", issue_number=number, **named(repository))

    def reviews(self, repository: str, number: int) -> Iterator[shapes.Remark]:
        return self._remarks("pull_request_read", method="get_reviews", pullNumber=number, **named(repository))

    def line_comments(self, repository: str, number: int) -> Iterator[shapes.Remark]:
        arguments = {"method": "get_review_comments", "pullNumber": number, "perPage": PAGE, **named(repository)}
        whole = True
        while True:
            found = self.get(shapes.ReviewThreads, "pull_request_read", **arguments)
            for thread in found.review_threads or ():
                yield from thread.comments or ()
                whole = whole and len(thread.comments or ()) >= thread.total_count
            if not found.page.more or found.page.cursor in ("", arguments.get("after")):
                break
            arguments["after"] = found.page.cursor
        if found.page.more or not whole:
            raise ToolError(phrase("GitHub gave only a part of a long discussion."))

    def _remarks(self, tool: str, **arguments: Any) -> Iterator[shapes.Remark]:
        earlier = None
        for page in count(1):
            remarks = self.get(shapes.Remarks, tool, page=page, perPage=PAGE, **arguments).root or []
            if remarks == earlier:  # A server that ignores `page`.
                raise ToolError(phrase("GitHub gave only a part of a long discussion."))
            yield from remarks
            if len(earlier := remarks) < PAGE:
                return

    def _text(self, tool: str, arguments: dict[str, Any]) -> str:
        """The server passes GitHub's own refusals on as a tool's error text."""
        sent = self._session.credential
        answer = self._session.call(tool, arguments, write=False)
        if answer.is_error and _may_pass(answer.text, lambda: self._session.renewed(sent)):
            answer = self._session.call(tool, arguments, write=False)
        if not answer.is_error:
            return answer.text
        if "rate limit" in answer.text.lower():
            raise ServiceError(phrase("GitHub is limiting requests. Try again in a few minutes."), code="rate_limited")
        raise ToolError(
            phrase("%(label)s reported an error: %(value)s", label=LABEL, value=" ".join(answer.text.split())[:300])
        )


def _may_pass(error: str, renewed: Callable[[], bool]) -> bool:
    if "401 Bad credentials" in error:
        return renewed()
    if (wait := re.search(r"Retry after (\d{1,4})s", error)) and int(wait[1]) <= MAX_WAIT:
        time.sleep(int(wait[1]))
        return True
    return False


def named(repository: str) -> dict[str, str]:
    owner, _slash, repo = repository.partition("/")
    return {"owner": owner, "repo": repo}

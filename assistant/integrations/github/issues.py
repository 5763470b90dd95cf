"""Finding issues and pull requests, and reading an issue. GitHub numbers, searches and discusses both alike."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from itertools import chain
from typing import Annotated, Any

from django.utils.translation import gettext_noop
from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field

from assistant.identity.errors import ServiceError
from assistant.integrations import paging, times
from assistant.integrations.arguments import FullName, Slug, Words
from assistant.integrations.github.common import (
    LARGEST_PAGE,
    SERVICE,
    Reading,
    client,
    listed,
    maybe_private,
    searched,
    sees_private,
)
from assistant.integrations.github.repositories import place_of
from assistant.integrations.replies import cited, compact, parse, words
from assistant.tools import UNLISTED, Context, Result, Source, ToolError

THREAD = gettext_noop("%(name)s on GitHub")
LONGEST_PIECE = 3000  # A longer text comes as several entries, so that any page can hold it.
NAMES_A_KIND = re.compile(r"\b(?:is|type):(?:issue|pr|pull-request)\b", re.IGNORECASE)

Number = Annotated[int, BeforeValidator(lambda given: given.strip("# ") if isinstance(given, str) else given)]


class Account(BaseModel):
    login: str


class Label(BaseModel):
    name: str


class Written(BaseModel):
    id: int
    user: Account | None = None
    body: str | None = None
    html_url: str = ""
    created_at: AwareDatetime | None = None

    @property
    def author(self) -> str:
        return self.user.login if self.user else "ghost"  # GitHub's name for a deleted account.


class Remark(Written):
    """A comment, a review, or a comment on a line."""

    submitted_at: AwareDatetime | None = None
    state: str = ""
    commit_id: str | None = None
    path: str = ""
    line: int | None = None

    @property
    def at(self) -> datetime | None:
        return self.created_at or self.submitted_at


class PullLink(BaseModel):
    merged_at: AwareDatetime | None = None


class Issue(Written):
    number: int
    title: str
    state: str
    draft: bool = False
    locked: bool = False
    labels: list[Label | str] = []
    assignees: list[Account] | None = None
    updated_at: AwareDatetime
    repository_url: str = ""
    pull_request: PullLink | None = None

    @property
    def label_names(self) -> list[str]:
        return [label if isinstance(label, str) else label.name for label in self.labels]

    @property
    def repository(self) -> str:
        return "/".join(self.repository_url.split("/")[-2:])


class ListPullRequests(Reading):
    """List open pull requests: by default, those that wait for the user's review."""

    mine: bool = Field(False, description="The user's own instead.")
    repository: Annotated[FullName | None, UNLISTED] = None
    limit: paging.Limit = 25
    page: Annotated[paging.Page, UNLISTED] = ""


class SearchIssues(Reading):
    """Search GitHub issues by words, repo:OWNER/NAME, is:open, assignee:@me; with is:pr, pull requests."""

    query: Words = Field(max_length=500)
    limit: paging.Limit = 25
    page: Annotated[paging.Page, UNLISTED] = ""


class GetIssue(Reading):
    """Read a GitHub issue and its comments."""

    owner: Slug
    repo: Slug
    number: Number
    page: Annotated[paging.Page, UNLISTED] = ""


def list_pull_requests(context: Context, args: ListPullRequests) -> Result:
    whose = "author:@me" if args.mine else "" if args.repository else "review-requested:@me"
    where = f"repo:{args.repository}" if args.repository else "archived:false"
    found = _search(context, args, f"is:pr is:open {whose} {where}", "pull_requests")
    if not whose:
        return found
    label = gettext_noop("from your pull requests and reviews")
    names = {source.repository for source in found.sources}
    return Result(found.data, [*found.sources, *(Source(label, "", "", own=True, repository=each) for each in names)])


def search_issues(context: Context, args: SearchIssues) -> Result:
    # With a GitHub App's token, a search must say which of the two it is for.
    return _search(context, args, args.query if NAMES_A_KIND.search(args.query) else f"{args.query} is:issue", "issues")


def get_issue(context: Context, args: GetIssue) -> Result:
    api, segments = client(context, args), ("repos", args.owner, args.repo, "issues", str(args.number))
    with maybe_private(context):
        issue = parse(Issue, api.get(*segments), SERVICE)
    zone, name = context.user.zone, f"{args.owner}/{args.repo}"
    said = entries(chain([opening(issue)], listed(api, Remark, *segments, "comments")), zone)
    found = paging.take(said, dict, args.page, LARGEST_PAGE)
    hint = issue.pull_request is not None and "github_get_pull_request gives its diff, checks and reviews."
    shown = summary(issue, name, zone) | compact(is_pull_request=hint) | found.notes | {"discussion": found.shown}
    return Result(shown, [source(issue, name, found.shown, **place_of(context, name))])


def _search(context: Context, args: ListPullRequests | SearchIssues, query: str, key: str) -> Result:
    told: dict[str, Any] = compact(public_only=not sees_private(context) and "For the rest, set private=true.")
    params, size = {"q": " ".join(query.split()), "sort": "updated"}, paging.reach(args.page, args.limit)
    issues = searched(client(context, args), Issue, "issues", params, size, told)
    try:
        found = paging.take(
            issues, lambda issue: summary(issue, issue.repository, context.user.zone), args.page, args.limit, told
        )
    except ServiceError as error:
        if error.status == 422 and "public_only" in told and "repo:" in query:
            raise ToolError(f"{error} (If the repository is private, call again with private=true.)") from None
        raise
    # A search does not say which of its results are private.
    sources = [
        source(issue, issue.repository, [], repository=issue.repository, public="public_only" in told)
        for issue in found.items
    ]
    return Result(told | found.notes | {key: found.shown}, sources)


def summary(issue: Issue, repository: str, zone: tzinfo) -> dict[str, Any]:
    return compact(
        repository=repository,
        number=issue.number,
        title=issue.title,
        author=issue.author,
        state="merged" if issue.pull_request and issue.pull_request.merged_at else issue.state,
        draft=issue.draft,
        labels=issue.label_names[:20],
        assignees=[account.login for account in issue.assignees or ()],
        updated=times.local(issue.updated_at, zone),
    ) | cited(issue.html_url, f"{repository}#{issue.number} {issue.title}")


def source(issue: Issue, name: str, shown: Any, /, **fields: Any) -> Source:
    text = f"{issue.title}\n{issue.html_url}\n{words(shown)}"
    return Source(THREAD, f"{name}#{issue.number}", text, issue.updated_at, about=issue.title, **fields)


def opening(issue: Issue) -> Remark:
    return Remark(id=issue.id, user=issue.user, body=issue.body, created_at=issue.created_at)


def entries(remarks: Iterable[Remark], zone: tzinfo) -> Iterator[dict[str, Any]]:
    for remark in remarks:
        text = remark.body or ""
        yield compact(
            author=remark.author,
            at=remark.at and times.local(remark.at, zone),
            review=remark.state.lower(),
            on=remark.path and f"{remark.path}:{remark.line or 'outdated'}",
            text=text[:LONGEST_PIECE],
        )
        for start in range(LONGEST_PIECE, len(text), LONGEST_PIECE):
            yield {"author": remark.author, "continued": text[start : start + LONGEST_PIECE]}

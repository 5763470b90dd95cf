import re
from collections import Counter
from datetime import timedelta, tzinfo
from typing import Annotated, Any

from django.utils.translation import gettext_noop
from pydantic import Field

from assistant.identity import connections
from assistant.identity.errors import NeedsConnection
from assistant.integrations import paging, times
from assistant.integrations.arguments import FullName
from assistant.integrations.github_activity import activity, server, shapes
from assistant.integrations.github_activity.activity import Event, EventType
from assistant.integrations.replies import cited, compact, words
from assistant.tools import UNLISTED, Args, Context, ReadTool, Result, Source, Tool, ToolError

LONGEST_RANGE = timedelta(days=367)
MOST_FILES = 50
WRITTEN_BY = gettext_noop("GitHub text by %(name)s")
IDS = {
    "commit": r"[0-9a-fA-F]{7,64}",
    "pull_request": r"[0-9]{1,9}",
    "issue": r"[0-9]{1,9}",
    "review": r"[0-9]{1,9}#pullrequestreview-[0-9]+",
    "comment": r"[0-9]{1,9}#(issuecomment-|discussion_r)[0-9]+",
}


class SearchActivity(Args):
    """The user's GitHub commits, pull requests, issues, reviews and comments."""

    start_at: times.Time
    end_at: times.Time = "today"
    event_types: Annotated[list[EventType], UNLISTED] = []
    repository: FullName | None = None
    private: bool = False
    limit: paging.Limit = 50
    page: paging.Page = ""


class GetActivityDetail(Args):
    """Read one result of github_search_activity, by its id there."""

    event_type: EventType
    repository: FullName
    external_id: Annotated[str, Field(coerce_numbers_to_str=True, max_length=100)]
    page: paging.Page = ""


def search(context: Context, args: SearchActivity) -> Result:
    zone = context.user.zone
    start, end = times.moment(args.start_at, zone), times.end(args.end_at, zone)
    if not start < end <= start + LONGEST_RANGE:
        raise ToolError("end_at must be after start_at, by at most a year.")
    sees_private = connections.covers(context.user, "github", ["repo"])
    if args.private and not sees_private:
        raise NeedsConnection("github", ["repo"], "scope")
    done = activity.collect(context.api, start, end, args.event_types or activity.TYPES, args.repository or "")
    found = paging.take(done.events, lambda event: _summary(event, zone), args.page, args.limit)
    state = {"coverage": "partial" if done.gaps else "complete", "counts": Counter(event.type for event in done.events)}
    notes = compact(incomplete=" ".join(done.gaps[:3]), public_only=not sees_private)
    sources = [
        Source(WRITTEN_BY, each.author, words(shown), each.at)
        for each, shown in zip(found.items, found.shown, strict=True)
    ]
    return Result(state | notes | found.notes | {"events": found.shown}, sources)


def detail(context: Context, args: GetActivityDetail) -> Result:
    if not re.fullmatch(IDS[args.event_type], args.external_id):
        raise ToolError(f"That is not the external_id of a {args.event_type}. Take it from github_search_activity.")
    read = _commit if args.event_type == "commit" else _remark if "#" in args.external_id else _thread
    with server.connect(context.api) as github:
        fields, text = read(github, args, context.user.zone)
    shown = compact(**fields) | paging.take_text("text", text, args.page)
    return Result(shown, [Source(WRITTEN_BY, fields["author"], words(shown))])


def _summary(event: Event, zone: tzinfo) -> dict[str, Any]:
    return {
        "event_type": event.type,
        "action": event.action,
        "repository": event.repository,
        "external_id": event.external_id,
        "title": event.title[:200],
        "at": times.local(event.at, zone),
    } | cited(event.url, f"{event.title} · {event.repository}")


def _commit(github: server.GitHub, args: GetActivityDetail, zone: tzinfo) -> tuple[dict[str, Any], str]:
    arguments = {"sha": args.external_id, "perPage": MOST_FILES + 1, **server.named(args.repository)}
    found = github.get(shapes.Commit, "get_commit", **arguments)
    author, files = found.commit.author, found.files or []
    fields = {
        "author": author.name,
        "at": times.local(author.date, zone),
        "url": found.html_url,
        "files": [f"{file.filename[:150]} (+{file.additions} -{file.deletions})" for file in files[:MOST_FILES]],
        "more_files": len(files) > MOST_FILES,
    }
    return fields, found.commit.message


def _thread(github: server.GitHub, args: GetActivityDetail, zone: tzinfo) -> tuple[dict[str, Any], str]:
    tool, key = ("issue_read", "issue_number") if args.event_type == "issue" else ("pull_request_read", "pullNumber")
    arguments: dict[str, Any] = {"method": "get", key: int(args.external_id), **server.named(args.repository)}
    found = github.get(shapes.Thread, tool, **arguments)
    fields = {
        "title": found.title,
        "author": found.user.login if found.user else "",
        "state": "merged" if found.merged_at else found.state,
        "opened": times.local(found.created_at, zone),
        "closed": found.closed_at and times.local(found.closed_at, zone),
        "url": found.html_url,
    }
    return fields, found.body or ""


def _remark(github: server.GitHub, args: GetActivityDetail, zone: tzinfo) -> tuple[dict[str, Any], str]:
    number, anchor = args.external_id.split("#")
    lists = {
        "pullrequestreview-": github.reviews,
        "issuecomment-": github.comments,
        "discussion_r": github.line_comments,
    }
    remarks = lists[anchor.rstrip("0123456789")](args.repository, int(number))
    if not (found := next((remark for remark in remarks if remark.anchor == anchor), None)):
        raise ToolError(f"{args.repository}#{number} has no such {args.event_type}.")
    at = found.submitted_at or found.created_at
    fields = {"author": found.login, "state": found.state.lower(), "path": found.path, "url": found.html_url}
    return fields | {"at": at and times.local(at, zone)}, found.body or ""


TOOLS: list[Tool] = [
    ReadTool(
        name="github_search_activity",
        label=gettext_noop("Search GitHub activity"),
        provider="github",
        offered=lambda user: server.configured(),
        args=SearchActivity,
        run=search,
    ),
    ReadTool(
        name="github_get_activity_detail",
        label=gettext_noop("Read a GitHub event"),
        provider="github",
        offered=lambda user: server.configured(),
        args=GetActivityDetail,
        run=detail,
    ),
]

"""Browsing, reading and searching the files of repositories."""

import base64
from typing import Any

from django.utils.translation import gettext_noop
from pydantic import BaseModel, Field, RootModel

from assistant.files import reading
from assistant.integrations import paging
from assistant.integrations.arguments import Slug, Words
from assistant.integrations.github.common import SERVICE, Reading, client, maybe_private, searched
from assistant.integrations.github.repositories import place_of
from assistant.integrations.replies import cited, compact, parse, words
from assistant.tools import Context, Result, Source, ToolError

LARGEST_FILE = 5 * 2**20
LARGEST_FOLDER = 1000
FILE = gettext_noop("the file %(name)s")


class Entry(BaseModel):
    type: str
    path: str
    size: int = 0
    encoding: str | None = None
    content: str | None = None
    target: str | None = None
    submodule_git_url: str | None = None
    html_url: str | None = None


class Named(BaseModel):
    full_name: str
    private: bool = True


class Fragment(BaseModel):
    fragment: str = ""


class Match(BaseModel):
    path: str
    repository: Named
    html_url: str = ""
    text_matches: list[Fragment] = []


class InRepository(Reading):
    owner: Slug
    repo: Slug
    path: str = Field("", max_length=1000)
    ref: str | None = Field(None, max_length=255)
    page: paging.Page = ""

    @property
    def segments(self) -> list[str]:
        parts = [part for part in self.path.split("/") if part not in ("", ".")]
        return ["repos", self.owner, self.repo, "contents", *parts]


class ListRepoContents(InRepository):
    """List a folder of a GitHub repository."""

    limit: paging.Limit = 100


class GetFileContent(InRepository):
    """Read a text file from a GitHub repository."""

    path: str = Field(min_length=1, max_length=1000)


class SearchCode(Reading):
    """Search code on GitHub by words, repo:OWNER/NAME, language: or path:."""

    query: Words = Field(max_length=500)
    limit: paging.Limit = 15
    page: paging.Page = ""


def list_contents(context: Context, args: ListRepoContents) -> Result:
    data = _contents(context, args)
    entries = parse(RootModel[list[Entry]], data if isinstance(data, list) else [data], SERVICE).root
    found = paging.take(entries, _summary, args.page, args.limit)
    capped = compact(incomplete=len(entries) >= LARGEST_FOLDER and "GitHub lists at most 1,000 entries of a folder.")
    label, name = gettext_noop("the file names in %(name)s"), f"{args.owner}/{args.repo}"
    source = Source(label, name, words(found.shown), **place_of(context, name))
    return Result(found.notes | capped | {"entries": found.shown}, [source])


def get_file(context: Context, args: GetFileContent) -> Result:
    if isinstance(data := _contents(context, args), list):
        count = len(parse(RootModel[list[Entry]], data, SERVICE).root)
        raise ToolError(f"{args.path} is a folder of {count} entries. Use github_list_repo_contents.")
    entry = parse(Entry, data, SERVICE)
    shown = _summary(entry) | cited(entry.html_url, f"{args.owner}/{args.repo}/{entry.path}")
    if entry.type == "file":
        try:
            read = reading.plain_text(entry.path, _bytes(context, args, entry))
        except reading.Unreadable as refusal:
            raise ToolError(refusal.detail) from None
        shown |= compact(guessed_encoding=read.guessed_encoding)
        shown |= paging.take_text("content", read.text, args.page)
    name = f"{args.owner}/{args.repo}"
    return Result(shown, [Source(FILE, f"{name}/{entry.path}", words(shown), **place_of(context, name))])


def search_code(context: Context, args: SearchCode) -> Result:
    totals: dict[str, Any] = {}
    size, accept = paging.reach(args.page, args.limit), "application/vnd.github.text-match+json"
    matches = searched(client(context, args), Match, "code", {"q": args.query}, size, totals, accept)
    found = paging.take(matches, _match, args.page, args.limit, totals)
    sources = [
        Source(
            FILE,
            "{repository}/{path}".format_map(shown),
            words(shown),
            repository=match.repository.full_name,
            public=not match.repository.private,
        )
        for match, shown in zip(found.items, found.shown, strict=True)
    ]
    return Result(totals | found.notes | {"matches": found.shown}, sources)


def _contents(context: Context, args: InRepository) -> Any:
    with maybe_private(context):
        return client(context, args).get(*args.segments, params={"ref": args.ref or None})


def _bytes(context: Context, args: GetFileContent, entry: Entry) -> bytes:
    if entry.size > LARGEST_FILE:
        raise ToolError(f"{entry.path} has {entry.size:,} bytes, and Deputy reads files of up to 5 MB.")
    if entry.encoding != "base64":  # Above 1 MB, GitHub leaves the content out.
        params, headers = {"ref": args.ref or None}, {"Accept": "application/vnd.github.raw+json"}
        return context.api.request("GET", *args.segments, params=params, headers=headers).content
    try:
        return base64.b64decode("".join((entry.content or "").split()), validate=True)
    except ValueError:
        raise ToolError("GitHub sent a reply in an unexpected form (at content).") from None


def _summary(entry: Entry) -> dict[str, Any]:
    return compact(
        path=entry.path, type=entry.type, size=entry.size or None, target=entry.target or entry.submodule_git_url
    )


def _match(match: Match) -> dict[str, Any]:
    fragments = [found.fragment[:500] for found in match.text_matches[:3]]
    page = cited(match.html_url, f"{match.repository.full_name}/{match.path}")
    return {"repository": match.repository.full_name, "path": match.path} | page | compact(fragments=fragments)

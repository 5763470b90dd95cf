from collections.abc import Iterator
from datetime import tzinfo
from typing import Annotated, Any, Literal

from django.utils.translation import gettext_noop
from pydantic import AwareDatetime, BaseModel, Field, RootModel

from assistant.integrations import paging, times
from assistant.integrations.replies import cited, compact, parse
from assistant.tools import UNLISTED, Args, Context, ReadTool, Result, Source

LARGEST_PAGE = 100


class ListRepositories(Args):
    """List the user's Gitee repositories."""

    query: str = Field("", max_length=200)
    visibility: Annotated[Literal["all", "public", "private"], UNLISTED] = "all"
    limit: paging.Limit = 30
    page: paging.Page = ""


class Repository(BaseModel):
    full_name: str
    description: str | None = None
    private: bool = False
    language: str | None = None
    stargazers_count: int = 0
    pushed_at: AwareDatetime | None = None
    html_url: str = ""

    def summary(self, zone: tzinfo) -> dict[str, Any]:
        return compact(
            name=self.full_name,
            description=(self.description or "")[:200],
            private=self.private,
            language=self.language,
            stars=self.stargazers_count,
            pushed=self.pushed_at and times.local(self.pushed_at, zone),
        ) | cited(self.html_url.removesuffix(".git"), self.full_name)


def list_repositories(context: Context, args: ListRepositories) -> Result:
    size, totals = min(paging.reach(args.page, args.limit), LARGEST_PAGE), {}
    params = {"sort": "pushed", "direction": "desc", "visibility": args.visibility, "q": args.query or None}

    def repositories() -> Iterator[Repository]:
        seen = 0
        for number in range(1, paging.MAX_REQUESTS + 1):
            reply = context.api.request("GET", "user", "repos", params=params | {"page": number, "per_page": size})
            listed = parse(RootModel[list[Repository]], reply.json(), "Gitee").root
            if (total := reply.headers.get("total_count", "")).isdecimal():
                totals["total"] = int(total)
            yield from listed
            seen += len(listed)
            # Without a total, only a short page shows the end.
            if not listed or (seen >= totals["total"] if totals else len(listed) < size):
                return
        raise paging.TooManyPages

    found = paging.take(repositories(), lambda repo: repo.summary(context.user.zone), args.page, args.limit, totals)
    label = gettext_noop("the Gitee repository %(name)s")
    sources = [Source(label, repo.full_name, repo.description) for repo in found.items if repo.description]
    return Result(totals | found.notes | {"repositories": found.shown}, sources)


TOOLS = [
    ReadTool(
        name="gitee_list_repositories",
        label=gettext_noop("List Gitee repositories"),
        provider="gitee",
        scopes={"projects"},
        args=ListRepositories,
        run=list_repositories,
        example=gettext_noop("List my Gitee repositories"),
    )
]

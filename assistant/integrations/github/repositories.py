"""Listing and starring repositories."""

from datetime import tzinfo
from typing import Any

from django.utils.translation import gettext_noop
from pydantic import AwareDatetime, BaseModel, Field, RootModel

from approvals.base.phrases import phrase
from approvals.preview import Fact, Preview
from assistant.identity.errors import ServiceError
from assistant.integrations import paging, times
from assistant.integrations.arguments import Slug
from assistant.integrations.github.common import SERVICE, Reading, client, pages, sees_private
from assistant.integrations.replies import cited, compact, parse
from assistant.tools import Args, Context, Result, Source


class Permissions(BaseModel):
    push: bool


class Repository(BaseModel):
    id: int | None = None
    full_name: str = Field(pattern=r"^[^/]+/[^/]+$")
    description: str | None = None
    language: str | None = None
    private: bool = False
    archived: bool = False
    fork: bool = False
    stargazers_count: int = 0
    pushed_at: AwareDatetime | None = None
    html_url: str = ""
    has_issues: bool = True
    default_branch: str = ""
    permissions: Permissions | None = None

    @property
    def segments(self) -> list[str]:
        return ["repos", *self.full_name.split("/")]

    @property
    def is_read_only(self) -> bool:
        """For this person."""
        return self.permissions is not None and not self.permissions.push


class ListRepositories(Reading):
    """List the user's GitHub repositories."""

    private: bool = Field(False, description="Only if the user wants private ones.")
    limit: paging.Limit = 30
    page: paging.Page = ""


class StarRepository(Args):
    """Star a GitHub repository."""

    owner: Slug
    repo: Slug


def list_repositories(context: Context, args: ListRepositories) -> Result:
    size = paging.reach(args.page, args.limit)
    told: dict[str, Any] = compact(public_only=not sees_private(context))
    replies = pages(client(context, args), "user", "repos", params={"sort": "pushed"}, size=size, told=told)
    repos = (repo for reply in replies for repo in parse(RootModel[list[Repository]], reply.json(), SERVICE).root)
    found = paging.take(repos, lambda repo: _summary(repo, context.user.zone), args.page, args.limit)
    label = gettext_noop("the description of %(name)s")
    sources = [
        Source(label, repo.full_name, repo.description, repository=repo.full_name, public=not repo.private)
        for repo in found.items
        if repo.description
    ]
    sources.append(
        Source(gettext_noop("your repositories"), "", " ".join(repo.full_name for repo in found.items), own=True)
    )
    return Result(told | found.notes | {"repositories": found.shown}, sources)


def place_of(context: Context, name: str) -> dict[str, Any]:
    """For the `Source` of something that was read in this repository."""
    public = (
        not sees_private(context) or not parse(Repository, context.api.get("repos", *name.split("/")), SERVICE).private
    )
    return {"repository": name, "public": public}


def preview_star(context: Context, args: StarRepository) -> Preview:
    repo = parse(Repository, context.api.get("repos", args.owner, args.repo), SERVICE)
    return Preview(
        title=gettext_noop("Star a repository"),
        account=context.api.account,
        facts=(Fact(label=gettext_noop("Repository"), value=repo.full_name, kind="repository"),),
        bound={"repository_id": repo.id},  # A name can pass to another repository.
        done=gettext_noop("Starred"),
    )


def star(context: Context, args: StarRepository) -> str:
    name = _approved_name(context)
    context.api.put("user", "starred", *name.split("/"))
    return phrase("Starred %(name)s.", name=name)


def reconcile_star(context: Context, args: StarRepository) -> str | None:
    name = _approved_name(context)
    try:
        context.api.get("user", "starred", *name.split("/"))
    except ServiceError:
        return None
    return phrase("Starred %(name)s.", name=name)


def _approved_name(context: Context) -> str:
    """The name on the card, which differs from the arguments for a repository that was renamed."""
    return next(fact.value for fact in context.card.facts if fact.kind == "repository")


def _summary(repo: Repository, zone: tzinfo) -> dict[str, Any]:
    return compact(
        name=repo.full_name,
        description=repo.description,
        language=repo.language,
        private=repo.private,
        archived=repo.archived,
        fork=repo.fork,
        stars=repo.stargazers_count,
        pushed=repo.pushed_at and times.local(repo.pushed_at, zone),
    ) | cited(repo.html_url, repo.full_name)

"""Who is calling the practice GitHub, what they may see and change, and how often."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from aiohttp import web

from assistant.demo.github import content
from assistant.demo.github.content import Repository
from assistant.demo.github.oauth import FINE_GRAINED, GitHubOAuth, expanded, normalised
from assistant.demo.oauth import Token
from assistant.demo.people import ORGANISATION
from assistant.demo.service import JSON, Handler, Refusal, bearer

T = TypeVar("T")
WINDOWS = {"core": 3600, "code_search": 60}
REPOSITORY = "/api/v3/repos/{owner}/{repo}"
SAML = "Resource protected by organization SAML enforcement. You must grant your token access to this organization."


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Refusal:
    body = {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}
    return Refusal(status, body, headers)


def invalid(message: str) -> Refusal:
    errors = [{"resource": "PullRequest", "code": "custom", "message": message}]
    return Refusal(422, refusal(422, "Validation Failed").body | {"errors": errors})


class GitHubAccess(GitHubOAuth):
    def reset(self) -> None:
        super().reset()
        self.repositories = content.repositories(self.practice.people.values())
        self.rate_limits = {"core": 5000, "code_search": 10}
        self.needs_sso: set[str] = set()  # Logins whose tokens the organisation's single sign-on has not authorised.
        self._calls: dict[tuple[str, str], list[float]] = defaultdict(list)

    def add_repository(self, owner: str, name: str, **fields: Any) -> Repository:
        self.repositories.append(Repository(owner, name, **fields))
        return self.repositories[-1]

    def find(self, full_name: str) -> Repository:
        return next(repo for repo in self.repositories if repo.full_name == full_name)

    def _signed_in(
        self, handler: Callable[[web.Request, Token], Awaitable[web.Response]], resource: str = "core"
    ) -> Handler:
        async def checked(request: web.Request) -> web.Response:
            if not request.headers.get("User-Agent"):
                raise refusal(403, "A User-Agent header is required.")
            token = self.access_tokens.get(bearer(request))
            if token is None or token.expired:
                raise refusal(401, "Bad credentials")
            headers = self._count_call(token, resource)
            if not bearer(request).startswith(FINE_GRAINED):
                headers["X-OAuth-Scopes"] = ", ".join(normalised(token.scopes))
            if token.person.name in self.needs_sso and request.path.startswith(
                ("/api/v3/search", "/api/v3/user/repos")
            ):
                headers["X-GitHub-SSO"] = "partial-results; organizations=21955855"
            response = await handler(request, token)
            response.headers.update(headers)
            return response

        return checked

    def _count_call(self, token: Token, resource: str) -> dict[str, str]:
        calls, limit, now = self._calls[token.person.name, resource], self.rate_limits[resource], time.time()
        if calls and calls[0] + WINDOWS[resource] < now:
            calls.clear()
        calls.append(now)
        state: JSON = {"Limit": limit, "Remaining": max(limit - len(calls), 0), "Resource": resource}
        state["Reset"] = int(calls[0]) + WINDOWS[resource]
        headers = {f"X-RateLimit-{name}": str(value) for name, value in state.items()}
        if len(calls) > limit:
            raise refusal(403, f"API rate limit exceeded for user ID {token.person.github_id}.", headers)
        return headers

    def _visible(self, token: Token) -> list[Repository]:
        trusted = "repo" in token.scopes
        found = [repo for repo in self.repositories if not repo.private or (trusted and belongs(repo, token))]
        return [repo for repo in found if not self._behind_sso(repo.owner, token)]

    def _behind_sso(self, owner: str, token: Token) -> bool:
        return owner.lower() == ORGANISATION and token.person.name in self.needs_sso

    def _repository(self, request: web.Request, token: Token) -> Repository:
        if self._behind_sso(request.match_info["owner"], token):
            link = f"{self.url}/orgs/{ORGANISATION}/sso?authorization_request=PRACTICE"
            raise refusal(403, SAML, {"X-GitHub-SSO": f"required; url={link}"})
        wanted = "{owner}/{repo}".format_map(request.match_info).lower()
        for repo in self._visible(token):
            if repo.full_name.lower() == wanted:
                return repo
        raise refusal(404, "Not Found")

    def _changeable(self, request: web.Request, token: Token, *, pushing: bool = False) -> Repository:
        repo = self._repository(request, token)
        if "public_repo" not in expanded(token.scopes) and bearer(request).startswith(FINE_GRAINED):
            raise refusal(403, "Resource not accessible by personal access token")
        if "public_repo" not in expanded(token.scopes) or (pushing and not may_push(repo, token)):
            raise refusal(404, "Not Found")
        if repo.archived:
            raise refusal(403, "Repository was archived so is read-only.")
        return repo


def belongs(repo: Repository, token: Token) -> bool:
    return repo.owner == token.person.name or (repo.owner == ORGANISATION and token.person.insider)


def may_push(repo: Repository, token: Token) -> bool:
    return belongs(repo, token) and token.person.name not in repo.readers


def page(request: web.Request, items: list[T]) -> tuple[list[T], dict[str, str]]:
    size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    last = -(-len(items) // size)
    pages = ({"prev": number - 1, "first": 1} if number > 1 else {}) | (
        {"next": number + 1, "last": last} if number < last else {}
    )
    links = ", ".join(f'<{request.url.update_query(page=page)}>; rel="{rel}"' for rel, page in pages.items())
    return items[(number - 1) * size : number * size], {"Link": links} if links else {}

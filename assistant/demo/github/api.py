"""GitHub's REST API."""

from collections.abc import Iterable

from aiohttp import web

from assistant.demo.github import shapes
from assistant.demo.github.access import belongs, may_push, page, refusal
from assistant.demo.github.content import Repository
from assistant.demo.github.oauth import FINE_GRAINED, expanded
from assistant.demo.github.pulls import GitHubPulls
from assistant.demo.oauth import Token
from assistant.demo.people import ORGANISATION
from assistant.demo.service import bearer


class GitHub(GitHubPulls):
    organisation = ORGANISATION

    def reset(self) -> None:
        super().reset()
        self.starred: list[tuple[str, str]] = []  # (login, "owner/name"), once for each request that succeeded.

    def environment(self) -> dict[str, str]:
        return {
            "DEPUTY_GITHUB_URL": self.url,
            "DEPUTY_GITHUB_API_URL": f"{self.url}/api/v3",
            "DEPUTY_GITHUB_ORGANIZATIONS": ORGANISATION,
            "DEPUTY_GITHUB_CLIENT_ID": self.client_id,
            "DEPUTY_GITHUB_CLIENT_SECRET": self.client_secret,
        }

    def routes(self) -> Iterable[web.RouteDef]:
        reads = {
            "/user": self.user,
            "/user/emails": self.emails,
            "/user/orgs": self.organisations,
            "/user/memberships/orgs/{org}": self.membership,
            "/user/repos": self.list_repositories,
            "/user/starred/{owner}/{repo}": self.is_starred,
            "/repos/{owner}/{repo}": self.get_repository,
            "/repos/{owner}/{repo}/contents": self.contents,
            "/repos/{owner}/{repo}/contents/{path:.*}": self.contents,
        }
        return [
            web.get("/login/oauth/authorize", self.authorization_page),
            web.post("/login/oauth/authorize", self.authorization_page),
            web.post("/login/oauth/access_token", self.access_token),
            web.delete("/api/v3/applications/{client_id}/{what:token|grant}", self.delete_token),
            web.put("/api/v3/user/starred/{owner}/{repo}", self._signed_in(self.star)),
            web.get("/api/v3/search/code", self._signed_in(self.search_code, "code_search")),
            *(web.get(f"/api/v3{path}", self._signed_in(handler)) for path, handler in reads.items()),
            *self.issue_routes(),
            *self.pull_routes(),
            *self.git_routes(),
        ]

    async def user(self, request: web.Request, token: Token) -> web.Response:
        return web.json_response(shapes.user(self.url, token.person))

    async def emails(self, request: web.Request, token: Token) -> web.Response:
        if "user:email" not in expanded(token.scopes):
            raise refusal(404, "Not Found")
        address = {"email": token.person.address, "primary": True, "verified": True, "visibility": "private"}
        return web.json_response([address])

    async def organisations(self, request: web.Request, token: Token) -> web.Response:
        _require_org_scope(token)
        return web.json_response([shapes.organisation(self.url)] if token.person.insider else [])

    async def membership(self, request: web.Request, token: Token) -> web.Response:
        _require_org_scope(token)
        if request.match_info["org"].lower() != ORGANISATION or not token.person.insider:
            raise refusal(404, "Not Found")
        organisation, user = shapes.organisation(self.url), shapes.account(self.url, token.person.name)
        links = {"url": f"{organisation['url']}/memberships/{user['login']}", "organization_url": organisation["url"]}
        return web.json_response(
            links | {"state": "active", "role": "member", "organization": organisation, "user": user}
        )

    async def list_repositories(self, request: web.Request, token: Token) -> web.Response:
        if "type" in request.query and {"visibility", "affiliation"} & set(request.query):
            raise refusal(422, "If you specify visibility or affiliation, you cannot specify type.")
        hidden = {"public": True, "private": False}.get(request.query.get("visibility", "all"))
        own = [repo for repo in self._visible(token) if belongs(repo, token) and repo.private is not hidden]
        recent = request.query.get("sort") in ("pushed", "updated")
        own.sort(key=lambda repo: (repo.days_idle if recent else 0, repo.full_name))
        shown, headers = page(request, own)
        return web.json_response([shapes.repository(self.url, repo) for repo in shown], headers=headers)

    async def get_repository(self, request: web.Request, token: Token) -> web.Response:
        repo = self._repository(request, token)
        permissions = {"admin": False, "push": may_push(repo, token), "pull": True}
        described = shapes.repository(self.url, repo) | {"permissions": permissions}
        return web.json_response(described | {"network_count": 0, "subscribers_count": 1})

    async def contents(self, request: web.Request, token: Token) -> web.Response:
        repo, path = self._repository(request, token), request.match_info.get("path", "").strip("/")
        if request.query.get("ref", "main") != "main":
            raise refusal(404, f"No commit found for the ref {request.query['ref']}")
        if path in repo.files:
            if ".raw" in request.headers.get("Accept", ""):
                return web.Response(body=shapes.data(repo.files[path]), content_type="application/vnd.github.raw")
            return web.json_response(shapes.single(self.url, repo, path))
        prefix = f"{path}/" if path else ""
        names = {name.removeprefix(prefix).split("/")[0] for name in repo.files if name.startswith(prefix)}
        if not names:
            raise refusal(404, "Not Found" if repo.files else "This repository is empty.")
        return web.json_response([shapes.listed(self.url, repo, prefix + name) for name in sorted(names)[:1000]])

    async def search_code(self, request: web.Request, token: Token) -> web.Response:
        terms = request.query.get("q", "").lower().replace('"', "").split()
        qualifiers = dict(term.split(":", 1) for term in terms if ":" in term)
        words = [term for term in terms if ":" not in term]
        repos = [repo for repo in self._visible(token) if _qualifies(repo, qualifiers)]
        if not terms or len(" ".join(words)) > 256 or ("repo" in qualifiers and not repos):
            raise refusal(422, "Validation Failed")
        found = [
            (repo, path, "\n".join(line for line in text.splitlines() if any(word in line.lower() for word in words)))
            for repo in repos
            for path, text in repo.files.items()
            if isinstance(text, str) and len(text) < 384_000 and all(word in text.lower() for word in words)
        ]
        shown, headers = page(request, found[:1000])
        fragments = "text-match" in request.headers.get("Accept", "")
        items = [shapes.code_match(self.url, repo, path, lines if fragments else None) for repo, path, lines in shown]
        return web.json_response(
            {"total_count": len(found), "incomplete_results": False, "items": items}, headers=headers
        )

    async def star(self, request: web.Request, token: Token) -> web.Response:
        repo = self._repository(request, token)
        if "public_repo" not in expanded(token.scopes):
            if bearer(request).startswith(FINE_GRAINED):
                raise refusal(403, "Resource not accessible by personal access token")
            raise refusal(404, "Not Found")
        repo.stars += (token.person.name, repo.full_name) not in self.starred
        self.starred.append((token.person.name, repo.full_name))
        return web.Response(status=204)

    async def is_starred(self, request: web.Request, token: Token) -> web.Response:
        if (token.person.name, self._repository(request, token).full_name) not in self.starred:
            raise refusal(404, "Not Found")
        return web.Response(status=204)


def _qualifies(repo: Repository, qualifiers: dict[str, str]) -> bool:
    facts = {"repo": repo.full_name, "org": repo.owner, "user": repo.owner, "language": repo.language or ""}
    return all(facts[name].lower() == value for name, value in qualifiers.items() if name in facts)


def _require_org_scope(token: Token) -> None:
    if expanded(token.scopes).isdisjoint({"read:org", "user", "repo"}):
        raise refusal(403, "You need at least read:org scope or user scope to list your organizations.")

"""Issues, their comments, and the search for issues and pull requests."""

from aiohttp import web

from assistant.demo.github import thread_shapes, threads
from assistant.demo.github.access import REPOSITORY, GitHubAccess, may_push, page, refusal
from assistant.demo.github.threads import Pull, Remark, Thread
from assistant.demo.oauth import Token

FIRST_NUMBER = 61  # Past those in the history of the practice MCP server.


class GitHubIssues(GitHubAccess):
    def reset(self) -> None:
        super().reset()
        self.threads = threads.threads([person.name for person in self.practice.people.values() if person.insider])
        self.opened: list[Thread] = []  # Through the API, as are the next.
        self.posted: list[tuple[Thread, Remark]] = []

    def issue_routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v3/search/issues", self._signed_in(self.search_issues)),
            web.get(f"{REPOSITORY}/issues", self._signed_in(self.list_issues)),
            web.post(f"{REPOSITORY}/issues", self._signed_in(self.create_issue)),
            web.get(f"{REPOSITORY}/issues/{{number}}", self._signed_in(self.get_issue)),
            web.get(f"{REPOSITORY}/issues/{{number}}/comments", self._signed_in(self.list_comments)),
            web.post(f"{REPOSITORY}/issues/{{number}}/comments", self._signed_in(self.create_comment)),
        ]

    def thread(self, repository: str, number: int) -> Thread:
        for thread in self.threads:
            if (thread.repository, thread.number) == (repository, number):
                return thread
        raise refusal(404, "Not Found")

    async def search_issues(self, request: web.Request, token: Token) -> web.Response:
        terms = request.query.get("q", "").lower().replace('"', "").replace("@me", token.person.name).split()
        visible = {repo.full_name: repo for repo in self._visible(token)}
        named = {term.removeprefix("repo:") for term in terms if term.startswith("repo:")}
        if not terms or named - visible.keys():
            raise refusal(422, "Validation Failed")
        found = [
            thread
            for thread in sorted(self.threads, key=lambda thread: thread.updated, reverse=True)
            if thread.repository in visible
            and all(_fits(term, thread, visible[thread.repository].archived) for term in terms)
        ]
        shown, headers = page(request, found[:1000])
        items = [thread_shapes.issue(self.url, thread) | {"score": 1.0} for thread in shown]
        totals = {"total_count": len(found), "incomplete_results": False, "search_type": "lexical"}
        return web.json_response(totals | {"items": items}, headers=headers)

    async def list_issues(self, request: web.Request, token: Token) -> web.Response:
        name, query = self._repository(request, token).full_name, request.query
        found = [
            thread
            for thread in reversed(self.threads)
            if (thread.repository, thread.author) == (name, query.get("creator", thread.author))
            and query.get("state", "open") in ("all", "closed" if thread.closed else "open")
        ]
        shown, headers = page(request, found)
        return web.json_response([thread_shapes.issue(self.url, thread) for thread in shown], headers=headers)

    async def get_issue(self, request: web.Request, token: Token) -> web.Response:
        return web.json_response(thread_shapes.issue(self.url, self._thread(request, token)))

    async def create_issue(self, request: web.Request, token: Token) -> web.Response:
        repo, given = self._changeable(request, token), await request.json()
        if not repo.has_issues:
            raise refusal(410, "Issues are disabled for this repo")
        thread = Thread(repo.full_name, 0, token.person.name, given["title"], given.get("body", ""))
        thread.labels = (
            given.get("labels", []) if may_push(repo, token) else []
        )  # GitHub says nothing of dropping them.
        return web.json_response(thread_shapes.issue(self.url, self._open(thread)), status=201)

    async def list_comments(self, request: web.Request, token: Token) -> web.Response:
        return self._remarks(request, self._thread(request, token), "comment")

    async def create_comment(self, request: web.Request, token: Token) -> web.Response:
        repo, thread = self._changeable(request, token), self._thread(request, token)
        if thread.locked and not may_push(repo, token):
            raise refusal(403, "Unable to create comment because issue is locked.")
        return self._post(thread, Remark("comment", token.person.name, (await request.json())["body"]), 201)

    def _thread(self, request: web.Request, token: Token) -> Thread:
        return self.thread(self._repository(request, token).full_name, int(request.match_info["number"]))

    def _open(self, thread: Thread) -> Thread:
        thread.number = FIRST_NUMBER + len(self.opened)
        self.threads.append(thread)
        self.opened.append(thread)
        return thread

    def _post(self, thread: Thread, remark: Remark, status: int) -> web.Response:
        thread.remarks.append(remark)
        self.posted.append((thread, remark))
        return web.json_response(thread_shapes.remark(self.url, thread, remark), status=status)

    def _remarks(self, request: web.Request, thread: Thread, kind: str) -> web.Response:
        shown, headers = page(request, [remark for remark in thread.remarks if remark.kind == kind])
        return web.json_response([thread_shapes.remark(self.url, thread, each) for each in shown], headers=headers)


def _fits(term: str, thread: Thread, archived: bool) -> bool:
    name, colon, value = term.partition(":")
    if not colon:
        return term in " ".join([thread.title, thread.body, *(remark.body for remark in thread.remarks)]).lower()
    kinds = ["pr", "pull-request"] if isinstance(thread, Pull) else ["issue"]
    state = "closed" if thread.closed else "open"
    facts = {
        "is": [*kinds, state],
        "type": kinds,
        "state": [state],
        "repo": [thread.repository],
        "author": [thread.author],
        "label": thread.labels,
        "archived": [str(archived).lower()],
        "review-requested": thread.reviewers if isinstance(thread, Pull) else [],
    }
    return value in facts.get(name, [value])

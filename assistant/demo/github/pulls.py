"""Pull requests, with their files, reviews and checks."""

from aiohttp import web

from assistant.demo.github import shapes, thread_shapes
from assistant.demo.github.access import REPOSITORY, invalid, page, refusal
from assistant.demo.github.git_data import GitHubGitData
from assistant.demo.github.issues import GitHubIssues
from assistant.demo.github.threads import Pull, Remark
from assistant.demo.oauth import Token
from assistant.demo.service import JSON

STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED", None: "PENDING"}


class GitHubPulls(GitHubIssues, GitHubGitData):
    def pull_routes(self) -> list[web.RouteDef]:
        reads = {
            "pulls": self.list_pulls,
            "pulls/{number}": self.get_pull,
            "pulls/{number}/files": self.list_files,
            "pulls/{number}/reviews": self.list_reviews,
            "pulls/{number}/comments": self.list_line_comments,
            "commits/{sha}/check-runs": self.list_check_runs,
            "commits/{sha}/status": self.combined_status,
            "check-runs/{id}/annotations": self.list_annotations,
        }
        return [
            *(web.get(f"{REPOSITORY}/{path}", self._signed_in(handler)) for path, handler in reads.items()),
            web.post(f"{REPOSITORY}/pulls", self._signed_in(self.create_pull)),
            web.post(f"{REPOSITORY}/pulls/{{number}}/reviews", self._signed_in(self.create_review)),
        ]

    def head_of(self, pull: Pull) -> str:
        if pull.changes is None:
            return self.git(pull.repository).branches.get(pull.branch, pull.invented_commit)
        return pull.invented_commit

    async def list_pulls(self, request: web.Request, token: Token) -> web.Response:
        found = [
            pull
            for pull in reversed(self._pulls(request, token))
            if request.query.get("head") in (None, f"{pull.repository.partition('/')[0]}:{pull.branch}")
            and request.query.get("state", "open") in ("all", "closed" if pull.closed else "open")
        ]
        shown, headers = page(request, found)
        return web.json_response(list(map(self._described, shown)), headers=headers)

    async def get_pull(self, request: web.Request, token: Token) -> web.Response:
        return web.json_response(self._described(self._pull(request, token)))

    async def create_pull(self, request: web.Request, token: Token) -> web.Response:
        repo, given = self._changeable(request, token), await request.json()
        if {given["head"], given["base"]} - self.git(repo.full_name).branches.keys():
            raise refusal(422, "Validation Failed")
        if any(pull.branch == given["head"] and not pull.closed for pull in self._pulls(request, token)):
            raise invalid(f"A pull request already exists for {repo.owner}:{given['head']}.")
        if given.get("draft") and not repo.takes_drafts:
            raise refusal(422, "Draft pull requests are not supported in this repository.")
        pull = Pull(repo.full_name, 0, token.person.name, given["title"], given.get("body", ""))
        pull.branch, pull.base, pull.draft = given["head"], given["base"], given.get("draft", False)
        self._open(pull)
        return web.json_response(self._described(pull), status=201)

    async def list_files(self, request: web.Request, token: Token) -> web.Response:
        shown, headers = page(request, self._files(self._pull(request, token))[:3000])
        return web.json_response(shown, headers=headers)

    async def list_reviews(self, request: web.Request, token: Token) -> web.Response:
        return self._remarks(request, self._pull(request, token), "review")

    async def list_line_comments(self, request: web.Request, token: Token) -> web.Response:
        return self._remarks(request, self._pull(request, token), "line")

    async def create_review(self, request: web.Request, token: Token) -> web.Response:
        self._changeable(request, token)
        pull, given, login = self._pull(request, token), await request.json(), token.person.name
        event, body = given.get("event"), given.get("body", "")
        if event in ("REQUEST_CHANGES", "COMMENT") and not body:
            raise refusal(422, "Unprocessable Entity")
        if event in ("APPROVE", "REQUEST_CHANGES") and pull.author == login:
            raise refusal(422, "Unprocessable Entity")
        pull.reviewers = [each for each in pull.reviewers if each != login]
        commit = given.get("commit_id") or self.head_of(pull)
        return self._post(pull, Remark("review", login, body, state=STATES[event], commit=commit), 200)

    async def list_check_runs(self, request: web.Request, token: Token) -> web.Response:
        checks = [check for pull in self._at_commit(request, token) for check in pull.checks]
        shown, headers = page(request, checks)
        runs = [thread_shapes.check_run(self.url, request.match_info["sha"], check) for check in shown]
        return web.json_response({"total_count": len(checks), "check_runs": runs}, headers=headers)

    async def combined_status(self, request: web.Request, token: Token) -> web.Response:
        states = {name: state for pull in self._at_commit(request, token) for name, state in pull.statuses.items()}
        seen = set(states.values())
        state = "failure" if seen & {"failure", "error"} else "success" if seen == {"success"} else "pending"
        return web.json_response(
            {"state": state, "sha": request.match_info["sha"], "total_count": len(states)}
            | {"statuses": [thread_shapes.status(self.url, *status) for status in states.items()]}
            | {"repository": shapes.repository(self.url, self._repository(request, token))}
            | dict.fromkeys(["url", "commit_url"], str(request.url))
        )

    async def list_annotations(self, request: web.Request, token: Token) -> web.Response:
        checks = (check for pull in self._pulls(request, token) for check in pull.checks)
        notes = [note for check in checks if str(check.id) == request.match_info["id"] for note in check.notes]
        shown, headers = page(request, notes)
        return web.json_response([thread_shapes.annotation(self.url, *note) for note in shown], headers=headers)

    def _pulls(self, request: web.Request, token: Token) -> list[Pull]:
        name = self._repository(request, token).full_name
        return [thread for thread in self.threads if isinstance(thread, Pull) and thread.repository == name]

    def _at_commit(self, request: web.Request, token: Token) -> list[Pull]:
        return [pull for pull in self._pulls(request, token) if self.head_of(pull) == request.match_info["sha"]]

    def _pull(self, request: web.Request, token: Token) -> Pull:
        if not isinstance(thread := self._thread(request, token), Pull):
            raise refusal(404, "Not Found")
        return thread

    def _files(self, pull: Pull) -> list[JSON]:
        if pull.changes is not None:
            return [thread_shapes.changed_file(self.url, path, *texts) for path, texts in pull.changes.items()]
        store = self.git(pull.repository)
        if not (head := store.branches.get(pull.branch)):
            return []
        return self._changed_files(store, store.text("merge-base", pull.base, head), head)

    def _described(self, pull: Pull) -> JSON:
        return thread_shapes.pull(self.url, self.find(pull.repository), pull, self.head_of(pull), self._files(pull))

"""Fetching with git, and the API that makes blobs, trees, commits and branches."""

import base64
from subprocess import CalledProcessError

from aiohttp import web

from assistant.demo.github import shapes, thread_shapes
from assistant.demo.github.access import REPOSITORY, GitHubAccess, refusal
from assistant.demo.github.git_store import GitStore
from assistant.demo.oauth import Token
from assistant.demo.service import JSON, Refusal


class GitHubGitData(GitHubAccess):
    def reset(self) -> None:
        super().reset()
        for store in getattr(self, "_stores", {}).values():
            store.close()
        self._stores: dict[str, GitStore] = {}

    def git_routes(self) -> list[web.RouteDef]:
        return [
            web.get("/{owner}/{repo}/info/refs", self.upload_pack),
            web.post("/{owner}/{repo}/git-upload-pack", self.upload_pack),
            web.post(f"{REPOSITORY}/git/blobs", self._signed_in(self.create_blob)),
            web.post(f"{REPOSITORY}/git/trees", self._signed_in(self.create_tree)),
            web.post(f"{REPOSITORY}/git/commits", self._signed_in(self.create_commit)),
            web.get(f"{REPOSITORY}/git/commits/{{sha}}", self._signed_in(self.get_commit)),
            web.post(f"{REPOSITORY}/git/refs", self._signed_in(self.create_ref)),
            web.get(f"{REPOSITORY}/git/ref/heads/{{branch:.+}}", self._signed_in(self.get_ref)),
            web.patch(f"{REPOSITORY}/git/refs/heads/{{branch:.+}}", self._signed_in(self.update_ref)),
            web.delete(f"{REPOSITORY}/git/refs/heads/{{branch:.+}}", self._signed_in(self.delete_ref)),
            web.get(f"{REPOSITORY}/compare/{{range:.+}}", self._signed_in(self.compare)),
        ]

    def git(self, full_name: str) -> GitStore:
        """Made when it is first needed, as most uses of the practice GitHub need no git."""
        if full_name not in self._stores:
            self._stores[full_name] = GitStore(self.find(full_name).files)
        return self._stores[full_name]

    async def upload_pack(self, request: web.Request) -> web.Response:
        name = "{owner}/{repo}".format_map(request.match_info).removesuffix(".git")
        login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        token = self.access_tokens.get(login.partition(":")[2])
        if token and self._behind_sso(request.match_info["owner"], token):
            said = f"The `{request.match_info['owner']}' organization has enabled or enforced SAML SSO."
            raise Refusal(403, said, {"Content-Type": "text/plain"})
        visible = self._visible(token) if token else [repo for repo in self.repositories if not repo.private]
        if name not in [repo.full_name for repo in visible]:
            raise Refusal(404 if token else 401, "Repository not found.", {"Content-Type": "text/plain"})
        store, first = self.git(name), request.method == "GET"
        options = ["--stateless-rpc", *["--advertise-refs"] * first, str(store.folder)]
        protocol = request.headers.get("Git-Protocol", "")
        sent = store.run("upload-pack", *options, given=await request.read(), GIT_PROTOCOL=protocol)
        kind = f"application/x-git-upload-pack-{'advertisement' if first else 'result'}"
        return web.Response(body=b"001e# service=git-upload-pack\n0000" * first + sent, content_type=kind)

    async def create_blob(self, request: web.Request, token: Token) -> web.Response:
        store, given = self._pushable(request, token), await request.json()
        content = base64.b64decode(given["content"]) if given.get("encoding") == "base64" else given["content"].encode()
        return web.json_response({"sha": store.blob(content), "url": str(request.url)}, status=201)

    async def create_tree(self, request: web.Request, token: Token) -> web.Response:
        store, given = self._pushable(request, token), await request.json()
        if "workflow" not in token.scopes and any(e["path"].startswith(".github/workflows/") for e in given["tree"]):
            raise refusal(404, "Not Found")
        entries = [
            (
                entry["path"],
                entry["mode"],
                store.blob(entry["content"].encode()) if "content" in entry else entry["sha"],
            )
            for entry in given["tree"]
        ]
        sha = store.tree(given.get("base_tree"), entries)
        return web.json_response({"sha": sha, "tree": [], "truncated": False}, status=201)

    async def create_commit(self, request: web.Request, token: Token) -> web.Response:
        store, given = self._pushable(request, token), await request.json()
        sha = store.commit(given["tree"], given.get("parents", []), given["message"], token.person.name)
        return web.json_response(self._commit(store, sha), status=201)

    async def get_commit(self, request: web.Request, token: Token) -> web.Response:
        store = self.git(self._repository(request, token).full_name)
        return web.json_response(self._commit(store, request.match_info["sha"]))

    async def get_ref(self, request: web.Request, token: Token) -> web.Response:
        return self._ref(self.git(self._repository(request, token).full_name), request.match_info["branch"])

    async def create_ref(self, request: web.Request, token: Token) -> web.Response:
        store, given = self._pushable(request, token), await request.json()
        if (branch := given["ref"].removeprefix("refs/heads/")) in store.branches:
            raise refusal(422, "Reference already exists")
        store.run("update-ref", given["ref"], given["sha"])
        return self._ref(store, branch, 201)

    async def update_ref(self, request: web.Request, token: Token) -> web.Response:
        store, given, branch = self._pushable(request, token), await request.json(), request.match_info["branch"]
        if branch not in store.branches:
            raise refusal(422, "Reference does not exist")
        if not given.get("force") and store.text("rev-list", f"{given['sha']}..refs/heads/{branch}"):
            raise refusal(422, "Update is not a fast forward")
        store.run("update-ref", f"refs/heads/{branch}", given["sha"])
        return self._ref(store, branch)

    async def delete_ref(self, request: web.Request, token: Token) -> web.Response:
        self._pushable(request, token).run("update-ref", "-d", f"refs/heads/{request.match_info['branch']}")
        return web.Response(status=204)

    async def compare(self, request: web.Request, token: Token) -> web.Response:
        store = self.git(self._repository(request, token).full_name)
        base, _, head = request.match_info["range"].partition("...")
        try:
            fork = store.text("merge-base", "--", base, head)
        except CalledProcessError:
            raise refusal(404, "Not Found") from None
        behind, ahead = map(int, store.text("rev-list", "--left-right", "--count", f"{base}...{head}").split())
        status = ["identical", "ahead", "behind", "diverged"][bool(ahead) + 2 * bool(behind)]
        return web.json_response(
            dict.fromkeys(["url", "html_url", "permalink_url", "diff_url", "patch_url"], str(request.url))
            | {"base_commit": self._listed(store, base), "merge_base_commit": self._listed(store, fork)}
            | {"status": status, "ahead_by": ahead, "behind_by": behind, "total_commits": ahead, "commits": []}
            | {"files": self._changed_files(store, fork, head)}
        )

    def _changed_files(self, store: GitStore, before: str, after: str) -> list[JSON]:
        return [
            thread_shapes.changed_file(self.url, path, store.read(before, path), store.read(after, path))
            for path in store.changed(before, after)
        ]

    def _pushable(self, request: web.Request, token: Token) -> GitStore:
        return self.git(self._changeable(request, token, pushing=True).full_name)

    def _ref(self, store: GitStore, branch: str, status: int = 200) -> web.Response:
        if not (sha := store.branches.get(branch)):
            raise refusal(404, "Not Found")
        target = {"type": "commit", "sha": sha, "url": self.url}
        described = {"ref": f"refs/heads/{branch}", "node_id": sha, "url": self.url, "object": target}
        return web.json_response(described, status=status)

    def _commit(self, store: GitStore, revision: str) -> JSON:
        try:
            shown = store.text("show", "--no-patch", "--format=%H%n%T%n%P%n%an%n%ae%n%B", revision, "--")
        except CalledProcessError:
            raise refusal(404, "Not Found") from None
        sha, tree, parents, name, email, message = shown.split("\n", 5)
        links = dict.fromkeys(["url", "html_url"], self.url)
        unsigned = {"verified": False, "reason": "unsigned", "signature": None, "payload": None, "verified_at": None}
        return {
            **links,
            **{role: {"name": name, "email": email, "date": shapes.CREATED} for role in ("author", "committer")},
            "sha": sha,
            "node_id": sha,
            "message": message,
            "tree": {"sha": tree, "url": self.url},
            "parents": [links | {"sha": parent} for parent in parents.split()],
            "verification": unsigned,
        }

    def _listed(self, store: GitStore, revision: str) -> JSON:
        commit = self._commit(store, revision)
        unknown = dict.fromkeys(["author", "committer"])
        return commit | unknown | {"comments_url": self.url, "commit": commit | {"comment_count": 0}}

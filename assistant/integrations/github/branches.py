"""One branch of a repository: what stands on it, and the requests that put a commit and a pull request there."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from assistant.identity.client import Api
from assistant.identity.errors import ServiceError
from assistant.integrations.github.common import SERVICE, parse_list
from assistant.integrations.github.publishing import receipt
from assistant.integrations.github.pulls import File, Pull
from assistant.integrations.github.repositories import Repository
from assistant.integrations.replies import M, parse

Change = tuple[str, str, str | None, bytes | None]  # A path, its mode, its blob (None deletes), and any new content.


class GitObject(BaseModel):
    sha: str


class Ref(BaseModel):
    object: GitObject


class Commit(GitObject):
    message: str
    tree: GitObject


class Comparison(BaseModel):
    status: str  # "identical", "ahead", "behind" or "diverged"
    files: list[File] = []  # The first 300.


@dataclass(frozen=True)
class Branch:
    api: Api
    repo: Repository
    name: str

    def tip(self) -> str:
        """Nothing if there is no such branch."""
        ref = self._find(Ref, "git", "ref", "heads", *self.name.split("/"))
        return ref.object.sha if ref else ""

    def commit(self, sha: str) -> Commit:
        return parse(Commit, self.api.get(*self.repo.segments, "git", "commits", sha), SERVICE)

    def since(self, commit: str) -> Comparison | None:
        """None if the two have no history in common."""
        return self._find(Comparison, "compare", f"{commit}...{self.tip()}", per_page=1)

    def pull_request(self) -> Pull | None:
        """The open one from this branch, or else the newest."""
        params = {"head": f"{self.repo.full_name.partition('/')[0]}:{self.name}", "state": "all"}
        pulls = parse_list(Pull, self.api.get(*self.repo.segments, "pulls", params=params))
        return min(pulls, key=lambda pull: pull.state != "open", default=None)

    def store_tree(self, base: str, changes: Iterable[Change]) -> str:
        entries = [
            {"path": path, "mode": mode, "type": "blob"} | self._stored(blob, content)
            for path, mode, blob, content in changes
        ]
        return self._store("trees", base_tree=base, tree=entries)

    def store_commit(self, tree: str, parent: str, message: str) -> str:
        return self._store("commits", message=message, tree=tree, parents=[parent])

    def create(self, commit: str) -> None:
        self.api.post(*self.repo.segments, "git", "refs", json={"ref": f"refs/heads/{self.name}", "sha": commit})

    def advance(self, commit: str) -> None:
        self.api.request("PATCH", *self._ref, json={"sha": commit, "force": False})

    def delete(self) -> None:
        self.api.request("DELETE", *self._ref)

    def open_draft(self, base: str, title: str, body: str) -> Pull:
        sent = {"head": self.name, "base": base, "title": title, "body": body, "draft": True}
        return receipt(Pull, self.api.post(*self.repo.segments, "pulls", json=sent))

    @property
    def _ref(self) -> list[str]:
        return [*self.repo.segments, "git", "refs", "heads", *self.name.split("/")]

    def _stored(self, blob: str | None, content: bytes | None) -> dict[str, str | None]:
        """Text goes along with the tree, as GitHub lets a person create only 80 things a minute."""
        if content is None:
            return {"sha": blob}
        text = content.decode(errors="ignore")
        if text and "\0" not in text and text.encode() == content:
            return {"content": text}
        return {"sha": self._store("blobs", content=base64.b64encode(content).decode(), encoding="base64")}

    def _store(self, kind: str, **fields: Any) -> str:
        return parse(GitObject, self.api.post(*self.repo.segments, "git", kind, json=fields), SERVICE).sha

    def _find(self, shape: type[M], *segments: str, **params: Any) -> M | None:
        try:
            return parse(shape, self.api.get(*self.repo.segments, *segments, params=params), SERVICE)
        except ServiceError as error:
            if error.status == 404:
                return None
            raise

"""A practice repository as a real bare one, so that git can fetch from it and judge what was written to it."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from assistant.demo.github import shapes
from assistant.demo.github.content import Entry, Submodule, Symlink


class GitStore:
    def __init__(self, files: dict[str, Entry]) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="deputy-practice-")
        self.folder = Path(self._temporary.name)
        self.run("init", "--bare", "--template=", "--initial-branch=main")
        self.run("config", "uploadpack.allowAnySHA1InWant", "true")
        self.commit_files("main", files)

    def close(self) -> None:
        self._temporary.cleanup()

    def run(self, *arguments: str, given: bytes = b"", author: str = "contoso", **variables: str) -> bytes:
        # With a fixed date, a restart of the demo gives the commit that earlier tasks started from.
        who = {"NAME": author, "EMAIL": f"{author}@contoso.example", "DATE": shapes.CREATED}
        variables |= {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in who.items()}
        variables |= {"PATH": os.environ["PATH"], "GIT_DIR": str(self.folder), "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(["git", *arguments], input=given, env=variables, capture_output=True, check=True).stdout

    def text(self, *arguments: str, given: bytes = b"", author: str = "contoso") -> str:
        return self.run(*arguments, given=given, author=author).decode().strip()

    @property
    def branches(self) -> dict[str, str]:
        listed = self.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    def blob(self, content: bytes) -> str:
        return self.text("hash-object", "-w", "--stdin", given=content)

    def tree(self, base: str | None, entries: Iterable[tuple[str, str, str | None]]) -> str:
        """Each entry is a path, a mode and an object, or None to delete it."""
        self.run("read-tree", base or "--empty")
        lines = (f"{mode if sha else 0} {sha or '0' * 40}\t{path}\0" for path, mode, sha in entries)
        self.run("update-index", "-z", "--index-info", given="".join(lines).encode())
        return self.text("write-tree")

    def commit(self, tree: str, parents: Iterable[str], message: str, author: str = "contoso") -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        return self.text("commit-tree", tree, *options, given=message.encode(), author=author)

    def commit_files(self, branch: str, files: dict[str, Entry]) -> str:
        """As someone else's push does."""
        head = self.branches.get(branch)
        tree = self.tree(head, [(path, *self._stored(entry)) for path, entry in files.items()])
        commit = self.commit(tree, [head] if head else [], "Add files")
        self.run("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def changed(self, before: str, after: str) -> list[str]:
        return self.text("diff", "--name-only", "--no-renames", "-z", before, after).split("\0")[:-1]

    def read(self, commit: str, path: str) -> str:
        """Empty if there is no such file."""
        found = self.run("cat-file", "--batch", given=f"{commit}:{path}\n".encode())
        return found.partition(b"\n")[2][:-1].decode(errors="replace")

    def _stored(self, entry: Entry) -> tuple[str, str]:
        if isinstance(entry, Submodule):
            return "160000", "5" * 40
        if isinstance(entry, Symlink):
            return "120000", self.blob(entry.target.encode())
        return "100644", self.blob(shapes.data(entry))

"""A task's patch applied to its base commit by git itself, in a scratch repository where no file is checked out."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from approvals.base.errors import Invalid, TooLarge
from approvals.base.phrases import phrase
from sandbox.workspace import repositories
from sandbox.workspace.archives import MB
from sandbox.workspace.repositories import GitFailed, Repository

MAX_CONTENT_MB = 20
SECONDS = 300


class Entry(NamedTuple):
    path: str
    mode: str
    blob: str | None  # None if the file is deleted.
    content: bytes | None  # None if the base has this blob already.


class Tree(NamedTuple):
    id: str
    base: str  # The base commit's tree.
    changes: list[Entry]


def patched(url: str, commit: str, patch: bytes, sign: Callable[[str], str]) -> Tree:
    deadline = time.monotonic() + SECONDS

    def pulse() -> None:
        if time.monotonic() > deadline:
            raise Invalid(phrase("It took more than %(seconds)s seconds.", seconds=SECONDS))

    with repositories.fetched(url, commit, sign, pulse) as (repository, _):
        (repository.folder / "changes.patch").write_bytes(patch)
        try:
            base = repository.git("rev-parse", f"{commit}^{{tree}}").decode().strip()
            repository.git("read-tree", base)
            repository.git("apply", "--cached", "--whitespace=nowarn", "changes.patch")
            tree = repository.git("write-tree").decode().strip()
            return Tree(tree, base, list(_changes(repository, base, tree)))
        except GitFailed as error:
            raise Invalid(phrase("The patch does not apply to its base commit: %(error)s", error=error)) from None
        except UnicodeDecodeError:
            raise Invalid(phrase("The patch names a file whose name is not UTF-8.")) from None


def _changes(repository: Repository, before: str, after: str) -> Iterator[Entry]:
    fields = repository.git("diff-tree", "-r", "-z", "--no-renames", before, after).decode().split("\0")
    rows = [(path, *line.lstrip(":").split()) for line, path in zip(fields[::2], fields[1::2], strict=False)]
    known, room = {old_blob for _, _, _, old_blob, _, _ in rows}, MAX_CONTENT_MB * MB
    for path, old_mode, mode, _, blob, status in rows:
        if status == "D":
            yield Entry(path, old_mode, None, None)
        elif blob in known:
            yield Entry(path, mode, blob, None)
        elif (room := room - int(repository.git("cat-file", "-s", blob))) < 0:
            raise TooLarge(phrase("The changed files have more than %(limit)s MB together.", limit=MAX_CONTENT_MB))
        else:
            yield Entry(path, mode, blob, repository.git("cat-file", "blob", blob))

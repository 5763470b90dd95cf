"""The four kinds of workspace: what is checked and kept at submission, and what the worker fetches later."""

import base64
import binascii
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from approvals.base.errors import Invalid, TooLarge
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from sandbox import journal
from sandbox.models import Artifact, Task
from sandbox.provider import provider
from sandbox.spec import Workspace
from sandbox.workspace import archives, downloads, earlier, folders, repositories

MAX_INLINE_MB = 50
# For each kind: the fields of which it needs exactly one, and those that it may have besides.
FIELDS = {
    "empty": ((), ()),
    "tarball": (("tarball_inline_b64", "tarball_url"), ()),
    "git": (("url",), ("sha", "subpath")),
    "local": (("local_path",), ()),
}


def check(workspace: Workspace) -> None:
    needed, optional = FIELDS[workspace.kind]
    given = {name for name, value in workspace if value and name != "kind"}
    if stray := given - {*needed, *optional}:
        raise Invalid(f"workspace.{min(stray)} does not go with the kind {workspace.kind!r}.")
    if needed and len(given & set(needed)) != 1:
        raise Invalid(f"workspace: the kind {workspace.kind!r} needs {' or else '.join(needed)}.")
    if url := workspace.url or workspace.tarball_url:
        downloads.checked(url)


def keep(workspace: Workspace, name: str, any_folder: bool) -> str:
    """Put an upload or a local folder into the storage, where every worker can read it. Gives its name there."""
    if workspace.tarball_inline_b64:
        upload = io.BytesIO(_decode(workspace.tarball_inline_b64))
        archives.check(upload)
        return default_storage.save(name, File(upload))
    if workspace.local_path:
        with tempfile.TemporaryFile() as packed:
            folders.pack(Path(workspace.local_path) if any_folder else folders.allowed(workspace.local_path), packed)
            return default_storage.save(name, File(packed))
    return ""


def _decode(text: str) -> bytes:
    try:
        content = base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        raise Invalid("workspace.tarball_inline_b64 is not base64.") from None
    if len(content) > MAX_INLINE_MB << 20:
        raise TooLarge(
            phrase(
                "The archive is larger than the limit of %(max_inline_mb)s MB. Give a tarball_url instead.",
                max_inline_mb=MAX_INLINE_MB,
            )
        )
    return content


def fetch(task: Task, target: IO[bytes], pulse: Callable[[], None]) -> tuple[str, list[str]]:
    """Write the files that the patch will be made against as a safe tar. `pulse` may raise to stop it.

    Gives their commit, if they have one, and the links that were left out.
    """
    workspace, commit = task.spec.workspace, ""
    if workspace.kind == "empty":
        return "", []
    if task.first_id and earlier.keeps_its_base(task):
        return "", earlier.export(task, Artifact.Type.BASE, target)

    def sign(url: str) -> str:
        authorization = provider().git_authorization(task.user, url)
        journal.record("sandbox.source", task, outcome="allowed", recipients=[url], signed_in=bool(authorization))
        return authorization

    with default_storage.open(task.source) if task.source else tempfile.TemporaryFile() as raw:
        if workspace.url:
            commit = repositories.export(
                workspace.model_copy(update={"sha": task.base_commit or workspace.sha}), raw, sign, pulse
            )
        elif workspace.tarball_url:
            host = downloads.checked(workspace.tarball_url).netloc.decode()  # The rest of the URL may be a secret.
            journal.record("sandbox.source", task, outcome="allowed", recipients=[host], signed_in=False)
            downloads.download(workspace.tarball_url, raw, pulse)
        with long_call():
            return commit, archives.rewrite(raw, target, foreign=workspace.kind == "tarball")

"""One commit of a repository as an archive. git works in a bare scratch folder that no sandbox ever sees."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from django.utils.translation import gettext_noop

from approvals.base import outgoing
from approvals.base.errors import Invalid
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from sandbox.spec import Workspace
from sandbox.workspace import archives, downloads

INHERITED = re.compile(r"PATH|SSL_CERT_DIR|GIT_SSL_CAPATH")
# As options, because git before 2.31 ignores settings in the environment, and would follow a redirect anywhere.
GIT = ("git", "-c", "http.followRedirects=false", "-c", "gc.auto=0", "-c", "fetch.unpackLimit=1")
DISCOVERY = "/info/refs?service=git-upload-pack"
# The archive must hold the committed bytes, or the patch would not apply to them.
VERBATIM = "* -export-ignore -export-subst -text -ident -filter -working-tree-encoding\n"


class GitFailed(Exception):
    pass


class Repository:
    def __init__(self, folder: Path, pulse: Callable[[], None]) -> None:
        self.folder, self.pulse = folder, pulse
        self.git("init", "--bare", "--template=")
        (folder / "info").mkdir(exist_ok=True)
        (folder / "info/attributes").write_text(VERBATIM)

    def git(self, *arguments: str, url: str = "", authorization: str = "") -> bytes:
        environment = {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)} | {
            "GIT_DIR": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "http:https",
        }
        if url:
            environment |= self._way_to(url)
        if authorization:  # Through the environment, since anyone on the host can read a command line.
            header = {"GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": f"Authorization: {authorization}"}
            environment |= {"GIT_CONFIG_COUNT": "1", **header}
        with tempfile.TemporaryFile(dir=self.folder) as said, tempfile.TemporaryFile(dir=self.folder) as printed:
            process = subprocess.Popen(
                [*GIT, *arguments],
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=said,
                start_new_session=True,
            )
            if self._wait(process):
                said.seek(0)
                raise GitFailed(" ".join(said.read(500).decode(errors="replace").split()))
            printed.seek(0)
            return printed.read()

    def _way_to(self, url: str) -> dict[str, str]:
        """The proxy and the trust of Deputy's other clients. What the operator has told git to trust holds too."""
        trusted, bundles = self.folder / "trusted.pem", (outgoing.ca_bundle(), os.environ.get("GIT_SSL_CAINFO", ""))
        trusted.write_bytes(b"\n".join(Path(name).read_bytes() for name in set(bundles) if Path(name).is_file()))
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), outgoing.proxy_for(url) or "")
        return proxies | dict.fromkeys(("GIT_SSL_CAINFO", "GIT_PROXY_SSL_CAINFO"), str(trusted))

    def _wait(self, process: subprocess.Popen[bytes]) -> int:
        try:
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired), long_call():
                    return process.wait(0.2)
                self.pulse()
                with contextlib.suppress(FileNotFoundError):
                    archives.check_size(max(path.stat().st_size for path in self.folder.rglob("*")), 0)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def fetch(self, url: str, revision: str, authorization: str) -> str:
        """Fetch as little as the server allows, and give the name that the commit then has."""
        try:
            self.git("fetch", "-q", "--no-tags", "--depth=1", "--", url, revision, url=url, authorization=authorization)
            return "FETCH_HEAD"
        except GitFailed as error:
            # A shortened id, or a server that gives only whole histories.
            if not re.search("remote ref|shallow|unadvertised|not our ref", str(error)):
                raise
        refs = ("+HEAD:refs/heads/default", "+refs/heads/*:refs/remotes/*")
        self.git("fetch", "-q", "--tags", "--", url, *refs, url=url, authorization=authorization)
        return "refs/heads/default" if revision == "HEAD" else revision


@contextlib.contextmanager
def fetched(
    url: str, revision: str, sign: Callable[[str], str], pulse: Callable[[], None]
) -> Iterator[tuple[Repository, str]]:
    """A scratch repository, and the commit's name in it. `sign` gives the Authorization header for a URL."""
    if not shutil.which("git"):
        raise Invalid(phrase("git is not installed where Deputy's worker runs. Install it there."))
    url = str(downloads.checked(url).copy_with(query=None)).rstrip("/")
    with tempfile.TemporaryDirectory(prefix="deputy-fetch-") as folder:
        repository = Repository(Path(folder), pulse)
        yield repository, _fetch(repository, url, revision, sign)


def export(workspace: Workspace, target: IO[bytes], sign: Callable[[str], str], pulse: Callable[[], None]) -> str:
    """Write the commit's files as a tar, and give its id."""
    revision = workspace.sha or "HEAD"
    with fetched(workspace.url, revision, sign, pulse) as (repository, commit):
        try:
            commit_id = repository.git("rev-parse", "--verify", f"{commit}^{{commit}}").decode().strip()
            repository.git("archive", "--format=tar", "--output=files.tar", f"{commit}:{workspace.subpath}")
        except GitFailed:
            if subpath := workspace.subpath:
                raise Invalid(
                    phrase(
                        "The repository has no folder '%(subpath)s' at %(revision)s.",
                        subpath=subpath,
                        revision=revision,
                    )
                ) from None
            raise Invalid(phrase("The repository has no '%(revision)s'.", revision=revision)) from None
        with (repository.folder / "files.tar").open("rb") as files:
            shutil.copyfileobj(files, target)
    return commit_id


def _fetch(repository: Repository, url: str, revision: str, sign: Callable[[str], str], follow: bool = True) -> str:
    try:
        return repository.fetch(url, revision, sign(url))
    except GitFailed as error:
        said = str(error)
    if follow and re.search(r"error: 30\d|unable to access(?!.*returned error)", said):
        # This finds where it has moved, or else names the fault of the connection, which git words by its build.
        with downloads.opened(url + DISCOVERY) as response:
            moved = str(response.url).removesuffix(DISCOVERY)
        if moved != url:
            return _fetch(repository, str(downloads.checked(moved)), revision, sign, follow=False)
    if "SAML SSO" in said:
        message = gettext_noop("The owner of %(url)s requires single sign-on (SSO). Authorise your token for it there.")
        raise Invalid(phrase(message, url=url))
    if re.search(r"could not read Username|Authentication failed|not found|error: 40[13]", said):
        raise Invalid(
            phrase("%(url)s does not exist, or it is private and your connected account cannot read it.", url=url)
        )
    raise Invalid(phrase("The repository could not be fetched: %(said)s", said=said))

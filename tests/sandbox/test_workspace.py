import base64
import gzip
import io
import os
import tarfile

import pytest

from approvals.audit.models import Entry
from approvals.base.errors import Invalid, TooLarge
from assistant.identity import connections
from config import environment
from sandbox.workspace import archives, sources
from sandbox.workspace.downloads import HostRefused
from tests.sandbox.driving import CALC, archive, git, inline, lay_out, link
from tests.sandbox.listeners import Listener

PROJECT = {**CALC, "docs/notes.txt": "notes\n"}


def contents(packed):
    packed.seek(0)
    with tarfile.open(fileobj=packed) as tar:
        return {one.name: one.linkname or tar.extractfile(one).read().decode() for one in tar if not one.isdir()}


def rewritten(data):
    archives.rewrite(io.BytesIO(data), target := io.BytesIO(), foreign=True)
    return contents(target)


@pytest.fixture
def fetch(alice, submit):
    def fetch(**workspace):
        sources.fetch(submit(alice, workspace=workspace), target := io.BytesIO(), lambda: None)
        return contents(target)

    return fetch


@pytest.fixture
def server(settings):
    with Listener() as server:
        settings.DEPUTY_SANDBOX_SOURCE_HOSTS = [server.host]
        yield server


@pytest.fixture
def repository(server, tmp_path):
    folder = lay_out(tmp_path / "project", PROJECT)
    (folder / "away").symlink_to(tmp_path)
    for command in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(folder, *command)
    server.repositories = tmp_path
    return folder


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
@pytest.mark.parametrize("top", ["", "./", "project-1.0/"])
def test_an_archive_from_a_mac_or_with_a_top_folder_gives_the_same_files(mode, top):
    litter = {"._project": "x", f"{top}._calc.py": "x", "__MACOSX/calc.py": "x", f"{top}.git/config": "x"}
    assert rewritten(archive({**{top + name: text for name, text in PROJECT.items()}, **litter}, mode)) == PROJECT


def test_links_that_stay_inside_are_kept():
    files = {"top/a/file": "text", "top/b/soft": link("../a/file"), "top/hard": link("top/a/file", tarfile.LNKTYPE)}
    assert rewritten(archive(files)) == {"a/file": "text", "b/soft": "../a/file", "hard": "a/file"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../escape": "x"}, "outside the workspace"),
        ({"a/../../escape": "x"}, "outside the workspace"),
        ({"/escape": "x"}, "outside the workspace"),
        ({"out": link("/somewhere")}, "link that leads outside"),
        ({"a/out": link("../../somewhere")}, "link that leads outside"),
        ({"top/out": link("../top")}, "link that leads outside"),
        ({"here": link("."), "out": link("here/..")}, "link that leads outside"),
        ({"loop": link("loop")}, "link that leads outside"),
        ({"door": link("docs"), "door/file": "x"}, "writes through a link"),
        ({"copy": link("/somewhere", tarfile.LNKTYPE)}, "outside the workspace"),
        ({"copy": link("missing", tarfile.LNKTYPE)}, "hard link"),
        ({"pipe": {"type": tarfile.FIFOTYPE}}, "device or a pipe"),
    ],
)
def test_an_archive_that_points_outside_is_refused(files, cause):
    with pytest.raises(Invalid, match=cause):
        rewritten(archive(files))


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.XHDTYPE])
def test_an_archive_that_would_unpack_past_the_limit_is_refused_by_its_header(kind):
    header = tarfile.TarInfo("huge")
    header.type, header.size = kind, 501 << 20
    with pytest.raises(TooLarge):
        rewritten(gzip.compress(header.tobuf() + bytes(1024)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"PK\x03\x04rest", "zip file"), (b"plain words", "not a complete"), (archive(PROJECT)[:-60], "not a complete")],
    ids=["zip", "text", "cut off"],
)
def test_what_is_no_archive_is_named(data, cause):
    with pytest.raises(Invalid, match=cause):
        rewritten(data)


def test_a_file_whose_time_is_no_number_is_kept():
    assert rewritten(archive({"a": {"pax_headers": {"mtime": "inf"}}, "b": {"pax_headers": {"mtime": "nan"}}})) == {
        "a": "",
        "b": "",
    }


def test_base64_may_have_line_breaks(fetch):
    assert fetch(kind="tarball", tarball_inline_b64=base64.encodebytes(archive(PROJECT)).decode()) == PROJECT
    assert fetch(**inline(PROJECT)) == PROJECT


def test_a_local_folder_is_copied_only_from_allowed_ones_and_no_link_is_followed(fetch, settings, tmp_path):
    project, secrets = (
        lay_out(tmp_path / "code/project", PROJECT),
        lay_out(tmp_path / "code-secrets", {"key": "secret"}),
    )
    settings.DEPUTY_SANDBOX_LOCAL_FOLDERS = [str(tmp_path / "code")]
    (project / "folder").symlink_to(secrets)
    (project / "file").symlink_to(secrets / "key")
    os.mkfifo(project / "pipe")

    assert fetch(kind="local", local_path=str(project)) == PROJECT
    for path in (secrets, project / "folder", project / "../../code-secrets"):
        with pytest.raises(Invalid, match="not within DEPUTY_SANDBOX_LOCAL_FOLDERS"):
            fetch(kind="local", local_path=str(path))


def test_deputys_own_keys_stay_out_of_a_folder_that_holds_them(fetch, settings, tmp_path):
    assert [settings.DEPUTY_DATA_DIR, environment.ENV_FILE] == settings.DEPUTY_SANDBOX_PRIVATE_PATHS
    project = lay_out(tmp_path, {**PROJECT, ".env": "DEPUTY_LLM_KEY=secret", "data/vault_keys": "secret"})
    settings.DEPUTY_SANDBOX_LOCAL_FOLDERS = [str(project)]
    settings.DEPUTY_SANDBOX_PRIVATE_PATHS = [project / "data", project / ".env"]
    assert fetch(kind="local", local_path=str(project)) == PROJECT


def test_a_repository_is_fetched_at_any_revision(fetch, server, repository):
    first, url = git(repository, "rev-parse", "HEAD"), f"{server.url}/project"
    git(lay_out(repository, {"new.txt": "new"}), "add", ".")
    git(repository, "commit", "-m", "Second")

    assert fetch(kind="git", url=url) == {**PROJECT, "new.txt": "new"}
    assert fetch(kind="git", url=url, sha=first) == fetch(kind="git", url=url, sha=first[:8]) == PROJECT
    assert fetch(kind="git", url=url, subpath="./docs/") == {"notes.txt": "notes\n"}
    with pytest.raises(Invalid, match="has no 'nowhere'"):
        fetch(kind="git", url=url, sha="nowhere")


def test_a_subpath_that_is_a_link_is_refused(fetch, server, repository):
    with pytest.raises(Invalid, match="no folder 'away'"):
        fetch(kind="git", url=f"{server.url}/project", subpath="away")


def test_a_private_repository_is_fetched_with_the_users_own_token(alice, fetch, server, repository, practice, settings):
    settings.DEPUTY_GITHUB_URL, server.demands = server.url, "a token"
    with pytest.raises(Invalid, match="it is private and your connected account cannot read it"):
        fetch(kind="git", url=f"{server.url}/project")

    issued = practice.github.issue("alice", scopes="repo")
    connections.import_tokens(alice, "github", issued)
    server.demands = "Basic " + base64.b64encode(f"x-access-token:{issued['access_token']}".encode()).decode()
    assert fetch(kind="git", url=f"{server.url}/project?tab=readme") == PROJECT
    logged = [(entry.recipients, entry.data["signed_in"]) for entry in Entry.objects.filter(event="sandbox.source")]
    assert logged == [([f"{server.url}/project"], False), ([f"{server.url}/project"], True)]


def test_a_download_is_audited_without_its_signature(fetch, server):
    server.pages["/files.tgz?signature=secret"] = archive(PROJECT)
    assert fetch(kind="tarball", tarball_url=f"{server.url}/files.tgz?signature=secret") == PROJECT
    assert Entry.objects.get(event="sandbox.source").recipients == [server.host]


def test_a_redirect_is_followed_only_to_an_allowed_host(fetch, server, repository):
    discovery = "/info/refs?service=git-upload-pack"
    with Listener() as forbidden:
        server.pages |= {
            "/files.tgz": archive(PROJECT),
            "/moved.tgz": "/files.tgz",
            "/away.tgz": f"{forbidden.url}/",
            f"/moved{discovery}": f"/project{discovery}",
            f"/away{discovery}": f"{forbidden.url}/project{discovery}",
        }
        assert fetch(kind="tarball", tarball_url=f"{server.url}/moved.tgz") == PROJECT
        assert fetch(kind="git", url=f"{server.url}/moved") == PROJECT
        with pytest.raises(HostRefused, match=forbidden.host):
            fetch(kind="tarball", tarball_url=f"{server.url}/away.tgz")
        with pytest.raises(HostRefused, match=forbidden.host):
            fetch(kind="git", url=f"{server.url}/away")
        assert forbidden.connections == 0


@pytest.mark.parametrize(("kind", "field", "path"), [("git", "url", "project"), ("tarball", "tarball_url", "a.tgz")])
def test_a_workspace_comes_through_the_companys_proxy_from_a_server_with_a_private_ca(
    fetch, server, repository, behind_tls, private_ca, proxy, settings, kind, field, path
):
    server.pages["/a.tgz"], settings.DEPUTY_SANDBOX_SOURCE_HOSTS = archive(PROJECT), ["localhost"]
    workspace = {"kind": kind, field: behind_tls(f"{server.url}/{path}", host="localhost")}
    proxy.use()
    with pytest.raises(Invalid, match="name that CA in DEPUTY_CA_FILE"):
        fetch(**workspace)

    private_ca.trust()
    assert fetch(**workspace) == PROJECT

    proxy.refusal = 403
    with pytest.raises(Invalid, match=r"The proxy refused to connect to it \(403\)"):
        fetch(**workspace)

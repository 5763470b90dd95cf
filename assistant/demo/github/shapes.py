"""Users, repositories and contents with every field that GitHub's API description requires."""

import base64
import hashlib
import zlib
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from assistant.demo.github.content import Entry, Repository, Submodule, Symlink
from assistant.demo.people import ORGANISATION, Person
from assistant.demo.service import JSON

CREATED = "2021-03-04T10:00:00Z"
INLINE_LIMIT = 2**20
USER_LINKS = "followers following gists starred subscriptions organizations repos events received_events"
REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors deployments "
    "downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels "
    "languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags "
    "teams trees"
)


def links_below(base: str, names: str) -> JSON:
    return {"url": base} | {f"{name}_url": f"{base}/{name}" for name in names.split()}


def ids(name: str) -> JSON:
    return {"id": zlib.crc32(name.encode()) % 90_000_000, "node_id": base64.b64encode(name.encode()).decode()}


def account(url: str, login: str) -> JSON:
    return {
        "login": login,
        "type": "Organization" if login == ORGANISATION else "User",
        "site_admin": False,
        "gravatar_id": "",
        "avatar_url": f"{url}/avatars/{login}",
        "html_url": f"{url}/{login}",
        **ids(login),
        **links_below(f"{url}/api/v3/users/{login}", USER_LINKS),
    }


def user(url: str, person: Person) -> JSON:
    return {
        **account(url, person.name),
        **dict.fromkeys(["email", "company", "location", "hireable", "bio"]),
        **dict.fromkeys(["public_gists", "followers", "following"], 0),
        "id": person.github_id,
        "user_view_type": "public",
        "name": person.full_name,
        "blog": "",
        "public_repos": 1,
        "created_at": CREATED,
        "updated_at": CREATED,
    }


def organisation(url: str) -> JSON:
    links = links_below(f"{url}/api/v3/orgs/{ORGANISATION}", "repos events hooks issues members public_members avatar")
    return {"login": ORGANISATION, "description": "Contoso", **ids(ORGANISATION), **links}


def repository(url: str, repo: Repository) -> JSON:
    pushed = f"{datetime.now(UTC) - timedelta(days=repo.days_idle, hours=2):%Y-%m-%dT%H:00:00Z}"
    page = f"{url}/{repo.full_name}"
    return {
        **ids(repo.full_name),
        **links_below(f"{url}/api/v3/repos/{repo.full_name}", REPOSITORY_LINKS),
        **dict.fromkeys(["html_url", "svn_url", "clone_url", "git_url", "ssh_url"], page),
        **dict.fromkeys(["homepage", "mirror_url", "license"]),
        **dict.fromkeys(["fork", "disabled", "has_pages", "has_discussions"], False),
        **dict.fromkeys(["has_projects", "has_wiki", "has_downloads"], True),
        **dict.fromkeys(["forks", "forks_count", "open_issues", "open_issues_count"], 0),
        **dict.fromkeys(["stargazers_count", "watchers", "watchers_count"], repo.stars),
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": account(url, repo.owner),
        "private": repo.private,
        "archived": repo.archived,
        "has_issues": repo.has_issues,
        "description": repo.description or None,
        "language": repo.language,
        "default_branch": "main",
        "size": len(repo.files),
        "created_at": CREATED,
        "updated_at": pushed,
        "pushed_at": pushed,
    }


def data(entry: Entry | None) -> bytes:
    return entry.encode() if isinstance(entry, str) else entry if isinstance(entry, bytes) else b""


def listed(url: str, repo: Repository, path: str) -> JSON:
    """An entry of a directory. There GitHub calls a submodule a file, for the sake of old clients."""
    entry = repo.files.get(path)
    kind = "dir" if entry is None else "symlink" if isinstance(entry, Symlink) else "file"
    sha = hashlib.sha1(path.encode() + data(entry)).hexdigest()
    api = f"{url}/api/v3/repos/{repo.full_name}"
    links = {
        "self": f"{api}/contents/{quote(path)}",
        "git": f"{api}/git/blobs/{sha}",
        "html": f"{url}/{repo.full_name}/{'tree' if entry is None else 'blob'}/main/{quote(path)}",
    }
    downloadable = entry is not None and not isinstance(entry, Submodule)
    return {
        "type": kind,
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": sha,
        "size": len(data(entry)),
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": f"{url}/raw/{repo.full_name}/main/{quote(path)}" if downloadable else None,
        "_links": links,
    }


def single(url: str, repo: Repository, path: str) -> JSON:
    entry, described = repo.files[path], listed(url, repo, path)
    if isinstance(entry, Symlink):
        return described | {"target": entry.target}
    if isinstance(entry, Submodule):
        return described | {"type": "submodule", "submodule_git_url": entry.url}
    if described["size"] > INLINE_LIMIT:
        return described | {"encoding": "none", "content": ""}
    return described | {"encoding": "base64", "content": base64.encodebytes(data(entry)).decode()}


def code_match(url: str, repo: Repository, path: str, fragment: str | None) -> JSON:
    entry = listed(url, repo, path)
    match = {name: entry[name] for name in ("name", "path", "sha", "url", "git_url", "html_url")}
    match |= {"repository": repository(url, repo), "score": 1.0}
    if fragment is not None:
        where = {"object_url": entry["url"], "object_type": "FileContent", "property": "content"}
        match["text_matches"] = [where | {"fragment": fragment, "matches": []}]
    return match

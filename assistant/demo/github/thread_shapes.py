"""Issues, pull requests, remarks and checks with every field that GitHub's API description requires."""

import difflib
from datetime import datetime

from assistant.demo.github import shapes
from assistant.demo.github.content import Repository
from assistant.demo.github.threads import Check, Pull, Remark, Thread
from assistant.demo.service import JSON

ANCHORS = {"comment": "issuecomment-", "review": "pullrequestreview-", "line": "discussion_r"}
LARGEST_PATCH = 500_000


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%dT%H:%M:%SZ}"


def _page(url: str, thread: Thread) -> str:
    return f"{url}/{thread.repository}/{'pull' if isinstance(thread, Pull) else 'issues'}/{thread.number}"


def _hrefs(link: str, names: str) -> JSON:
    return {"_links": {name: {"href": link} for name in names.split()}}


def issue(url: str, thread: Thread) -> JSON:
    repository, page = f"{url}/api/v3/repos/{thread.repository}", _page(url, thread)
    label = {"url": repository, "description": "", "color": "ededed", "default": False, "archived_by": None}
    described = {
        **shapes.ids(f"{thread.repository}#{thread.number}"),
        **shapes.links_below(f"{repository}/issues/{thread.number}", "comments events labels"),
        **dict.fromkeys(["assignee", "milestone"]),
        "repository_url": repository,
        "html_url": page,
        "number": thread.number,
        "title": thread.title,
        "body": thread.body or None,
        "user": shapes.account(url, thread.author),
        "author_association": "MEMBER",
        "labels": [label | shapes.ids(name) | {"name": name} for name in thread.labels],
        "state": "closed" if thread.closed else "open",
        "locked": thread.locked,
        "comments": sum(remark.kind == "comment" for remark in thread.remarks),
        "created_at": _time(thread.at),
        "updated_at": _time(thread.updated),
        "closed_at": _time(thread.updated) if thread.closed else None,
    }
    if isinstance(thread, Pull):
        links = dict.fromkeys(["url", "html_url", "diff_url", "patch_url"], page)
        merged_at = described["closed_at"] if thread.merged else None
        described |= {"draft": thread.draft, "pull_request": links | {"merged_at": merged_at}}
    return described


def pull(url: str, repo: Repository, thread: Pull, commit: str, files: list[JSON]) -> JSON:
    described, api = issue(url, thread), f"{url}/api/v3/repos/{repo.full_name}/pulls/{thread.number}"
    side = {"repo": shapes.repository(url, repo), "user": shapes.account(url, repo.owner)}
    return {
        **described,
        **shapes.links_below(api, "commits diff patch issue review_comment review_comments statuses"),
        **_hrefs(api, "comments commits statuses html issue review_comments review_comment self"),
        **dict.fromkeys(["merge_commit_sha", "auto_merge", "merged_by", "mergeable"]),
        "merged_at": described.pop("pull_request")["merged_at"],
        "merged": thread.merged,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "head": side | {"label": f"{repo.owner}:{thread.branch}", "ref": thread.branch, "sha": commit},
        "base": side | {"label": f"{repo.owner}:{thread.base}", "ref": thread.base, "sha": "0" * 40},
        "requested_reviewers": [shapes.account(url, login) for login in thread.reviewers],
        "commits": 1,
        "review_comments": sum(remark.kind == "line" for remark in thread.remarks),
        "changed_files": len(files),
        "additions": sum(file["additions"] for file in files),
        "deletions": sum(file["deletions"] for file in files),
    }


def changed_file(url: str, path: str, before: str, after: str) -> JSON:
    """GitHub gives no patch for a binary file or a very large one."""
    binary = "\0" in before + after
    lines = [] if binary else list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    patch = "\n".join(lines)
    return {
        **dict.fromkeys(["blob_url", "raw_url", "contents_url"], url),
        **({"patch": patch} if 0 < len(patch) <= LARGEST_PATCH else {}),
        "sha": "0" * 40,
        "filename": path,
        "status": "added" if not before else "removed" if not after else "modified",
        "additions": added,
        "deletions": removed,
        "changes": added + removed,
    }


def remark(url: str, thread: Thread, said: Remark) -> JSON:
    api = f"{url}/api/v3/repos/{thread.repository}"
    described = {
        "id": said.id,
        "node_id": str(said.id),
        "html_url": f"{_page(url, thread)}#{ANCHORS[said.kind]}{said.id}",
        "user": shapes.account(url, said.author),
        "author_association": "MEMBER",
        "body": said.body,
    }
    dates = dict.fromkeys(["created_at", "updated_at"], _time(said.at))
    if said.kind == "comment":
        return described | dates | {"url": api, "issue_url": f"{api}/issues/{thread.number}"}
    described |= _hrefs(api, "self html pull_request") | {"pull_request_url": api, "commit_id": said.commit}
    if said.kind == "review":
        return described | {"state": said.state} | ({} if said.state == "PENDING" else {"submitted_at": _time(said.at)})
    place = {"path": said.path, "line": said.line, "diff_hunk": "", "original_commit_id": said.commit}
    return described | dates | place | {"url": api, "pull_request_review_id": None}


def check_run(url: str, commit: str, check: Check) -> JSON:
    output = {"title": None, "summary": check.summary, "text": None, "annotations_count": len(check.notes)}
    return {
        **dict.fromkeys(["url", "html_url", "details_url"], f"{url}/runs/{check.id}"),
        **dict.fromkeys(["started_at", "completed_at", "external_id", "check_suite", "app"]),
        "id": check.id,
        "node_id": str(check.id),
        "head_sha": commit,
        "name": check.name,
        "status": "completed" if check.conclusion else "in_progress",
        "conclusion": check.conclusion,
        "output": output | {"annotations_url": url},
        "pull_requests": [],
    }


def annotation(url: str, path: str, line: int, message: str) -> JSON:
    unset = dict.fromkeys(["start_column", "end_column", "title", "raw_details"])
    place = {"path": path, "blob_href": url, "start_line": line, "end_line": line}
    return unset | place | {"annotation_level": "failure", "message": message}


def status(url: str, context: str, state: str) -> JSON:
    dates = dict.fromkeys(["created_at", "updated_at"], shapes.CREATED)
    unset = dict.fromkeys(["description", "target_url", "avatar_url"])
    return shapes.ids(context) | dates | unset | {"url": url, "context": context, "state": state}

"""Reading a pull request: an overview that fits one result, and each of its parts in full."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel

from assistant.identity.client import Api
from assistant.integrations import paging
from assistant.integrations.arguments import Slug
from assistant.integrations.github import checks, issues
from assistant.integrations.github.common import LARGEST_PAGE, SERVICE, Reading, client, listed, maybe_private
from assistant.integrations.github.issues import Account, Issue, Number, Remark
from assistant.integrations.github.repositories import Repository
from assistant.integrations.replies import compact, parse
from assistant.tools import UNLISTED, Context, Result, ToolError

JSON = dict[str, Any]
MOST_FILES = 3000  # GitHub lists no more.
# The overview's characters for each part. With the description they stay within one page.
ROOM = {"checks": 4500, "discussion": 4000, "files": 4000, "diffs": 8000}


class Branch(BaseModel):
    ref: str
    sha: str


class Base(Branch):
    repo: Repository


class Pull(Issue):
    head: Branch
    base: Base
    merged_at: AwareDatetime | None = None
    mergeable: bool | None = None  # None until GitHub has worked it out.
    requested_reviewers: list[Account] | None = None
    changed_files: int = 0
    additions: int = 0
    deletions: int = 0

    @property
    def segments(self) -> list[str]:
        return [*self.base.repo.segments, "pulls", str(self.number)]


class File(BaseModel):
    filename: str
    status: str
    additions: int = 0
    deletions: int = 0
    previous_filename: str | None = None
    patch: str | None = None


class GetPullRequest(Reading):
    """Read a pull request: its checks, reviews, discussion and diff."""

    owner: Slug
    repo: Slug
    number: Number
    # An overview that leaves something out says how to set these.
    file: Annotated[str, UNLISTED] = ""
    part: Annotated[Literal["", "checks", "discussion", "files"], UNLISTED] = ""
    page: Annotated[paging.Page, UNLISTED] = ""


def get_pull_request(context: Context, args: GetPullRequest) -> Result:
    api = client(context, args)
    with maybe_private(context):
        pull = parse(Pull, api.get("repos", args.owner, args.repo, "pulls", args.number), SERVICE)
    if args.file:
        shown = _one_file(api, pull, args.file, args.page)
    elif args.part:
        found = paging.take(_part(context, pull, args.part), dict, args.page, LARGEST_PAGE)
        shown = found.notes | {args.part: found.shown}
    else:
        shown = _overview(context, pull)
    repo = pull.base.repo
    head = issues.summary(pull, repo.full_name, context.user.zone) | {"commit": pull.head.sha[:7]}
    place: JSON = {"repository": repo.full_name, "public": not repo.private, "version": pull.head.sha}
    source = issues.source(pull, repo.full_name, shown, **place)
    return Result(head | compact(state=pull.merged_at and "merged") | shown, [source])


def _part(context: Context, pull: Pull, name: str) -> Iterable[JSON]:
    if name == "checks":
        return checks.read(context.api, pull.base.repo.segments, pull.head.sha)[1]
    if name == "files":
        return map(_counts, _files(context.api, pull))
    return issues.entries([issues.opening(pull), *_remarks(context.api, pull)], context.user.zone)


def _overview(context: Context, pull: Pull) -> JSON:
    api, description = context.api, pull.body or ""
    verdict, all_checks = checks.read(api, pull.base.repo.segments, pull.head.sha)
    remarks = _remarks(api, pull)
    said = list(issues.entries(remarks, context.user.zone))
    files = list(islice(_files(api, pull), LARGEST_PAGE))
    parts = {
        "checks": _fitting(all_checks, ROOM["checks"]),
        "discussion": _fitting(reversed(said), ROOM["discussion"])[::-1],
        "files": _fitting(map(_counts, files), ROOM["files"]),
    }
    totals = {"checks": len(all_checks), "discussion": len(said), "files": pull.changed_files}
    left_out = [
        f'{totals[name] - len(shown)} of {totals[name]} entries of the {name}: call again with part="{name}".'
        for name, shown in parts.items()
        if len(shown) < totals[name]
    ]
    if len(description) > issues.LONGEST_PIECE:
        left_out.append('The end of the description: call again with part="discussion".')
    if lacking := _add_diffs(files, parts["files"]):
        left_out.append(f"The diffs of {lacking} of the files listed: call again with file=PATH, for one at a time.")
    if pull.changed_files > MOST_FILES:
        left_out.append(f"GitHub lists only the first {MOST_FILES:,} files.")
    return compact(
        branch=pull.head.ref,
        into=pull.base.ref,
        has_conflicts=pull.mergeable is False,
        description=description[: issues.LONGEST_PIECE],
        changed=f"{pull.changed_files} files, +{pull.additions} -{pull.deletions}",
        checks_summary=verdict,
        reviews=_verdicts(remarks, pull.head.sha),
        awaits_review_by=[account.login for account in pull.requested_reviewers or ()],
        left_out=left_out,
        **parts,
    )


def _add_diffs(files: list[File], shown: list[JSON]) -> int:
    """Add each whole diff that fits, and count those that do not."""
    room, lacking = ROOM["diffs"], 0
    for file, entry in zip(files, shown, strict=False):
        if file.patch and (size := paging.size(file.patch)) <= room:
            entry["diff"], room = file.patch, room - size
        elif file.patch:
            lacking += 1
    return lacking


def _one_file(api: Api, pull: Pull, path: str, page: str) -> JSON:
    for file in _files(api, pull):
        if path.strip("/") in (file.filename, file.previous_filename):
            return _counts(file) | (paging.take_text("diff", file.patch, page) if file.patch else {})
    raise ToolError(f'The pull request does not change {path!r}. part="files" lists those that it does.')


def _files(api: Api, pull: Pull) -> Iterator[File]:
    return listed(api, File, *pull.segments, "files")


def _counts(file: File) -> JSON:
    lines = file.additions + file.deletions
    return compact(
        path=file.filename,
        change=f"{file.status} +{file.additions} -{file.deletions}",
        renamed_from=file.previous_filename,
        no_diff=not file.patch and ("too large for GitHub to show" if lines else "binary, or no line changed"),
    )


def _remarks(api: Api, pull: Pull) -> list[Remark]:
    """Oldest first. A review that was never submitted has no time, and is left out."""
    remarks = chain(
        listed(api, Remark, *pull.base.repo.segments, "issues", str(pull.number), "comments"),
        listed(api, Remark, *pull.segments, "comments"),
        (review for review in listed(api, Remark, *pull.segments, "reviews") if review.body or _decides(review)),
    )
    return sorted((remark for remark in remarks if remark.at), key=lambda remark: remark.at or pull.updated_at)


def _decides(remark: Remark) -> bool:
    return remark.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


def _verdicts(remarks: list[Remark], commit: str) -> list[str]:
    latest = {remark.author: remark for remark in remarks if _decides(remark)}
    return [
        f"{author}: {review.state.lower()}{'' if review.commit_id == commit else ', of an earlier commit'}"
        for author, review in latest.items()
    ]


def _fitting(entries: Iterable[JSON], room: int) -> list[JSON]:
    taken = []
    for entry in entries:
        if (room := room - paging.size(entry)) < 0:
            break
        taken.append(entry)
    return taken

"""Opening an issue, commenting and reviewing.

GitHub has no idempotency key, and nothing is added to the approved text. So a card is bound to the ids of the like
things that the person has written there before: after a crash, any other such thing is the one that Deputy wrote.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, TypeVar

from django.utils.translation import gettext_noop
from pydantic import Field, model_validator

from approvals.base.phrases import phrase
from approvals.preview import Caution, Fact, Preview
from assistant.integrations.arguments import Line, Slug, Words
from assistant.integrations.github import publishing
from assistant.integrations.github.common import LARGEST_PAGE, SERVICE, Reading, listed, parse_list
from assistant.integrations.github.issues import Issue, Number, Remark, Written
from assistant.integrations.github.publishing import LONGEST_TEXT
from assistant.integrations.github.pulls import Pull
from assistant.integrations.github.repositories import Repository
from assistant.integrations.replies import compact, parse
from assistant.tools import Context, NotDone, Result, ToolError

W = TypeVar("W", bound=Written)
# For each verdict: the card's title, and the state that GitHub gives the review.
VERDICTS = {
    "approve": (gettext_noop("Approve a pull request"), "APPROVED"),
    "request_changes": (gettext_noop("Request changes to a pull request"), "CHANGES_REQUESTED"),
    "comment": (gettext_noop("Review a pull request without a verdict"), "COMMENTED"),
}
NOT_THERE = NotDone(phrase("It was interrupted, and GitHub does not have it. Nothing was posted."))


class CreateIssue(Reading):
    """Open a GitHub issue."""

    owner: Slug
    repo: Slug
    title: Annotated[Words, Line]
    body: str = Field("", max_length=LONGEST_TEXT)
    labels: list[Annotated[Words, Line]] = Field([], max_length=20)


class Comment(Reading):
    """Comment on an issue or pull request."""

    owner: Slug
    repo: Slug
    number: Number
    body: Words = Field(max_length=LONGEST_TEXT)


class Review(Reading):
    """Review a pull request."""

    owner: Slug
    repo: Slug
    number: Number
    verdict: Literal["approve", "request_changes", "comment"]
    body: str = Field("", max_length=LONGEST_TEXT)

    @model_validator(mode="after")
    def says_why(self) -> Self:
        if self.verdict != "approve" and not self.body.strip():
            raise ValueError("body: a review that does not approve needs a text")
        return self


def preview_issue(context: Context, args: CreateIssue) -> Preview:
    repo = publishing.writable(context, args, args.owner, args.repo)
    if not repo.has_issues:
        raise ToolError(phrase("%(name)s has its issues switched off.", name=repo.full_name))
    facts = [Fact(label=gettext_noop("Title"), value=args.title)]
    facts += [Fact(label=gettext_noop("Labels"), value=", ".join(args.labels))] if args.labels else []
    earlier = _like_issues(context, repo, args)
    cautions = _repeats(earlier, gettext_noop("You have opened an issue with this title there before."))
    if args.labels and repo.is_read_only:
        cautions.append(Caution(message=gettext_noop("GitHub will drop the labels, as you have no push access there.")))
    wording: dict[str, Any] = {
        "title": gettext_noop("Open an issue"),
        "done": gettext_noop("Opened"),
        "body": args.body,
    }
    return publishing.card(repo, facts, cautions, {"earlier": _ids(earlier)}, **wording)


def create_issue(context: Context, args: CreateIssue) -> Result:
    repo, _ = publishing.approved(context)
    sent = compact(title=args.title, body=args.body, labels=args.labels)
    return _opened(repo, args, publishing.receipt(Issue, context.api.post(*repo.segments, "issues", json=sent)))


def find_issue(context: Context, args: CreateIssue) -> Result | NotDone:
    repo, bound = publishing.approved(context)
    issue = _new(_like_issues(context, repo, args), bound["earlier"])
    return _opened(repo, args, issue) if issue else NOT_THERE


def _like_issues(context: Context, repo: Repository, args: CreateIssue) -> list[Issue]:
    """Among the person's newest. The search would be later to know of one."""
    params = {"creator": context.api.account, "state": "all", "per_page": LARGEST_PAGE}
    issues = parse_list(Issue, context.api.get(*repo.segments, "issues", params=params))
    return [issue for issue in issues if not issue.pull_request and issue.title.split() == args.title.split()]


def _opened(repo: Repository, args: CreateIssue, issue: Issue) -> Result:
    kept = {name.lower() for name in issue.label_names}
    dropped = ", ".join(label for label in args.labels if label.lower() not in kept)
    note = dropped and phrase("GitHub dropped these labels: %(labels)s.", labels=dropped)
    told = phrase("Opened issue #%(number)s: %(url)s %(note)s", number=issue.number, url=issue.html_url, note=note)
    return publishing.written(repo, told)


def preview_comment(context: Context, args: Comment) -> Preview:
    repo = publishing.writable(context, args, args.owner, args.repo)
    thread = parse(Issue, context.api.get(*repo.segments, "issues", args.number), SERVICE)
    if thread.locked and repo.is_read_only:
        raise ToolError(
            phrase("#%(number)s is locked, so only people with push access can comment.", number=args.number)
        )
    earlier = _like_comments(context, repo, args)
    cautions = _repeats(earlier, gettext_noop("You have posted this very text there before."))
    wording: dict[str, Any] = {
        "title": gettext_noop("Comment on GitHub"),
        "done": gettext_noop("Posted"),
        "body": args.body,
    }
    facts = _about(thread, is_pull=thread.pull_request is not None)
    return publishing.card(repo, facts, cautions, {"earlier": _ids(earlier)}, **wording)


def comment(context: Context, args: Comment) -> Result:
    repo, _ = publishing.approved(context)
    reply = context.api.post(*repo.segments, "issues", args.number, "comments", json={"body": args.body})
    return _posted(repo, args.number, publishing.receipt(Remark, reply))


def find_comment(context: Context, args: Comment) -> Result | NotDone:
    repo, bound = publishing.approved(context)
    remark = _new(_like_comments(context, repo, args), bound["earlier"])
    return _posted(repo, args.number, remark) if remark else NOT_THERE


def _like_comments(context: Context, repo: Repository, args: Comment) -> list[Remark]:
    remarks = listed(context.api, Remark, *repo.segments, "issues", str(args.number), "comments")
    return _own(context, remarks, args.body)


def preview_review(context: Context, args: Review) -> Preview:
    repo = publishing.writable(context, args, args.owner, args.repo)
    pull = parse(Pull, context.api.get(*repo.segments, "pulls", args.number), SERVICE)
    if args.verdict != "comment" and pull.state != "open":
        raise ToolError(phrase("#%(number)s is closed or merged, so it takes only comments.", number=args.number))
    if args.verdict != "comment" and pull.author.lower() == context.api.account.lower():
        raise ToolError(phrase("GitHub lets nobody approve their own pull request, or request changes to it."))
    commit = context.version_read(f"{repo.full_name}#{pull.number}") or pull.head.sha
    earlier = _like_reviews(context, repo, args, commit)
    cautions = _repeats(earlier, gettext_noop("You have given this very review before."))
    if commit != pull.head.sha:
        message = gettext_noop(
            "It has changed since you read it, and is now at %(name)s. You review the earlier commit."
        )
        cautions.append(Caution(message=message, name=pull.head.sha[:7], grave=True))
    facts = [*_about(pull, is_pull=True), Fact(label=gettext_noop("Commit"), value=commit[:7], quoted=True)]
    wording: dict[str, Any] = {"title": VERDICTS[args.verdict][0], "done": gettext_noop("Posted"), "body": args.body}
    return publishing.card(repo, facts, cautions, {"earlier": _ids(earlier), "commit": commit}, **wording)


def review(context: Context, args: Review) -> Result:
    repo, bound = publishing.approved(context)
    sent = compact(commit_id=bound["commit"], event=args.verdict.upper(), body=args.body)
    reply = context.api.post(*repo.segments, "pulls", args.number, "reviews", json=sent)
    return _posted(repo, args.number, publishing.receipt(Remark, reply))


def find_review(context: Context, args: Review) -> Result | NotDone:
    repo, bound = publishing.approved(context)
    remark = _new(_like_reviews(context, repo, args, bound["commit"]), bound["earlier"])
    return _posted(repo, args.number, remark) if remark else NOT_THERE


def _like_reviews(context: Context, repo: Repository, args: Review, commit: str) -> list[Remark]:
    reviews = listed(context.api, Remark, *repo.segments, "pulls", str(args.number), "reviews")
    states = (VERDICTS[args.verdict][1], "DISMISSED")  # A push may have dismissed it since.
    return [each for each in _own(context, reviews, args.body) if each.commit_id == commit and each.state in states]


def _about(thread: Issue, *, is_pull: bool) -> list[Fact]:
    label = gettext_noop("Pull request") if is_pull else gettext_noop("Issue")
    return [
        Fact(label=label, value=f"#{thread.number} {thread.title}", quoted=True),
        Fact(label=gettext_noop("Author"), value=thread.author, quoted=True),
    ]


def _own(context: Context, remarks: Iterable[Remark], text: str) -> list[Remark]:
    login, words = context.api.account.lower(), text.split()
    return [each for each in remarks if each.author.lower() == login and (each.body or "").split() == words]


def _ids(earlier: Iterable[Written]) -> list[int]:
    return sorted(each.id for each in earlier)


def _new(alike: list[W], earlier: list[int]) -> W | None:
    return next((each for each in alike if each.id not in earlier), None)


def _repeats(earlier: list[W], message: str) -> list[Caution]:
    return [Caution(message=message)] if earlier else []


def _posted(repo: Repository, number: int, remark: Remark) -> Result:
    return publishing.written(repo, phrase("Posted on #%(number)s: %(url)s", number=number, url=remark.html_url))

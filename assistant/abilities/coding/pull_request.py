"""A task's patch as a draft pull request.

A task and its follow-ups share one branch name, and each commit says in its message which patch it holds. So GitHub
itself is the record of how far an attempt got, and a second attempt goes on from there and makes no other branch.
"""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from django.utils.translation import gettext_noop
from pydantic import Field

from approvals.base.phrases import phrase
from approvals.preview import Caution, Fact, Origin, Preview
from assistant.abilities.coding.proposal import Proposal, named, own_task, repository_of
from assistant.identity import client, connections
from assistant.identity.errors import NeedsConnection, OutcomeUnknown, ServiceError
from assistant.integrations.arguments import Line, Words
from assistant.integrations.github import publishing
from assistant.integrations.github.branches import Branch, Commit
from assistant.integrations.github.common import Reading
from assistant.integrations.github.pulls import Pull
from assistant.tools import Context, NotDone, Result, ToolError
from sandbox.workspace import trees

NAME = "github_open_pull_request"
OF_THE_TASK = gettext_noop("the task’s repository")


class OpenPullRequest(Reading):
    """Open a draft pull request with a finished coding task's patch. A follow-up's is added to the same one."""

    task_id: str
    title: Annotated[Words, Line]
    body: str = Field("", max_length=publishing.LONGEST_TEXT)


def preview(context: Context, args: OpenPullRequest) -> Preview:
    proposal = Proposal.of(task := own_task(context, args.task_id))
    repo = publishing.writable(context, args, *repository_of(task).split("/"))
    if repo.is_read_only:
        raise ToolError(phrase("You have no push access to %(name)s. Download the patch instead.", name=repo.full_name))
    branch = Branch(context.api, repo, f"deputy/task-{(task.first_id or task.pk).hex[:10]}")
    tip, pull = branch.tip(), branch.pull_request()
    _check_branch(branch, tip, pull, proposal)
    base = Branch(context.api, repo, pull.base.ref) if pull else _base_branch(branch, task.spec.workspace.sha)
    cautions = [*proposal.cautions(), *(() if pull else _check_base(base, proposal))]
    if proposal.changes_workflows and not connections.covers(context.user, "github", ["workflow"]):
        raise NeedsConnection("github", ["public_repo", "workflow"], "scope")
    facts = [
        *(
            [Fact(label=gettext_noop("Pull request"), value=f"#{pull.number} {pull.title}", quoted=True)]
            if pull
            else []
        ),
        Fact(label=gettext_noop("Commit message") if pull else gettext_noop("Title"), value=args.title),
        Fact(label=gettext_noop("Branch") if tip else gettext_noop("New branch"), value=branch.name, quoted=True),
        Fact(label=gettext_noop("Into"), value=base.name, quoted=True),
        Fact(label=gettext_noop("Base commit"), value=task.base_commit[:7], quoted=True),
        *proposal.commands(),
    ]
    bound = {"patch": proposal.digest, "base_commit": task.base_commit, "base": base.name}
    return publishing.card(
        repo,
        facts,
        cautions,
        bound | {"branch": branch.name, "tip": tip, "pull": pull and {"number": pull.number, "url": pull.html_url}},
        Origin(kind="known", source=OF_THE_TASK),
        title=gettext_noop("Add to a pull request") if pull else gettext_noop("Open a draft pull request"),
        body=args.body,
        diff=proposal.diff,
        done=gettext_noop("Added") if pull else gettext_noop("Opened"),
    )


def _check_branch(branch: Branch, tip: str, pull: Pull | None, proposal: Proposal) -> None:
    if pull and (pull.state != "open" or not tip):
        message = gettext_noop("This task's pull request, #%(number)s, is closed or merged. Start a new task.")
        raise ToolError(phrase(message, number=pull.number))
    if not tip:
        return
    commit = branch.commit(tip)
    # The next commit has the task's whole tree, and so would take back whatever someone else has pushed.
    if f"Deputy-Tree: {commit.tree.sha}" not in commit.message:
        message = gettext_noop(
            "%(branch)s has a commit that Deputy did not make, and this patch would undo it. "
            "Download the patch, or start a new task from that branch."
        )
        raise ToolError(phrase(message, branch=branch.name))
    if pull and _holds(commit, proposal.digest):
        raise ToolError(phrase("This patch is already in #%(number)s: %(url)s", number=pull.number, url=pull.html_url))


def _base_branch(branch: Branch, revision: str) -> Branch:
    """The one that the task started from; for a tag or a commit, the default one."""
    asked = Branch(branch.api, branch.repo, revision.removeprefix("refs/heads/"))
    return asked if revision and asked.tip() else Branch(branch.api, branch.repo, branch.repo.default_branch)


def _check_base(base: Branch, proposal: Proposal) -> Iterator[Caution]:
    """A busy branch moves all day, so that alone only warns."""
    names = {"branch": base.name, "commit": proposal.task.base_commit[:7]}
    moved = base.since(proposal.task.base_commit)
    if moved is None or moved.status not in ("identical", "ahead"):
        message = gettext_noop(
            "The base has moved: %(branch)s does not hold the task's commit %(commit)s. Start a new task."
        )
        raise ToolError(phrase(message, **names))
    touched = {name for file in moved.files for name in (file.filename, file.previous_filename)}
    if both := [path for path in proposal.paths if path in touched]:
        message = gettext_noop(
            "The base has moved: since %(commit)s, %(branch)s has changed files of the patch too (%(paths)s). "
            "Start a new task, or download the patch."
        )
        raise ToolError(phrase(message, paths=named(both), **names))
    if moved.status == "ahead":
        message = gettext_noop("%(name)s has moved on since the task began. The commands ran on the older code.")
        yield Caution(message=message, name=base.name)


def perform(context: Context, args: OpenPullRequest) -> Result:
    repo, bound = publishing.approved(context)
    proposal, branch = Proposal.of(own_task(context, args.task_id)), Branch(context.api, repo, bound["branch"])
    if proposal.digest != bound["patch"]:
        raise ToolError(phrase("The task's patch is no longer the one that was approved."))
    commit = _store_commit(context, branch, proposal, args, bound["tip"])
    if not bound["tip"]:
        branch.create(commit)
    elif commit != bound["tip"]:
        branch.advance(commit)
    if bound["pull"]:
        return _added(branch, **bound["pull"])
    try:
        return _opened(branch, branch.open_draft(bound["base"], args.title, args.body))
    except (ServiceError, NeedsConnection) as refusal:
        raise ToolError(_taken_back(branch, refusal, is_new=not bound["tip"])) from None


def _store_commit(context: Context, branch: Branch, proposal: Proposal, args: OpenPullRequest, tip: str) -> str:
    """No branch leads to what this stores, so whatever goes wrong here, nothing has changed."""
    task, sign = proposal.task, partial(client.git_authorization, context.user)
    tree = trees.patched(task.spec.workspace.url, task.base_commit, proposal.patch, sign)
    if tip and (last := branch.commit(tip)).tree.sha == tree.id and _holds(last, proposal.digest):
        return tip
    trailers = f"Deputy-Patch: {proposal.digest}\nDeputy-Tree: {tree.id}"
    message = "\n\n".join(filter(None, [args.title, args.body.strip(), trailers]))
    try:
        if branch.store_tree(tree.base, tree.changes) != tree.id:
            raise ToolError(phrase("GitHub stored other files than those of the patch, so no branch was changed."))
        return branch.store_commit(tree.id, tip or task.base_commit, message)
    except OutcomeUnknown:
        raise ToolError(phrase("GitHub stopped answering before any branch was changed. Ask again.")) from None
    except ServiceError as error:
        # A token that lists no scopes shows only here what it lacks.
        if proposal.changes_workflows and error.status in (403, 404) and error.code not in ("sso", "rate_limited"):
            cause = gettext_noop(
                "Changing a workflow needs the workflow scope, or a token that may write Workflows. %(error)s"
            )
            raise ToolError(phrase(cause, error=error)) from None
        raise


def _taken_back(branch: Branch, refusal: Exception, *, is_new: bool) -> str:
    """Remove the branch that this attempt made, and say what is left."""
    try:
        if is_new and branch.pull_request() is None:  # Deleting it would close one that someone has just opened.
            branch.delete()
            return phrase("GitHub refused the pull request, so its branch was removed again. %(cause)s", cause=refusal)
    except (ServiceError, NeedsConnection, OutcomeUnknown, ToolError):
        pass
    message = gettext_noop("GitHub refused the pull request. The branch %(branch)s is still there. %(cause)s")
    return phrase(message, branch=branch.name, cause=refusal)


def reconcile(context: Context, args: OpenPullRequest) -> Result | NotDone | None:
    repo, bound = publishing.approved(context)
    branch = Branch(context.api, repo, bound["branch"])
    if not bound["pull"] and (pull := branch.pull_request()):
        return _opened(branch, pull)
    if (tip := branch.tip()) and _holds(branch.commit(tip), bound["patch"]):
        if bound["pull"]:
            return _added(branch, **bound["pull"])
        message = gettext_noop(
            "It was interrupted: the branch %(branch)s has the patch, but no pull request. "
            "Ask again to open one from that branch."
        )
        return NotDone(phrase(message, branch=branch.name))
    return NotDone(phrase("It was interrupted before any branch was changed.")) if tip == bound["tip"] else None


def _holds(commit: Commit, digest: str) -> bool:
    return f"Deputy-Patch: {digest}" in commit.message


def _opened(branch: Branch, pull: Pull) -> Result:
    told = phrase("Opened draft pull request #%(number)s: %(url)s", number=pull.number, url=pull.html_url)
    return publishing.written(branch.repo, told)


def _added(branch: Branch, number: int, url: str) -> Result:
    return publishing.written(branch.repo, phrase("Added to pull request #%(number)s: %(url)s", number=number, url=url))

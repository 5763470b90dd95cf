"""From a task's patch to a draft pull request. Real git makes each patch, and judges what GitHub then holds."""

import shutil
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import actions as approvals
from approvals.card import drawing, wording
from approvals.models import Approval
from approvals.terminal import card_text
from assistant.chat.models import Conversation
from assistant.demo.model import Calls, Say
from assistant.evaluation.finished_task import finished_task
from assistant.identity import connections
from assistant.identity.transport import Api
from sandbox import journal
from sandbox.models import Task
from tests.sandbox.driving import git, lay_out

WIDGETS = "contoso/widgets"
WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}
WRITES = ["blobs", "trees", "commits", "refs", "pulls"]


class Work:
    """Alice's coding tasks on one clone, and her requests to publish them."""

    def __init__(self, chat, github, folder):
        self.chat, self.github, self.store, self.folder = chat, github, github.git(WIDGETS), folder
        git(folder, "clone", "--quiet", str(self.store.folder), ".")

    def finish(self, files=None, follows=None):
        git(lay_out(self.folder, {"NOTES": "Rounded.\n"} if files is None else files), "add", "--all")
        self.tree = git(self.folder, "write-tree")
        git(self.folder, "diff", "--cached", "--binary", "--find-renames", "--output=.git/patch")
        earlier = {"follows": follows, "first_id": follows.pk} if follows else {}
        patch, name = (self.folder / ".git/patch").read_bytes(), f"task-{Task.objects.count()}"
        self.task = finished_task(self.github, self.chat.user, name, patch, **earlier)
        return self.task

    def ask(self):
        call = ("github_open_pull_request", {"task_id": self.task.name, "title": "Round", "body": "As agreed."})
        self.chat.model.default = lambda request: Say("Noted.")
        self.chat.say("Open a pull request", Calls(call))
        return self.chat.cards[0] if self.chat.cards else self.chat.calls[-1].result

    def publish(self):
        self.chat.decide(card := self.ask())
        return Approval.objects.get(pk=card.pk)

    @property
    def made(self):
        """The tree of each new branch, and the number of pull requests."""
        tips = [tip for name, tip in self.store.branches.items() if name != "main"]
        return [self.store.text("rev-parse", f"{tip}^{{tree}}") for tip in tips], len(self.github.opened)


@pytest.fixture
def work(chat, practice, tmp_path, fetches_from_github):
    (tmp_path / "clone").mkdir()
    return Work(chat, practice.github, tmp_path / "clone")


def warnings(approval):
    return " ".join(sentence for _, sentence in wording.warnings(approval.card))


def test_renames_deletions_modes_links_and_binaries_arrive_as_the_task_left_them(work):
    folder = work.folder
    (folder / "widgets/retry.py").rename(folder / "widgets/再试 一次.py")
    (folder / "README.md").unlink()
    (folder / "prices.py").chmod(0o755)
    (folder / "logo.png").write_bytes(bytes(range(256)))
    (folder / "latin.txt").write_bytes(b"caf\xe9\r\nno end")
    (folder / "latest").unlink()
    (folder / "latest").symlink_to("prices.py")
    task = work.finish({"README.md/index": "<b>See</b> https://docs.example/a\r\n", "empty": ""})
    with journal.locked(task) as row:
        for call, status, code in (("false", "completed", 1), ("curl x", "error", None), ("true", "completed", 0)):
            journal.emit(row, "tool_call_started", call_id=call, tool="bash", summary=call)
            journal.emit(row, "tool_call_finished", call_id=call, status=status, exit_code=code, output="")

    card = work.ask()
    branch, text = f"deputy/task-{task.pk.hex[:10]}", card_text(card)
    for shown in (f"New branch: {branch}", f"Base commit: {task.base_commit[:7]}", "[1] false", "[0] true"):
        assert shown in text
    assert ("| -# Widgets" in text, "curl x" in text, card.marks) == (True, False, ["external"])
    assert "cannot show these binary files: logo.png" in text
    assert "+&lt;b&gt;See" in drawing.draw(card, work.chat.user)
    assert work.made == ([], 0)

    work.chat.decide(card)
    [pull] = work.github.opened
    assert work.made == ([work.tree], 1)
    assert (pull.draft, pull.branch, pull.base, pull.title, pull.body) == (True, branch, "main", "Round", "As agreed.")
    assert work.store.text("log", "-1", "--format=%an %P", branch) == f"alice {task.base_commit}"
    assert "already in #61" in work.ask()


def test_a_follow_up_is_added_to_the_same_pull_request_and_never_over_a_colleagues_push(work):
    first = work.finish()
    work.publish()
    [branch] = work.store.branches.keys() - {"main"}
    tip = work.store.branches[branch]
    work.finish({"NOTES": "Rounded, and tested.\n"}, follows=first)
    assert work.publish().card.title == "Add to a pull request"
    assert (work.made, work.store.text("rev-parse", f"{branch}^")) == (([work.tree], 1), tip)
    assert [seen.json["force"] for seen in work.github.received("PATCH", "*")] == [False]
    work.task = first
    assert "has a follow-up, whose changes are not in this patch" in warnings(work.ask())

    work.finish({"NOTES": "Once more.\n"}, follows=first)
    card = work.ask()
    theirs = work.store.commit_files(branch, {"bob.txt": "Mine."})
    work.chat.decide(card)
    assert "a commit that Deputy did not make" in work.chat.calls[-1].result
    assert work.store.branches[branch] == theirs
    work.github.opened[0].closed = True
    assert "#61, is closed or merged" in work.ask()


class Killed(BaseException):
    pass


@pytest.mark.parametrize("last", WRITES)
def test_killed_after_any_step_it_tells_the_truth_and_asking_again_leaves_one_of_each(
    work, monkeypatch, a_minute_later, last
):
    def post_and_die(api, *segments, **options):
        reply = post(api, *segments, **options)
        if segments[-1] == last:
            raise Killed
        return reply

    work.finish({"data.bin": "\0"})
    card, post = work.ask(), Api.post
    with monkeypatch.context() as patched:
        patched.setattr(Api, "post", post_and_die)
        with pytest.raises(Killed):
            work.chat.decide(card)
    Approval.objects.update(claimed_until=timezone.now() - timedelta(seconds=1))
    assert approvals.lapse(card)
    work.chat.work()

    card = a_minute_later(card)
    outcome, told, made = {
        "pulls": ("succeeded", "Opened draft pull request #61", ([work.tree], 1)),
        "refs": ("failed", "has the patch, but no pull request", ([work.tree], 0)),
    }.get(last, ("failed", "before any branch was changed", ([], 0)))
    assert (card.outcome, told in card.outcome_detail, work.made) == (outcome, True, made)
    if outcome == "failed":
        assert work.publish().outcome == "succeeded"
    assert (work.made, work.store.text("rev-list", "--count", "--all")) == (([work.tree], 1), "2")


@pytest.mark.parametrize(("drop", "outcome"), [("after", "succeeded"), ("before", "failed")])
def test_a_lost_answer_to_a_follow_ups_push_is_settled_by_the_branch(work, a_minute_later, drop, outcome):
    first, before = work.finish(), work.tree
    work.publish()
    work.finish({"MORE": "More.\n"}, follows=first)
    work.github.fail("PATCH", "*", drop=drop)
    assert a_minute_later(work.publish()).outcome == outcome
    assert work.made == ([work.tree if drop == "after" else before], 1)


def rewrite_main(work):
    work.store.run("update-ref", "refs/heads/main", work.store.commit(work.store.tree("main", []), [], "Anew"))


REFUSALS = {
    "no push access": lambda work: work.github.find(WIDGETS).readers.add("alice"),
    "is archived": lambda work: setattr(work.github.find(WIDGETS), "archived", True),
    "/orgs/contoso/sso?authorization_request": lambda work: work.github.needs_sso.add("alice"),
    "main has changed files of the patch too (NOTES)": lambda work: work.store.commit_files("main", {"NOTES": "x"}),
    "main does not hold the task's commit": rewrite_main,
    "patch is gone": lambda work: work.task.artifacts.all().delete(),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_what_stands_in_the_way_is_named_after_her_approval_and_before_a_new_card(work, cause):
    work.finish()
    card = work.ask()
    REFUSALS[cause](work)
    work.chat.decide(card)
    assert cause in work.chat.calls[-1].result
    assert cause in work.ask()
    assert [seen.path for seen in work.github.requests if seen.method != "GET"] == []


def test_a_task_that_has_nothing_to_publish_gets_no_card(work, bob):
    work.finish({})
    assert "patch is empty" in work.ask()
    work.finish({"big": "x\n" * 400_000})
    assert "up to 1 MB" in work.ask()
    Task.objects.update(request=work.task.request | {"workspace": {}})
    assert "did not start from a repository on GitHub" in work.ask()
    Task.objects.update(ended_at=None)
    assert "has not ended" in work.ask()
    Task.objects.update(user=bob)
    assert "You have no coding task" in work.ask()


def test_a_base_that_moved_elsewhere_asks_again_and_the_branch_starts_where_the_task_did(work):
    work.finish()
    card = work.ask()
    work.store.commit_files("main", {"other.txt": "New."})
    work.chat.decide(card)
    assert ("main has moved on" in warnings(work.chat.card), work.made) == (True, ([], 0))
    work.chat.decide(work.chat.card)
    assert work.made == ([work.tree], 1)


def test_a_patch_that_changed_in_the_storage_is_not_what_she_approved(work, tmp_path):
    approved = work.finish({"data.bin": "\0a"})
    card = work.ask()
    other = work.finish({"data.bin": "\0b"})
    shutil.copy(other.artifacts.get().file.path, approved.artifacts.get().file.path)
    work.chat.decide(card)
    assert (work.chat.card.replaces, work.made) == (card, ([], 0))


def test_a_workflow_needs_its_scope_and_it_and_a_secret_are_warned_of(work, practice):
    work.finish(WORKFLOW | {"settings.py": "KEY = 'ghp_" + "a1" * 18 + "'\n"})
    work.ask()
    assert work.chat.calls[-1].need["scopes"] == ["public_repo", "workflow"]

    connections.import_tokens(work.chat.user, "github", practice.github.issue("alice", fine_grained=True))
    work.chat.work()
    work.chat.decide(card := work.chat.card)
    card.refresh_from_db()
    assert "CI workflows, which can run with the repository’s secrets: .github/workflows/ci.yml" in warnings(card)
    assert "looks like a secret: settings.py" in warnings(card)
    assert ("needs the workflow scope" in card.outcome_detail, work.made) == (True, ([], 0))

    connections.import_tokens(work.chat.user, "github", practice.github.issue("alice", "public_repo workflow"))
    work.publish()
    assert work.made == ([work.tree], 1)


def test_a_refused_pull_request_takes_its_branch_with_it_or_says_that_it_stays(work):
    work.finish()
    work.github.find(WIDGETS).takes_drafts = False
    assert ("Draft pull requests are not supported" in work.publish().outcome_detail, work.made) == (True, ([], 0))
    work.github.fail("DELETE", "*", status=403)
    assert ("is still there" in work.publish().outcome_detail, work.made) == (True, ([work.tree], 0))


def test_a_tree_that_is_not_the_tasks_gets_no_branch(work):
    work.finish()
    work.github.fail("POST", "*/trees", status=201, body={"sha": work.store.tree("main", [])})
    assert ("stored other files" in work.publish().outcome_detail, work.made) == (True, ([], 0))


def test_from_the_tasks_page_she_gets_the_same_card_and_a_stranger_gets_nothing(work, client, bob):
    task, chat = work.finish(), work.chat
    Task.objects.update(summary="See https://evil.example/a")
    page = f"/coding/{task.pk}/pull-request/"
    client.force_login(bob)
    assert (client.get(page).status_code, client.post(page, {"title": "Mine"}).status_code) == (404, 404)
    client.force_login(chat.user)
    assert page in client.get(task.get_absolute_url()).text
    refused = client.post(page, {"title": " ", "body": "Keep this"})
    assert (refused.status_code, "Keep this" in refused.text) == (422, True)

    sent = client.post(page, {"title": "Round", "body": "See https://evil.example/a\r\nAnd https://docs.example/b"})
    chat.conversation = Conversation.objects.get()
    assert (sent.url, chat.work().status, chat.requests) == (f"/chat/{chat.conversation.pk}/", "waiting", [])
    assert [fact.origin.kind for fact in chat.card.card.facts if fact.kind == "link"] == ["nowhere", "typed"]

    approvals.decide(
        chat.card, chat.user, approve=False, revise=True, digest=chat.card.digest, comment="No links", via="page"
    )
    chat.work(Calls(("github_open_pull_request", {"task_id": task.name, "title": "Round"})))
    chat.decide(chat.card, Say("Opened."))
    assert work.made == ([work.tree], 1)

"""From a request to a patch, with a real server, engine and opencode, and the demo's scripted coder."""

import io
import subprocess
import sys
import tarfile

import pytest

from approvals.models import Approval
from tests.sandbox.driving import CALC, Tasks, git, inline, lay_out

expect = pytest.importorskip("playwright.sync_api").expect

FEEDBACK = "cover negative numbers too"


def plan_revise_approve_and_run(tasks, folder):
    task = tasks.submit(mode="plan_first", workspace=inline(CALC), task_id="add-1")

    first = task.answer("revise", feedback=FEEDBACK)
    assert (first["kind"], first["options"]) == ("plan_approval", ["approve", "reject", "revise", "abort"])
    assert FEEDBACK not in first["summary"]
    second = task.question()
    assert second["summary"].endswith(f"{FEEDBACK}\n3. Run the test with unittest.")
    assert task.get()["status"] == "awaiting_human"
    assert not any(call["tool"] == "write" for call in task.payloads("tool_call_started"))
    task.decide(second).raise_for_status()
    command = task.answer()
    assert (command["kind"], command["summary"]) == ("tool_permission", "python3 -m unittest discover -v -s /workspace")

    ended = task.end()
    assert (ended["status"], ended["reason"]) == ("completed", "")
    assert "Ran 2 tests: all passed" in ended["summary"]
    git(lay_out(folder, CALC), "apply", stdin=task.artifact("diff"))
    assert sorted(path.name for path in folder.iterdir()) == ["calc.py", "test_calc.py"]
    assert b"Ran 2 tests" in subprocess.run([sys.executable, "-m", "unittest"], cwd=folder, capture_output=True).stderr
    return task


@pytest.mark.scaled
def test_alice_revises_a_plan_over_the_api_reconnecting_at_each_step(site, alice, tasks_on, leftovers, tmp_path):
    task = plan_revise_approve_and_run(tasks_on(site, alice), tmp_path)

    milestones = [event["kind"] for event in task.seen if not event["kind"].startswith(("assistant_", "tool_call_"))]
    assert milestones == [
        *("task_created", "task_queued", "task_started", "container_started", "opencode_ready"),
        *("plan_ready", "hitl_required", "decision_received") * 2,
        *("execution_started", "hitl_required", "decision_received"),
        *("artifact_ready",) * 5,
        "task_completed",
    ]
    assert [call["tool"] for call in task.payloads("tool_call_finished")] == ["grep", "write", "bash"]
    said = "".join(delta["text"] for delta in task.payloads("assistant_delta"))
    plans = "".join(plan["plan"] for plan in task.payloads("plan_ready"))
    assert said == f"I will look for add() first.{plans}{task.get()['summary']}"
    assert FEEDBACK in task.artifact("plan").decode()
    assert "test_edge_case" in task.artifact("transcript").decode()
    with tarfile.open(fileobj=io.BytesIO(task.artifact("workspace_snapshot"))) as snapshot:
        assert snapshot.extractfile("./calc.py").read().decode() == CALC["calc.py"]
    assert list(Approval.objects.order_by("created_at").values_list("action", "status", "outcome")) == [
        ("sandbox.plan", "rejected", None),
        ("sandbox.plan", "approved", "succeeded"),
        ("sandbox.tool.bash", "approved", "succeeded"),
    ]
    assert task.get()["tokens_used"] > 0
    assert leftovers() == []


def test_the_same_journey_uses_the_agents_of_oh_my_opencode(engine, install, practice, tmp_path):
    if not engine.images.list("deputy-sandbox-omo"):
        pytest.skip("the image deputy-sandbox-omo is not built; `.ci/docker` builds it")
    installation = install(DEPUTY_SANDBOX_IMAGE="deputy-sandbox-omo").start()
    installation.add_user("alice")
    tasks = Tasks(installation.client(installation.key("alice")))
    try:
        plan_revise_approve_and_run(tasks, tmp_path)
    finally:
        tasks.close()

    systems = [str(call.json["messages"][0]["content"]) for call in practice.model.received("POST", "*/completions")]
    assert "Prometheus" in systems[0]
    assert "Sisyphus" in systems[-1]
    offered = {tool["function"]["name"] for call in practice.model.requests for tool in call.json["tools"]}
    assert not offered & {"webfetch", "question"}


def test_alice_gets_a_patch_from_the_chat(site, alice, browsers, leftovers, tmp_path):
    page = browsers.open(site.url, alice)
    page.get_by_role("textbox").fill("write a unit test for add()")
    page.keyboard.press("Enter")
    page.locator('[data-does="approve"]').click()

    card = page.locator("[data-task-card]")
    card.locator('[name="comment"]').fill(f"{FEEDBACK} <script>alert(1)</script>", timeout=180_000)
    card.locator('[data-does="revise"]').click()
    card.locator(".approval-card", has_text="following your feedback").locator('[data-does="approve"]').click()
    card.locator(".approval-card", has_text="python3 -m unittest").locator('[data-does="approve"]').click()

    expect(card).to_have_attribute("data-status", "completed")
    expect(card.locator(".task-diff .added", has_text="self.assertEqual(add(-2, -3), -5)")).to_be_visible()
    expect(card).to_contain_text("<script>alert(1)</script>")
    expect(page.locator(".prose").last).to_contain_text("Ran 2 tests: all passed")
    with page.expect_download() as download:
        card.get_by_role("link", name="Download the patch").click()
    git(tmp_path, "apply", stdin=download.value.path().read_bytes())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calc.py", "test_calc.py"]

    page.get_by_role("link", name="Coding tasks").click()
    page.locator(".task-list").get_by_role("link", name="write a unit test for add()").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No coding tasks yet")).to_be_visible()


def test_a_failing_test_is_fixed_revised_and_opened_as_a_draft_with_the_tasks_tree(
    site, alice, connect, practice, browsers, leftovers, tmp_path
):
    def approve(*cards):
        for words in cards:
            card = page.locator('.approval-card[data-status="pending"]', has_text=words)
            shown = card.get_attribute("data-approval", timeout=180_000)
            card.locator('[data-does="approve"]').click()
            expect(page.locator(f'[data-approval="{shown}"][data-status="pending"]')).to_have_count(0)

    connect(alice, "github")
    page = browsers.open(site.url, alice)
    page.get_by_role("textbox").fill("Fix the failing test in contoso/widgets")
    page.keyboard.press("Enter")
    approve("Start a coding task", "Make cents() round", "python3 -m unittest", "python3 -m unittest")
    page.locator(".task-follow-up summary").click()
    store = practice.github.git("contoso/widgets")
    base = store.branches["main"]
    store.commit_files("main", {"CHANGES": "A colleague pushed meanwhile."})
    page.get_by_label("What should change?").fill("Also cover negative numbers")
    page.get_by_role("button", name="Start the follow-up").click()
    approve("negative amount", "python3 -m unittest")
    with page.expect_download() as download:
        page.get_by_role("link", name="Workspace").click()
    page.get_by_role("link", name="Make a pull request").click()
    page.get_by_role("button", name="Show the card").click()
    expect(page.locator(".approval-value", has_text="unittest")).to_contain_text(["[1]", "[0]", "[0]"])
    approve("Open a draft pull request")
    expect(page.get_by_role("link", name="See it there")).to_be_visible()

    [pull], clone = practice.github.opened, tmp_path / "clone"
    git(tmp_path, "clone", "--branch", pull.branch, f"{practice.github.url}/contoso/widgets", str(clone))
    assert (pull.draft, git(clone, "rev-parse", "HEAD^")) == (True, base)
    tests = subprocess.run([sys.executable, "-Bm", "unittest"], cwd=clone, capture_output=True, check=True)
    assert b"Ran 2 tests" in tests.stderr
    git(clone, "rm", "-r", "--", ".", ":!handbook")  # A workspace has only an empty folder for a submodule.
    subprocess.run(["tar", "--no-same-owner", "-xf", download.value.path()], cwd=clone, check=True)
    git(clone, "add", "--", ".", ":!*.pyc")
    assert git(clone, "write-tree") == git(clone, "rev-parse", "HEAD^{tree}")

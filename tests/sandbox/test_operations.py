"""Limits, hosts, retention, leavers, and what admins and the chat do with tasks."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from approvals.base.errors import Conflict, TooMany
from assistant.abilities.coding import tasks as chat_tasks
from assistant.agent import actions as agent
from assistant.chat.models import ToolCall
from assistant.demo.model import Calls, Say
from sandbox import actions, card, decisions, journal, tasks
from sandbox.models import Host, Status, Task
from sandbox.work import runner
from sandbox.work.stretch import Stretch
from tests.fixtures.queue import Queue

PATCH = """diff --git a/a.html b/a.html
--- a/a.html
+++ b/a.html
@@ -9,2 +9,2 @@
 same
--- a comment
+<script>alert("\u202e")</script>
diff --git a/old name b/new name
similarity index 100%
rename from old name
rename to new name
"""


def woken(*names):
    """The tasks in these queues, taken out as a worker takes them."""
    taken = [arguments[0] for _, arguments in Queue(names).take()]
    for task_id in taken:
        journal.received(task_id)
    return taken


def keep_patch(task, **fields):
    name = default_storage.save("tasks/test.patch", ContentFile(PATCH.encode()))
    return task.artifacts.create(type="diff", filename="changes.patch", file=name, size=len(PATCH), **fields)


@pytest.fixture
def from_chat(alice, submit, practice, queue, vote):
    practice.model.script(Calls(("start_coding_task", {"instructions": "Write a test."})), Say("It has ended."))
    run = agent.send_message(alice, "Write a test.")
    queue.work()
    vote(ToolCall.objects.get().approval, alice)
    queue.work()
    return run, Task.objects.get()


def test_a_bare_yes_under_a_tasks_plan_points_to_its_card(alice, from_chat):
    run, task = from_chat
    with journal.locked(task) as row:
        journal.change(row, plan="Add a test.", turn=1, phase=Status.PLANNING)
        decisions.ask(row, decisions.Question.for_plan(row))
    with pytest.raises(agent.UseTheCard):
        agent.send_message(alice, "yes", run.conversation)


@pytest.mark.parametrize("where", ["chat", "task"])
def test_the_chats_row_says_that_a_task_was_stopped(alice, from_chat, where):
    run, task = from_chat
    agent.stop(run) if where == "chat" else actions.abort(task, alice)
    assert (Task.objects.get().status, ToolCall.objects.get().get_status_display()) == ("aborted", "Stopped")


@pytest.mark.scaled
def test_workers_that_race_keep_to_the_limits(engine, alice, bob, submit, race, settings):
    settings.DEPUTY_SANDBOX_RUNNING, settings.DEPUTY_SANDBOX_RUNNING_PER_USER = 3, 2
    queued = [submit(user) for user in (alice, bob) * 3]
    admitted = race(*(lambda task=task: runner.admit(task) for task in queued))
    assert sorted(admitted) == [False] * 3 + [True] * 3
    assert sorted(Task.objects.running().filter(user=user).count() for user in (alice, bob)) == [1, 2]


@pytest.mark.scaled
def test_one_id_submitted_twice_at_once_makes_one_task(alice, submit, race):
    results = race(*[lambda: submit(alice, task_id="once")] * 2)
    assert {type(result) for result in results} == {Task, Conflict}


def test_a_person_at_their_limit_does_not_hold_up_others(alice, bob, started, submit, settings):
    settings.DEPUTY_SANDBOX_RUNNING_PER_USER = 1
    started(alice), submit(alice)
    his = submit(bob)
    woken("sandbox")
    tasks.sweep()
    assert woken("sandbox") == [str(his.pk)]


def test_a_free_place_goes_to_the_person_who_has_the_fewest(alice, bob, started, submit, settings):
    settings.DEPUTY_SANDBOX_RUNNING, settings.DEPUTY_SANDBOX_RUNNING_PER_USER = 3, 2
    started(alice), submit(alice)
    first, second = submit(bob), submit(bob)
    woken("sandbox")
    tasks.sweep()
    offered = woken("sandbox")
    assert (offered[0], len(offered), str(second.pk) in offered) == (str(first.pk), 2, False)


def test_one_person_never_gets_every_place_whatever_the_settings(alice, bob, started, submit, settings):
    settings.DEPUTY_SANDBOX_RUNNING = settings.DEPUTY_SANDBOX_QUEUED = 2
    started(alice), submit(alice)
    woken("sandbox")
    tasks.sweep()
    assert woken("sandbox") == []
    with pytest.raises(TooMany, match="You have too many"):
        submit(alice)
    assert submit(bob).status == "queued"


def test_a_task_is_in_the_queue_once_until_its_message_is_taken_for_lost(alice, submit):
    woken("sandbox")
    submit(alice)
    tasks.sweep()
    Task.objects.update(leased_until=timezone.now())
    tasks.sweep()
    assert len(Queue(["sandbox"]).take()) == 1

    Task.objects.update(leased_until=timezone.now())
    tasks.sweep(), tasks.sweep()
    assert len(Queue(["sandbox"]).take()) == 1


def test_a_started_task_goes_only_to_its_own_host_and_only_when_no_worker_has_it(alice, started, settings):
    settings.DEPUTY_SANDBOX_HOST = "north"
    task = started(alice)
    stretch = Stretch(task)
    assert stretch.take()
    assert not Stretch(task).take()
    woken("sandbox", "sandbox.north")
    tasks.sweep()
    assert woken("sandbox.north") == []

    Task.objects.update(leased_until=timezone.now())
    tasks.sweep()

    assert (woken("sandbox"), woken("sandbox.north")) == ([], [str(task.pk)])
    stretch.release()


def test_the_tasks_of_a_host_that_has_gone_are_given_up(alice, started, settings):
    task = started(alice)
    Host.objects.create(name=task.host, seen_at=timezone.now() - timedelta(hours=1))
    tasks.tidy()
    task.refresh_from_db()
    assert (task.status, "has stopped answering" in task.reason) == ("failed", True)


def test_artifacts_are_kept_for_seven_days(alice, submit):
    old, recent = (keep_patch(submit(alice), created_at=timezone.now() - timedelta(days=days)) for days in (7.1, 6.9))
    tasks.tidy()
    assert [default_storage.exists(artifact.file.name) for artifact in (old, recent)] == [False, True]


def test_offboarding_ends_a_leavers_tasks(alice, bob, submit, started, deputy):
    submit(alice), started(alice), submit(bob)
    deputy("users", "offboard", "alice")
    assert list(Task.objects.order_by("created_at").values_list("ending", flat=True)) == ["aborted", "aborted", ""]


def test_an_admin_can_abort_a_task_without_reading_it(alice, root, submit, client):
    task = submit(alice, instructions="a private matter")
    client.force_login(root)
    for page in (client.get("/admin/sandbox/task/"), client.get(f"/admin/sandbox/task/{task.pk}/change/")):
        assert (str(task.pk) in page.text, "private matter" in page.text) == (True, False)
    client.post("/admin/sandbox/task/", {"action": "abort", "_selected_action": [task.pk]})
    task.refresh_from_db()
    assert (task.status, task.reason) == ("aborted", "Root aborted it.")


def test_an_admin_cannot_spell_out_a_task_through_the_lists_filters(alice, root, submit, client):
    task = submit(alice, instructions="a private matter", env_policy={"extra_env": {"TOKEN": "secret"}})
    client.force_login(root)
    for guess in ("title__startswith", "plan__contains", "request__env_policy__extra_env__TOKEN__startswith"):
        assert client.get("/admin/sandbox/task/", {guess: "s"}).status_code == 400
    assert str(task.pk) in client.get("/admin/sandbox/task/", {"status__exact": "queued"}).text


def test_the_card_shows_the_agents_text_and_patch_as_text(alice, submit):
    task = submit(alice)
    with journal.locked(task) as row:
        journal.emit(row, "assistant_delta", part_id="1", text="![x](https://pictures.example/x) <img src=x>")
    keep_patch(task)
    actions.abort(task, alice)

    html = card.draw(Task.objects.get())

    assert "<img" not in html
    assert "<script" not in html
    assert '<div class="removed" data-number="10">-- a comment</div>' in html
    assert "U+202E" in html
    assert "old name → new name" in html


def test_stopping_the_chat_aborts_its_task(from_chat):
    run, task = from_chat
    agent.stop(run)
    task.refresh_from_db()
    assert task.status == "aborted"


def test_a_task_whose_chat_vanished_unannounced_is_aborted(from_chat):
    chat_tasks.sweep()
    assert Task.objects.get().status == "queued"
    from_chat[0].conversation.delete()
    chat_tasks.sweep()
    assert Task.objects.get().status == "aborted"


def test_the_chat_hears_of_an_end_even_if_the_worker_died_before_telling(from_chat, queue, practice):
    Task.objects.update(status="failed", ending="failed", reason="It ran out of memory.", ended_at=timezone.now())
    tasks.sweep()
    queue.work()
    assert "It ran out of memory." in practice.model.requests[-1].json["messages"][-1]["content"]
    assert Task.objects.get().reported

"""Asking an ended task for changes. test_journey.py has the same in a real sandbox."""

import io
import tarfile

import pytest
from django.core.files.base import ContentFile

from approvals.base.errors import Invalid
from assistant.demo.model import Calls, Say
from sandbox import actions, journal
from sandbox.models import Artifact, Status, Task
from sandbox.workspace import sources
from tests.sandbox.driving import CALC, archive, inline


@pytest.fixture
def ended(submit, alice):
    def ended(*kept, base_commit="", **fields):
        with journal.locked(submit(alice, task_id="first", **fields)) as task:
            journal.change(task, ending=Status.COMPLETED, summary="I wrote it.", base_commit=base_commit)
            actions.close(task)
        for kind in kept:
            task.artifacts.create(type=kind, filename=kind, file=ContentFile(archive(CALC), "tasks/kept"), size=1)
        return task

    return ended


@pytest.fixture
def follow_up(client, alice):
    client.force_login(alice)
    return lambda text="Also -1": client.post("/tasks/first/follow-ups", {"instructions": text}, "application/json")


def base_of(task):
    sources.fetch(task, files := io.BytesIO(), lambda: None)
    return tarfile.open(fileobj=io.BytesIO(files.getvalue())).getnames()


def test_a_follow_up_of_an_upload_hears_what_was_said_and_starts_from_the_kept_base(ended, follow_up, client):
    first = ended(Artifact.Type.SNAPSHOT, Artifact.Type.BASE, workspace=inline(CALC), metadata={"ticket": 7})
    told = follow_up().json()
    assert (told["follows"], told["title"], told["metadata"]) == ("first", "Also -1", {"ticket": 7})
    second = Task.objects.get(name=told["task_id"])
    assert [each.content for each in second.spec.messages] == ["write a unit test for add()", "I wrote it.", "Also -1"]
    assert (second.first_id, base_of(second)) == (first.pk, ["calc.py"])
    assert [each["type"] for each in client.get("/tasks/first/artifacts").json()["items"]] == ["workspace_snapshot"]

    assert client.delete("/tasks/first").json()["code"] == "task_needed"
    first.artifacts.all().delete()
    with pytest.raises(Invalid, match="files are gone"):
        base_of(second)


def test_a_follow_up_of_a_repository_starts_from_the_first_commit_though_the_branch_has_moved(
    ended, follow_up, practice, fetches_from_github
):
    store, workspace = practice.github.git("contoso/handbook"), {"kind": "git", "sha": "main"}
    workspace["url"] = f"{practice.github.url}/contoso/handbook"
    ended(Artifact.Type.SNAPSHOT, workspace=workspace, base_commit=store.branches["main"])
    store.commit_files("main", {"later.md": "Later."})
    assert base_of(Task.objects.get(name=follow_up().json()["task_id"])) == ["README.md"]


def test_single_sign_on_is_named_when_it_keeps_a_task_from_its_repository(
    submit, alice, connect, practice, fetches_from_github
):
    connect(alice, "github")
    practice.github.needs_sso.add("alice")
    with pytest.raises(Invalid, match="requires single sign-on"):
        base_of(submit(alice, workspace={"kind": "git", "url": f"{practice.github.url}/contoso/billing"}))


def test_a_follow_up_that_cannot_start_is_refused_with_its_cause(ended, follow_up, client, bob):
    def refusal(*text):
        response = follow_up(*text)
        return f"{response.status_code} {response.json()['detail']}"

    first = ended(Artifact.Type.SNAPSHOT)
    assert refusal(" ") == "422 Say what should change first."
    assert refusal("x" * 99_990).startswith("422 With the earlier requests, this is too long")
    first.artifacts.all().delete()
    assert refusal().startswith("409 The task's files are gone")
    Task.objects.update(ended_at=None)
    assert refusal() == "409 The task has not ended yet."
    client.force_login(bob)
    assert (follow_up().status_code, Task.objects.count()) == (404, 1)


def test_in_the_chat_a_follow_up_has_a_card_and_cannot_switch_the_repository(ended, chat):
    first, asked = ended(Artifact.Type.SNAPSHOT), {"instructions": "Also -1", "follows": "first"}
    elsewhere = Calls(("start_coding_task", asked | {"repository": "contoso/billing"}))
    chat.say("Also cover -1", elsewhere, Calls(("start_coding_task", asked)), Say("Started."))
    assert "keeps its task's repository" in chat.results[0]
    assert [(fact.label, fact.value) for fact in chat.card.card.facts] == [("Goes on from", first.title)]
    chat.queue.names = ["celery", "actions"]  # No sandbox is wanted.
    chat.decide(chat.card)
    assert str(first.follow_ups.get().pk) == chat.calls[-1].reference

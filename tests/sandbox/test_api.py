"""Submitting and reading tasks. Nothing here runs one."""

import base64
import json
import random
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.core.files.storage import default_storage
from django.test import Client
from django.utils import timezone

from approvals.audit.models import Entry
from sandbox import streaming
from sandbox.models import Host, Task
from tests.sandbox.driving import inline, link, request
from tests.sandbox.listeners import Listener


@pytest.fixture
def api(submit, api_key):
    def api(user, scopes=("tasks", "approve")):
        client = Client(headers={"Authorization": f"Bearer {api_key(user, *scopes)}"})
        client.send = lambda path, body=None: client.post(path, body or {}, "application/json")
        return client

    return api


def frames(response, count=None):
    async def read():
        found = []
        async for frame in response.streaming_content:
            found.append(frame.decode())
            if len(found) == count:
                break
        return found

    return async_to_sync(read)()


def test_alice_submits_a_task_under_an_id_of_her_own(alice, bob, api):
    body = request(task_id="nightly", metadata={"ticket": 7}, workspace=None)
    created = api(alice).send("/tasks", body)

    assert created.status_code == 201
    task = created.json()
    assert (task["task_id"], task["status"], task["metadata"]) == ("nightly", "queued", {"ticket": 7})
    assert task["resource_limits"] == {"cpu": 2, "memory": "2Gi", "pids": 512, "timeout_sec": 1800}
    assert api(alice).send("/tasks", body).status_code == 409
    assert api(bob).send("/tasks", body).status_code == 201
    assert [item["task_id"] for item in api(alice).get("/tasks").json()["items"]] == ["nightly"]


def test_to_mallory_the_task_does_not_exist(alice, mallory, submit, api, client):
    task, hers = submit(alice), api(mallory)
    url, decision = f"/tasks/{task.name}", {"decision_id": "x", "choice": "approve"}
    client.force_login(mallory)
    answers = [
        *(hers.get(url + path) for path in ("", "/events", "/artifacts", "/artifacts/x")),
        *(hers.delete(url), hers.send(f"{url}/abort"), hers.send(f"{url}/decisions", decision)),
        *(client.get(f"/coding/{task.pk}/{path}") for path in ("", "card/")),
    ]
    assert {answer.status_code for answer in answers} == {404}
    assert hers.get("/tasks").json() == {"items": [], "next_cursor": None}


def test_a_key_needs_tasks_to_submit_and_approve_to_decide(alice, submit, api):
    assert api(alice, ["chat", "approve"]).send("/tasks", request()).status_code == 403
    decision = {"decision_id": "x", "choice": "approve"}
    assert api(alice, ["tasks"]).send(f"/tasks/{submit(alice).name}/decisions", decision).status_code == 403


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"mode": "yolo"}, "mode"),
        ({"messages": [{"role": "user", "content": " "}]}, "say what to do"),
        ({"task_id": "../up"}, "task_id"),
        ({"surprise": 1}, "surprise"),
        ({"resource_limits": {"cpu": 64}}, "DEPUTY_SANDBOX_MAX_CPU"),
        ({"resource_limits": {"memory": "64Gi"}}, "DEPUTY_SANDBOX_MAX_MEMORY_MB"),
        ({"resource_limits": {"memory": "lots"}}, "such as 512Mi"),
        ({"resource_limits": {"pids": -1}}, "pids"),
        ({"hitl_policy": {"on_timeout": "approve"}}, "on_timeout"),
        ({"hitl_policy": {"auto_approve": ["*"]}}, "DEPUTY_SANDBOX_AUTO_APPROVE"),
        ({"opencode_profile": {"permission_overrides": {"bash": "allow"}}}, "DEPUTY_SANDBOX_AUTO_APPROVE"),
        ({"opencode_profile": {"permission_overrides": {"*": "allow"}}}, "permission_overrides"),
        ({"opencode_profile": {"model": "dearer"}}, "DEPUTY_SANDBOX_MODELS"),
        ({"opencode_profile": {"skills": {"../up": "text"}}}, "skills"),
        ({"env_policy": {"extra_env": {"OPENCODE_PERMISSION": "{}"}}}, "OPENCODE_PERMISSION cannot be set"),
        ({"broker_policy": {"allow_egress_hosts": ["packages.example"]}}, "DEPUTY_SANDBOX_EGRESS_HOSTS"),
        ({"broker_policy": {"mcp_servers": ["unheard-of"]}}, "unheard-of"),
        ({"workspace": {"kind": "git"}}, "needs url"),
        ({"workspace": {"url": "https://git.example/a"}}, "does not go with the kind 'empty'"),
        ({"workspace": {"kind": "git", "url": "file:///repository"}}, "must start with https://"),
        ({"workspace": {"kind": "git", "url": "https://me:secret@git.example/a"}}, "name or password"),
        ({"workspace": {"kind": "git", "url": "https://git.example/a", "sha": "--all"}}, "sha"),
        ({"workspace": {"kind": "git", "url": "https://git.example/a", "subpath": "a/../.."}}, "subpath"),
        ({"workspace": {"kind": "local", "local_path": "/srv/code"}}, "DEPUTY_SANDBOX_LOCAL_FOLDERS"),
        ({"workspace": {"kind": "local", "local_path": "/srv/\x00"}}, "local_path"),
        ({"workspace": {"kind": "tarball", "tarball_inline_b64": "!"}}, "not base64"),
        ({"workspace": inline({"out": link("/somewhere")})}, "leads outside"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_request_that_asks_too_much_is_told_what(alice, api, fields, named):
    answer = api(alice).send("/tasks", request() | fields)
    assert (answer.status_code, named in answer.json()["detail"]) == (422, True), answer.json()
    assert not Task.objects.exists()


def test_a_source_that_the_operator_has_not_allowed_is_refused_and_logged(alice, api):
    with Listener() as forbidden:
        for workspace in ({"kind": "git", "url": forbidden.url}, {"kind": "tarball", "tarball_url": forbidden.url}):
            assert api(alice).send("/tasks", request(workspace=workspace)).json()["code"] == "host_not_allowed"
        assert forbidden.connections == 0
    assert [entry.recipients for entry in Entry.objects.filter(event="sandbox.source")] == [[forbidden.host]] * 2


def test_a_rule_that_denies_coding_tasks_in_the_chat_closes_the_api_too(alice, api, add_rule):
    add_rule("start_coding_task", "deny")
    answer = api(alice).send("/tasks", request())
    assert (answer.status_code, answer.json()["code"], Task.objects.count()) == (403, "refused", 0)
    assert Entry.objects.get(event="sandbox.refused").actor_id == alice.pk


def test_a_default_above_the_operators_ceiling_is_lowered(alice, submit, settings):
    settings.DEPUTY_SANDBOX_MAX_MEMORY_MB = 1024
    assert submit(alice).spec.resource_limits.memory == "1024Mi"


def test_an_archive_may_be_larger_than_other_requests_and_goes_with_its_task(alice, api):
    noise = base64.b64encode(random.Random(1).randbytes(2 << 20)).decode()
    assert api(alice).send("/tasks", request(task_id="big", workspace=inline({"noise": noise}))).status_code == 201
    stored = Task.objects.get().source
    assert default_storage.size(stored) > 2 << 20

    assert api(alice).delete("/tasks/big").status_code == 409
    assert api(alice).send("/tasks/big/abort").json()["status"] == "aborted"
    assert api(alice).delete("/tasks/big").status_code == 204
    assert not default_storage.exists(stored)


def test_a_full_queue_is_429_and_one_person_cannot_fill_it(alice, bob, mallory, api, settings):
    settings.DEPUTY_SANDBOX_QUEUED, settings.DEPUTY_SANDBOX_QUEUED_PER_USER = 2, 1
    answers = [api(user).send("/tasks", request()).status_code for user in (mallory, mallory, alice, bob)]
    assert answers == [201, 429, 201, 429]


@pytest.mark.scaled
def test_with_no_worker_a_task_is_refused_with_the_fix(alice, api, settings, tmp_path):
    settings.DOCKER_HOST = f"unix://{tmp_path}/none.sock"
    Host.objects.update(seen_at=timezone.now() - timedelta(hours=1))
    answer = api(alice).send("/tasks", request())
    fix = "deputy worker --queue sandbox" if settings.REDIS_URL else "set DOCKER_HOST"
    assert (answer.status_code, fix in answer.json()["detail"]) == (503, True)


def test_the_stream_replays_beats_while_nothing_happens_and_closes_at_the_end(alice, submit, api, monkeypatch):
    monkeypatch.setattr(streaming, "HEARTBEAT_SECONDS", 0.1)
    url, hers = f"/tasks/{submit(alice).name}", api(alice)
    assert frames(hers.get(f"{url}/events", headers={"Last-Event-ID": "2"}), 2)[1] == ": heartbeat\n\n"

    hers.send(f"{url}/abort")

    replayed = frames(hers.get(f"{url}/events", headers={"Last-Event-ID": "1"}))[1:]
    assert [frame.partition("\n")[0] for frame in replayed] == ["id: 2", "id: 3"]
    last = json.loads(replayed[-1].partition("data: ")[2])
    assert (last.keys(), last["kind"]) == ({"event_id", "task_id", "ts", "kind", "payload"}, "task_aborted")
    assert hers.get(f"{url}/events", headers={"Last-Event-ID": "x"}).status_code == 422

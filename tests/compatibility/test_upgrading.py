"""Data that the released code has made, in a data folder and in a backup, goes on working with today's."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from django.core.wsgi import get_wsgi_application

from assistant.demo.model import Calls, Fail, Say
from tests.fixtures.practice import point_at
from tests.support.calls import LIST_MAIL, mail
from tests.support.databases import CHECKOUT
from tests.support.installation import Installation
from tests.support.services import wait_until

pytestmark = pytest.mark.slow

RELEASE = "ea50d5d"
MODEL = ("DEPUTY_LLM_URL", "DEPUTY_LLM_MODEL", "DEPUTY_LLM_KEY")


@pytest.fixture(scope="module")
def old(practice_servers, tmp_path_factory):
    """What use_the_release.py leaves. The model server is named in its database only."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the history back to {RELEASE}")
    subprocess.run(["tar", "-x"], cwd=(code := tmp_path_factory.mktemp("release")), input=archive.stdout, check=True)

    practice_servers.reset()
    practice_servers.graph.add_mail("alice", subject="The old budget")
    practice_servers.model.script(
        Calls(LIST_MAIL, text="Let me look.", reasoning="Mail first."),
        Calls(("remember", {"text": "I like tea."})),
        Say("One mail, and noted."),
        Fail(400, "The model was out of sorts."),
        Calls(mail()),
    )
    services = practice_servers.environment()
    variables = services | dict.fromkeys(MODEL, "")
    deputy = Installation(tmp_path_factory.mktemp("old"), scaled=False, DATABASE_URL="", **variables)
    backup = code / "backup.zip"
    result = subprocess.run(
        [sys.executable, Path(__file__).with_name("use_the_release.py"), backup, *map(services.get, MODEL)],
        input=json.dumps(practice_servers.entra.issue("alice", scopes="User.Read Mail.Read Mail.Send")),
        env=deputy.environment | {"PYTHONPATH": str(code)},
        capture_output=True,
        text=True,
    )
    assert not result.returncode, result.stderr
    made, *_, head = result.stdout.splitlines()
    old = SimpleNamespace(**json.loads(made), deputy=deputy, backup=backup, head=head)
    assert [run["status"] for run in old.runs.values()] == list(old.runs)
    return old


def keeps(now, before):
    """Whether JSON still has all that it had. New fields are welcome."""
    if isinstance(before, dict):
        return isinstance(now, dict) and all(name in now and keeps(now[name], before[name]) for name in before)
    if isinstance(before, list):
        return isinstance(now, list) and len(now) == len(before) and all(map(keeps, now, before))
    return now == before


def go_on(old, api, practice, work=lambda: None):
    def get(path):
        return api.get(path).raise_for_status().json()

    def completed(run):
        work()
        wait_until(lambda: get(f"/api/runs/{run['run_id']}")["status"] in ("completed", "failed"))
        return get(f"/api/runs/{run['run_id']}")["response"]

    for status in ("completed", "failed"):
        run = old.runs[status]
        assert keeps(now := get(f"/api/runs/{run['run_id']}"), run), (now, run)
        items = get(f"/api/conversations/{run['conversation_id']}/messages")["items"]
        assert keeps(items, old.messages[status]), (items, old.messages[status])

    earlier = len(practice.graph.sent)
    practice.model.script(Say("Sent."))
    [waiting] = get(f"/api/runs/{old.runs['waiting']['run_id']}")["approvals"]
    card = f"/api/approvals/{waiting['id']}"
    api.post(f"{card}/decision", json={"decision": "approve", "digest": get(card)["digest"]}).raise_for_status()
    wait_until(lambda: work() or get(card)["outcome"] == "succeeded" or get(card)["status"] != "approved")
    assert get(card)["outcome"] == "succeeded"
    assert completed(old.runs["waiting"]) == "Sent."
    [sent] = practice.graph.sent[earlier:]
    assert "Noon suits me." in str(sent)

    practice.model.script(Say("Tea."))
    more = {"message": "And what do I like?", "conversation_id": old.runs["completed"]["conversation_id"]}
    assert completed(api.post("/invocations", json=more | {"wait": False}).json()) == "Tea."
    system, *history = practice.model.received("POST", "*/chat/completions")[-1].json["messages"]
    assert "I like tea." in system["content"]
    assert all(text in str(history) for text in ("Read my mail", "The old budget", "One mail, and noted."))


def test_the_releases_data_folder_is_migrated_and_its_work_goes_on(old, practice_servers):
    [task] = (old.deputy.folder / "queue").glob("*.msg")
    practice_servers.model.script(Say("Still here."))
    try:
        api = old.deputy.start().client(old.key)
        queued = f"/api/runs/{old.runs['queued']['run_id']}"
        wait_until(lambda: api.get(queued).json()["status"] in ("completed", "failed"))
        assert (api.get(queued).json()["response"], task.exists()) == ("Still here.", False)
        go_on(old, api, practice_servers)
    finally:
        old.deputy.kill()
    assert "Traceback" not in old.deputy.log  # As there is for a task that the worker does not know.
    assert "group:legal" in old.deputy.run("policy", "list").stdout
    old.deputy.run("audit", "verify", "--head", old.head)
    assert "alice approved" in old.deputy.run("audit", "actions", "--person=alice", "--action=remember").stdout


@pytest.mark.scaled
def test_the_releases_backup_is_restored_and_its_work_goes_on(old, practice_servers, settings, deputy, queue):
    point_at(practice_servers, settings)
    for name in MODEL:
        setattr(settings, name, "")
    assert "open every stored value (2)" in deputy("backup", "restore", old.backup)
    queue.work()
    transport, headers = httpx2.WSGITransport(get_wsgi_application()), {"Authorization": f"Bearer {old.key}"}
    go_on(
        old,
        httpx2.Client(transport=transport, base_url="http://127.0.0.1", headers=headers),
        practice_servers,
        queue.work,
    )
    assert "group:legal" in deputy("policy", "list")
    deputy("audit", "verify", "--head", old.head)

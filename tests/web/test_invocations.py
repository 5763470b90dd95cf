import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from assistant.chat.models import Run
from assistant.demo.model import Calls, Fail, Raw, Say
from assistant.monitoring.tasks import heartbeat
from tests.support.services import wait_until

pytestmark = pytest.mark.scaled


def frames(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: "))


def stream(client, message, **fields):
    with client.stream("POST", "/invocations", json={"message": message, "stream": True, **fields}) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        return list(frames(response))


def test_a_message_is_answered_with_its_run(client_of, alice, practice):
    practice.model.script(Say("Hello, Alice."))
    client = client_of(alice)
    run = client.post("/invocations", json={"message": "Hi"}).json()
    assert (run["status"], run["response"], run["approvals"]) == ("completed", "Hello, Alice.", [])
    assert client.get(f"/api/runs/{run['run_id']}").json() == run


def test_streamed_tokens_add_up_to_the_response(client_of, alice, practice):
    text = "你好 👋 " + "word " * 60
    practice.model.script(Say(text, reasoning="private thoughts", delay=0.005))
    *tokens, last = stream(client_of(alice), "Hi")
    assert "".join(frame["token"] for frame in tokens) == last["response"] == text
    assert not any(frame["done"] for frame in tokens)
    assert (last["token"], last["done"], last["status"]) == ("", True, "completed")


def test_a_repeated_message_id_gives_the_first_run_again(client_of, alice, practice):
    practice.model.script(Say("Once."))
    client = client_of(alice)
    first = client.post("/invocations", json={"message": "Hi", "client_message_id": "m1"}).json()
    token, last = stream(client, "Hi", client_message_id="m1")
    assert (token["token"], last["run_id"]) == ("Once.", first["run_id"])
    assert len(practice.model.requests) == 1


def test_a_run_goes_on_when_its_client_leaves_and_is_busy_meanwhile(client_of, alice, practice):
    hold = threading.Event()
    practice.model.script(Say("First second third.", hold=hold))
    client = client_of(alice)
    with client.stream("POST", "/invocations", json={"message": "Hi", "stream": True}) as response:
        assert next(frames(response))["token"].strip() == "First"
    run = Run.objects.get()
    busy = client.post("/invocations", json={"message": "More", "conversation_id": str(run.conversation_id)})
    assert (busy.status_code, busy.json()["code"]) == (409, "conversation_busy")
    hold.set()
    wait_until(lambda: client.get(f"/api/runs/{run.pk}").json()["status"] == "completed")
    assert client.get(f"/api/runs/{run.pk}").json()["response"] == "First second third."


def test_cancelling_a_run_ends_its_stream(client_of, alice, practice):
    hold = threading.Event()
    practice.model.script(Say("First second third.", hold=hold))
    client = client_of(alice)
    with client.stream("POST", "/invocations", json={"message": "Hi", "stream": True}) as response:
        following = frames(response)
        next(following)
        assert client.post(f"/api/runs/{Run.objects.get().pk}/cancel").json()["status"] == "cancelled"
        assert list(following)[-1]["status"] == "cancelled"
    hold.set()
    wait_until(lambda: alice.usage.filter(tokens__gt=0).exists())  # The server bills what it had written.


def test_a_stream_says_when_its_conversation_is_deleted(client_of, alice, practice):
    hold = threading.Event()
    practice.model.script(Say("First second third.", hold=hold))
    client = client_of(alice)
    with client.stream("POST", "/invocations", json={"message": "Hi", "stream": True}) as response:
        following = frames(response)
        next(frame for frame in following if "First" in str(frame))
        assert client.delete(f"/api/conversations/{Run.objects.get().conversation_id}").status_code == 204
        last = list(following)[-1]
    hold.set()
    assert (last["done"], last["code"]) == (True, "not_found")
    wait_until(lambda: alice.usage.filter(tokens__gt=0).exists())  # Deleting a chat refunds nothing.


def test_a_failed_run_names_its_cause_and_can_be_retried(client_of, alice, practice):
    practice.model.script(Fail(401), Say("Better now."))
    client = client_of(alice)
    run = client.post("/invocations", json={"message": "Hi"}).json()
    assert run["status"] == "failed"
    assert "key" in run["error"]
    assert client.post(f"/api/runs/{run['run_id']}/retry").status_code == 200
    wait_until(lambda: client.get(f"/api/runs/{run['run_id']}").json()["response"] == "Better now.")


def test_a_stream_starts_over_when_the_model_is_asked_again(client_of, alice, practice):
    cut_short = "data: " + json.dumps({"choices": [{"index": 0, "delta": {"content": "Half an ans"}}]})
    practice.model.script(Raw([cut_short]), Say("A whole answer."))
    text = ""
    for frame in stream(client_of(alice), "Hi"):
        text = frame["token"] if frame.get("reset") else text + frame["token"]
    assert text == "A whole answer."


def test_a_bare_yes_gives_the_waiting_run_and_a_hint(client_of, alice, practice, connect):
    connect(alice, "microsoft")
    practice.model.script(Calls(("send_email", {"to": ["ann@contoso.example"], "subject": "Hi", "body": "Hello"})))
    client = client_of(alice)
    run = client.post("/invocations", json={"message": "Do it"}).json()
    assert (run["status"], len(run["approvals"])) == ("waiting", 1)
    again = client.post("/invocations", json={"message": "yes", "conversation_id": run["conversation_id"]}).json()
    assert "Approve button" in again.pop("hint")
    assert again == run


def test_more_callers_can_wait_than_there_are_database_connections(site, client_of, alice, practice):
    hold = threading.Event()
    practice.model.default = Say("First second.", hold=hold)
    client = client_of(alice)
    with ThreadPoolExecutor(24) as pool:
        try:
            waiting = [pool.submit(client.post, "/invocations", json={"message": "Hi"}) for _ in range(24)]
            wait_until(lambda: Run.objects.count() == 24 and practice.model.requests)
            heartbeat()  # The site has no scheduler.
            assert client.get("/ready").json() == {"status": "ok"}
        finally:
            hold.set()
    assert {future.result().json()["response"] for future in waiting} == {"First second."}


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_a_megabyte_is_refused(client_of, alice, chunked):
    body = json.dumps({"message": "Hi", "padding": "x" * 2**20}).encode()
    response = client_of(alice).post("/invocations", content=iter([body]) if chunked else body)
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert not Run.objects.exists()

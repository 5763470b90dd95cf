import threading

import pytest

from assistant.demo.model import Calls, Say
from tests.support.calls import mail
from tests.support.services import wait_until


@pytest.mark.scaled
def test_a_server_killed_in_mid_answer_and_again_in_mid_send_sends_one_mail(install, practice):
    deputy = install(DEPUTY_LEASE_SECONDS=3).start()
    deputy.add_user("alice")
    deputy.connect(
        "alice", "microsoft", tokens := practice.entra.issue("alice", scopes="User.Read Mail.Read Mail.Send")
    )
    api = deputy.client(deputy.key("alice"))
    never = threading.Event()
    practice.model.script(Say("Let me think", hold=never), Calls(mail(), reasoning="Lunch."), Say("It went out."))

    with api.stream(
        "POST", "/invocations", json={"message": "Mail Ann", "client_message_id": "1", "stream": True}
    ) as sse:
        assert "Let" in next(line for line in sse.iter_lines() if line.startswith("data:"))
    deputy.restart()
    run = api.post("/invocations", json={"message": "Mail Ann", "client_message_id": "1"}).json()
    assert (run["status"], run["response"]) == ("waiting", "")

    card = f"/api/approvals/{run['approvals'][0]['id']}"
    practice.graph.fail("POST", "*/sendMail", drop="after", hold=never)
    api.post(f"{card}/decision", json={"decision": "approve", "digest": api.get(card).json()["digest"]})
    wait_until(lambda: practice.graph.sent)
    deputy.restart()

    wait_until(lambda: api.get(f"/api/runs/{run['run_id']}").json()["status"] == "completed")
    assert (api.get(card).json()["outcome"], len(practice.graph.sent)) == ("succeeded", 1)
    assert practice.model.requests[-1].json["messages"][2]["reasoning_content"] == "Lunch."
    log = deputy.run("audit", "export", "--format", "jsonl").stdout
    assert log.index('"unknown"') < log.index('"succeeded"')
    deputy.run("audit", "verify")
    written = b"".join(path.read_bytes() for path in deputy.folder.rglob("*") if path.is_file())
    assert tokens["access_token"].encode() not in written

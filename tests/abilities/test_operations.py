from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals import quorum
from approvals.audit.models import Entry
from approvals.models import Approval
from assistant.abilities.operations import actions
from assistant.abilities.operations.models import Operation
from assistant.agent import tasks
from assistant.demo.model import Calls, Say
from assistant.identity import secrets
from assistant.identity.models import Secret
from tests.support.calls import operation, transfer

ENDING = Say("That is all."), Say("That is all.")


@pytest.fixture
def propose(chat, operations, root):
    return lambda call: chat.say("Do it", Calls(transfer()), Calls(call))


@pytest.mark.parametrize(
    ("parameters", "fault"),
    [
        ({"server": "moon"}, "must be one of: staging, production"),
        ({"server": 7}, "must be of type string"),
        ({"server": "staging", "force": True}, "force is not one of its parameters"),
        ({"server": None}, "server is required"),
    ],
)
def test_bad_parameters_get_no_card(chat, operations, parameters, fault):
    chat.say("Do it", Calls(transfer()), Calls(operation(**parameters)), *ENDING)
    assert fault in chat.calls[1].result
    assert not Approval.objects.exists()


def test_a_destructive_operation_is_marked_and_its_address_is_not_shown(chat, propose, operations):
    propose(operation("delete database", database="staging"))
    assert chat.card.marks == ["destructive"]
    assert operations.url not in str(chat.card.preview) + str(chat.requests)


def test_an_operation_changed_during_the_wait_is_asked_again(chat, propose, operations, root):
    propose(operation())
    chat.decide(first := chat.card)
    Operation.objects.filter(name="restart server").update(url=f"{operations.url}/api/v2/job_templates/wipe/launch/")
    chat.decide(first, by=root)
    assert (chat.card.replaces, chat.card.confirmed, operations.launched) == (first, False, [])


def test_an_endpoint_that_drops_the_connection_is_not_called_again(chat, propose, operations, root):
    propose(operation())
    operations.fail("POST", "*", drop="after")
    chat.decide(card := chat.card)
    chat.decide(card, *ENDING, by=root)
    assert (Approval.objects.get().outcome, len(operations.launched)) == ("unknown", 1)


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [
        ({"status": 401}, "failed"),
        ({"status": 200, "body": b"\xff\x00<html>"}, "succeeded"),
    ],
)
def test_the_outcome_follows_the_endpoints_answer(chat, propose, operations, root, failure, outcome):
    propose(operation())
    operations.fail("POST", "*", **failure)
    chat.decide(card := chat.card)
    chat.decide(card, *ENDING, by=root)
    assert (Approval.objects.get().outcome, len(operations.launched)) == (outcome, 0)


@pytest.mark.parametrize("pause", [0.01, 600])
def test_an_endpoint_that_asks_for_a_pause_is_called_again_once_it_is_over(chat, propose, operations, root, pause):
    propose(operation())
    operations.fail("POST", "*", status=429, headers={"Retry-After": str(pause)})
    chat.decide(card := chat.card)
    chat.decide(card, by=root)
    assert (Approval.objects.get().outcome, operations.launched) == (None, [])
    with time_machine.travel(timezone.now() + timedelta(seconds=pause + 1)):
        tasks.sweep()
        chat.work(*ENDING)
    assert Approval.objects.get().outcome == "succeeded"
    assert [launch.idempotency_key for launch in operations.launched] == [str(card.pk)]


def test_a_secret_saved_with_a_new_url_at_the_last_moment_does_not_go_to_the_old_one(
    chat, propose, operations, root, monkeypatch
):
    propose(operation())
    chat.decide(card := chat.card)
    read = secrets.get

    def move_first(name):
        if name.startswith("operation:"):
            moved = Operation.objects.get(name="restart server")
            moved.url = f"{operations.url}/elsewhere"
            actions.save_operation(moved, "for-the-new-url")
        return read(name)

    monkeypatch.setattr(secrets, "get", move_first)
    chat.decide(card, *ENDING, by=root)
    assert (Approval.objects.get().outcome, operations.requests) == ("failed", [])


def test_an_admin_still_reaches_the_operations_when_the_vaults_key_is_lost(client, root, operations):
    Secret.objects.update(sealed="sealed with a key that is gone")
    client.force_login(root)
    assert "restart server" in client.get("/admin/operations/operation/").text


def test_a_recorded_decision_authorises_no_other_call(chat, operations, root):
    chat.say("Delete staging", Calls(("request_approval", {"description": "Delete the staging database"})))
    chat.decide(card := chat.card)
    assert quorum.awaiting(chat.card) == "the admins"
    chat.decide(card, Calls(transfer()), Calls(operation("delete database", database="staging")), by=root)
    assert (chat.card.action, chat.card.confirmed, operations.launched) == ("run_operation", False, [])


def test_with_no_other_admin_the_request_is_refused_at_once(chat, operations):
    chat.say("Do it", Calls(("request_approval", {"description": "Anything"})), Say("Nobody can approve it."))
    assert chat.results[0].startswith("Refused")


def test_an_admin_registers_an_operation_and_a_new_url_clears_its_secret(client, root):
    client.force_login(root)
    form = {"name": "flush cache", "description": "Flushes it.", "enabled": "on", "header": "Authorization"}
    form |= {"parameters-TOTAL_FORMS": 0, "parameters-INITIAL_FORMS": 0, "url": "https://jobs.contoso.example/1"}
    refused = client.post("/admin/operations/operation/add/", form | {"url": "http://jobs.contoso.example/1"})
    assert "must use https" in refused.text

    client.post("/admin/operations/operation/add/", form | {"secret": " s3cret-value "})
    saved = Operation.objects.get()
    page = f"/admin/operations/operation/{saved.pk}/change/"
    client.post(page, form)
    assert secrets.get(saved.secret_name) == "s3cret-value"
    assert "s3cret-value" not in client.get(page).text

    client.post(page, form | {"url": "https://elsewhere.example/1"})
    assert secrets.get(saved.secret_name) == ""
    changes = Entry.objects.filter(event="operation.saved").order_by("seq")
    assert [entry.data["secret"] for entry in changes] == ["set", "unchanged", "cleared"]


@pytest.mark.parametrize("change", ["disable", "rename", "delete"])
def test_an_operation_that_is_taken_away_cancels_its_waiting_card(chat, operations, root, change):
    chat.say("Restart it", Calls(transfer()), Calls(operation()))
    card, stored = chat.card, Operation.objects.get(name="restart server")
    actions.delete_operation(Operation.objects.get(name="delete database"))
    assert chat.card == card
    if change == "delete":
        actions.delete_operation(stored)
    else:
        stored.enabled, stored.name = change != "disable", "reboot" if change == "rename" else stored.name
        actions.save_operation(stored)
    card.refresh_from_db()
    assert (card.status, card.reason[:40]) == ("cancelled", "An admin has switched this operation off")

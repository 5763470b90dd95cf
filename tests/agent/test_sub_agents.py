import pytest

from approvals.base.errors import Conflict
from approvals.models import Approval
from assistant.agent import actions
from assistant.chat import status
from assistant.chat.models import Run
from assistant.demo.model import Calls, Fail, Say
from tests.support.calls import mail, operation, transfer

LIST = ("list_operations", {})


@pytest.fixture
def restarting(chat, operations, root):
    """Alice's chat, in which the operations agent waits for approval."""
    chat.say("Restart the production server", Calls(transfer()), Calls(LIST), Calls(operation()))
    return chat


def test_the_child_goes_on_with_its_own_history_and_then_the_parent(restarting, operations, root):
    chat, card = restarting, restarting.card
    assert card.card.agent == "operations"
    assert [each["id"] for each in status.describe(chat.run)["approvals"]] == [str(card.pk)]

    assert chat.decide(card).status == "waiting"
    assert operations.launched == []
    run = chat.decide(card, Say("Restarted."), Say("The server has restarted."), by=root)

    assert operations.launched == [("restart-server", {"server": "production"}, str(card.pk))]
    child, parent = chat.requests[-2:]
    assert "operations agent" in child["messages"][0]["content"]
    assert [message["role"] for message in child["messages"][1:]] == ["user", "assistant", "tool", "assistant", "tool"]
    assert child["messages"][1]["content"].startswith("Restart the production server.\n\n[")
    assert {tool["function"]["name"] for tool in child["tools"]} == {
        "list_operations",
        "run_operation",
        "request_approval",
    }
    assert [message["role"] for message in parent["messages"][1:]] == ["user", "assistant", "tool"]
    assert "run_operation: succeeded" in chat.results[0]
    assert (run.status, run.steps, status.response(run)) == ("completed", 5, "The server has restarted.")


def test_cancelling_the_parent_cancels_the_child(restarting):
    restarting.decide(restarting.card)
    actions.stop(restarting.run)
    restarting.work()
    assert set(Run.objects.values_list("status", flat=True)) == {"cancelled"}
    assert Approval.objects.get().status == "cancelled"
    assert not any(call.is_open for call in restarting.calls)


def test_a_new_message_cancels_a_child_that_holds_nothing_confirmed(restarting):
    assert restarting.say("Never mind", Say("Fine.")).status == "completed"
    assert (Run.objects.get(agent="operations").status, Approval.objects.get().status) == ("cancelled", "cancelled")


def test_a_child_that_holds_a_confirmed_action_goes_on_and_reports_later(restarting, operations, root):
    restarting.decide(card := restarting.card)
    assert restarting.say("What is 2+2?", Say("4")).status == "completed"
    restarting.decide(card, Say("Restarted."), Say("By the way, it has restarted."), by=root)
    assert (len(operations.launched), restarting.answers) == (1, ["4", "By the way, it has restarted."])


def test_deleting_the_conversation_also_cancels_a_child_that_went_on(restarting):
    restarting.decide(restarting.card)
    restarting.say("What is 2+2?", Say("4"))
    actions.delete_conversation(restarting.conversation)
    assert (Approval.objects.get().status, Run.objects.count()) == ("cancelled", 0)


def test_a_parent_is_busy_while_its_child_thinks(chat, queue):
    chat.post("Restart it", Calls(transfer()))
    [(task, arguments)] = queue.take()
    task(*arguments)
    assert (chat.run.status, status.shown_status(chat.run)) == ("waiting", "running")
    with pytest.raises(Conflict, match="still answering"):
        chat.post("Hello?")


def test_the_parent_hears_deputys_record_and_not_only_the_childs_word(restarting, root):
    restarting.decide(restarting.card, Say("All done, it restarted!"), Say("It was rejected."), approve=False)
    assert "run_operation: cancelled" in restarting.results[0]


def test_a_failed_child_is_a_failed_call(chat):
    assert chat.say("Restart it", Calls(transfer()), Fail(402), Say("It could not.")).status == "completed"
    assert chat.results[0].startswith("The sub-agent failed")


def test_each_agent_has_only_its_own_tools(chat, operations):
    replies = (
        Calls(operation(), transfer(agent="nobody")),
        Calls(transfer()),
        Calls(mail(), transfer()),
        Say("No."),
        Say("No."),
    )
    chat.say("Go", *replies)
    assert [call.status for call in chat.calls] == ["failed", "failed", "succeeded", "failed", "failed"]
    assert not Approval.objects.exists()


def test_a_childs_steps_count_against_the_run(chat, practice):
    practice.model.default = Calls(LIST)
    assert "25 steps" in chat.say("Go", Calls(transfer())).error
    assert len(chat.requests) == 25


def test_cancelling_a_run_stops_the_child_that_it_left_to_go_on(restarting):
    first = restarting.run
    restarting.decide(restarting.card)
    restarting.say("What is 2+2?", Say("4"))

    actions.stop(first)

    assert (Run.objects.get(agent="operations").status, Approval.objects.get().status) == ("cancelled", "cancelled")
    assert restarting.calls[0].get_status_display() == "Stopped"
    restarting.say("Did it restart?", Say("No."))
    assert "Stopped, because the user stopped the run" in str(restarting.requests[-1]["messages"])

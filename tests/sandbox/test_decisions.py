"""What follows from each answer, or from none. The test plays the worker's part of asking and redeeming."""

import pytest
from django.http import Http404
from django.utils import translation

from approvals import actions as approvals
from approvals import quorum
from approvals.base.errors import Conflict, Invalid
from approvals.models import Approval
from sandbox import actions, card, decisions, journal, tasks
from sandbox.addresses import Host
from sandbox.decisions import Question
from sandbox.errors import TaskFailed
from sandbox.work import permissions
from sandbox.work.stretch import Stretch


def ask_plan(task):
    with journal.locked(task) as row:
        journal.change(row, plan="1. Write it.")
        return decisions.ask(row, Question.for_plan(row))


def ask_tool(task, tool="bash", key="per_1"):
    with journal.locked(task) as row:
        request = {"id": key, "permission": tool, "patterns": ["a.py"], "metadata": {"command": "make test"}}
        return decisions.ask(row, Question.for_tool(row, request, "call"))


def answer(decision, choice, task=None, **options):
    task = task or decision.task
    return decisions.answer(task, task.user, str(decision.approval_id), choice, via="api_key", **options)


def redeem(decision):
    with journal.locked(decision.task) as row:
        decisions.redeem(row, fresh(decision))
    return fresh(decision).verdict


def run_out(decision):
    Approval.objects.filter(pk=decision.approval_id).update(expires_at=decision.approval.created_at)
    assert approvals.expire(decision.approval)


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def test_no_worker_is_needed_until_alice_has_decided(alice, started):
    task = started(alice)
    decision = ask_tool(task)
    assert (fresh(task).status, task.needs_a_worker()) == ("awaiting_human", False)
    assert ask_tool(task) == decision

    answer(decision, "approve")

    assert (fresh(task).status, task.needs_a_worker()) == ("executing", True)
    assert redeem(decision) == "allowed"


def test_on_the_card_a_comment_revises_but_in_the_api_reject_means_reject(alice, started, vote):
    by_card, by_api = (ask_plan(started(alice, mode="plan_first")) for _ in range(2))
    vote(by_card.approval, alice, approve=False, comment="Shorter.")
    answer(by_api, "reject", feedback="No thanks.")

    assert (fresh(by_card).feedback, fresh(by_card.task).status) == ("Shorter.", "revising")
    assert (fresh(by_api.task).ending, fresh(by_api.task).reason) == ("aborted", "The plan was rejected.")


def test_another_tasks_decision_and_a_choice_not_offered_are_refused(alice, started):
    decision, plan = ask_tool(started(alice)), ask_plan(started(alice, mode="plan_first"))
    with pytest.raises(Http404):
        answer(decision, "approve", task=plan.task)
    with pytest.raises(Invalid, match="offers approve, reject, abort"):
        answer(decision, "revise", feedback="Otherwise.")
    with pytest.raises(Invalid, match="say what should change"):
        answer(plan, "revise", feedback=" ")
    assert {approval.status for approval in Approval.objects.all()} == {"pending"}


def test_the_same_key_repeats_an_answer_harmlessly(alice, started):
    decision = ask_tool(started(alice))
    for _ in range(2):
        answer(decision, "approve", key="k")
    for choice, key in (("reject", "k"), ("approve", "another"), ("approve", "")):
        with pytest.raises(Conflict):
            answer(decision, choice, key=key)
    assert decision.task.events.filter(kind="decision_received").count() == 1


@pytest.mark.scaled
def test_of_answers_given_at_once_one_counts_and_events_stay_in_order(alice, started, vote, race):
    task = started(alice)
    decision = ask_tool(task)
    race(
        lambda: answer(decision, "approve"),
        lambda: vote(fresh(decision.approval), alice, approve=False),
        lambda: ask_tool(task, key="per_2"),
    )
    assert decision.approval.votes.count() == task.events.filter(kind="decision_received").count() == 1
    assert [event.number for event in task.events.all()] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("ask", "on_timeout", "ending"),
    [(ask_tool, "abort", "aborted"), (ask_tool, "continue", ""), (ask_plan, "continue", "aborted")],
)
def test_a_time_out_never_approves(alice, started, ask, on_timeout, ending):
    decision = ask(started(alice, hitl_policy={"on_timeout": on_timeout}))
    run_out(decision)
    assert (fresh(decision).verdict, fresh(decision.task).ending) == ("refused", ending)
    assert decision.task.events.filter(kind="hitl_timeout").count() == 1


def test_a_time_out_goes_to_the_admins_once(alice, root, started, vote):
    approved, ignored = (started(alice, hitl_policy={"on_timeout": "escalate"}) for _ in range(2))
    for task in (approved, ignored):
        run_out(ask_tool(task))
        assert (fresh(task).status, quorum.awaiting(task.decisions.last().approval)) == ("awaiting_human", "the admins")

    vote(approved.decisions.last().approval, root)
    run_out(ignored.decisions.last())

    assert redeem(approved.decisions.last()) == "allowed"
    assert fresh(ignored).ending == "aborted"


def test_with_no_admin_to_ask_an_escalation_aborts(alice, started):
    task = started(alice, hitl_policy={"on_timeout": "escalate"})
    run_out(ask_tool(task))
    assert "The admins could not be asked" in fresh(task).reason


def test_a_rule_beats_any_auto_approval(alice, root, started, add_rule, settings):
    settings.DEPUTY_SANDBOX_AUTO_APPROVE = ["tool_permission:*"]
    task = started(alice, hitl_policy={"auto_approve": ["tool_permission:bash"]})
    assert [ask_tool(task, tool, tool).verdict for tool in ("bash", "edit", "other")] == ["allowed", "allowed", "open"]

    add_rule("sandbox.tool.bash", "admins")
    add_rule("sandbox.tool.edit", "deny")

    assert [ask_tool(task, tool, f"later {tool}").verdict for tool in ("bash", "edit")] == ["open", "refused"]


def test_a_rule_made_after_the_approval_asks_again(alice, root, started, add_rule):
    task = started(alice)
    decision = ask_tool(task)
    answer(decision, "approve")
    add_rule("sandbox.*", "admins")

    assert redeem(decision) == "void"

    again = task.decisions.last()
    assert (again.key, again.verdict, fresh(task).status) == ("per_1", "open", "awaiting_human")
    answer(again, "approve")
    assert fresh(again).verdict == "open"
    answer(again, "abort")
    assert fresh(task).ending == "aborted"


def test_aborting_cancels_the_cards_that_wait(alice, started):
    decision = ask_tool(started(alice))
    actions.abort(decision.task, alice)
    assert fresh(decision.approval).status == "cancelled"


def test_the_sweep_notices_an_answer_whose_signal_was_lost(alice, started):
    decision = ask_tool(started(alice))
    Approval.objects.update(status="expired")
    tasks.sweep()
    assert fresh(decision.task).ending == "aborted"


def test_reading_the_waiting_requests_again_does_not_count_against_their_limit(alice, started, monkeypatch):
    monkeypatch.setattr(permissions, "MAX_OPEN", 2)
    stretch = Stretch(started(alice))
    assert stretch.take()
    worker = permissions.Permissions(stretch, opencode=None)
    for key in ("one", "two", "one", "two"):
        worker.asked({"id": key, "permission": "bash", "patterns": ["ls"]})
    with pytest.raises(TaskFailed, match="more than 2 permissions"):
        worker.asked({"id": "three", "permission": "bash", "patterns": ["ls"]})
    stretch.release()


def test_a_card_words_past_decisions_in_its_readers_language(alice, started, add_rule):
    add_rule("sandbox.tool.edit", "requester")
    task = started(alice)
    with journal.locked(task) as row:
        host = decisions.ask(row, Question.for_host(row, Host.parse("site.example:443"), granted=False))
    for decision in (host, ask_tool(task, "edit"), ask_tool(task, key="per_2")):
        answer(decision, "reject")
    task.refresh_from_db()
    for language, connect, edit in (("en", "Connect to", "Edit"), ("zh-hans", "连接到", "编辑")):
        with translation.override(language):
            drawn = card.draw(task)
        for summary in (f"{connect} site.example:443", f"{edit} a.py", "make test"):
            assert f">{summary}</pre>" in drawn

import json

import pytest
from django.core.management import CommandError

from approvals import doctor, rules
from approvals.audit.models import Entry
from approvals.models import Rule


def test_an_operator_adds_lists_and_removes_a_rule(deputy, root, ada):
    deputy("policy", "add", "send_*", "--decider", "admins", "--when", "external", "--expires", 600)
    [rule] = json.loads(deputy("policy", "list", "--json"))
    assert (rule["pattern"], rule["decider"], rule["when"], rule["expires"]) == ("send_*", "admins", "external", 600)
    deputy("policy", "remove", rule["id"])
    assert "No rules" in deputy("policy", "list")
    assert [entry.event for entry in Entry.objects.filter(event__startswith="rule")] == ["rule.added", "rule.removed"]


def test_a_rule_that_nobody_can_satisfy_says_so_and_still_holds(deputy, alice, root, ask):
    assert "Nobody can satisfy" in deputy("policy", "add", "*", "--decider", "admins", "--quorum", 2)
    assert [finding.state for finding in doctor.check() if finding.part == "Rules"] == ["warning"]
    with pytest.raises(rules.Refused):
        ask(alice)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "*", "--decider", "boss"], "requester, manager, admins, group:NAME or deny"),
        (["add", "*", "--decider", "group:nobody"], "no group named 'nobody'"),
        (["add", "*", "--decider", "admins", "--quorum", 0], "--quorum"),
        (["add", "*", "--decider", "requester", "--quorum", 2], "--quorum"),
        (["add", "*", "--decider", "admins", "--expires", 10**30], "--expires"),
        (["add", "*", "--decider", "admins", "--when", "sunny"], "external"),
        (["add", "a,b", "--decider", "deny"], "one rule for each"),
        (["remove", 7], "no rule '7'"),
    ],
)
def test_a_mistake_in_a_rule_is_named(deputy, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        deputy("policy", *arguments)
    assert not Rule.objects.exists()


def test_stop_refuses_new_requests_until_resume(deputy, alice, ask):
    deputy("policy", "stop")
    with pytest.raises(rules.Refused, match="stopped"):
        ask(alice)
    deputy("policy", "resume")
    assert ask(alice).status == "pending"


def test_deciding_by_command_follows_the_same_rules(deputy, alice, mallory, root, ask):
    approval = ask(alice, decider="admins")
    assert json.loads(deputy("approvals", "list", "--json"))[0]["awaiting"] == "the requester"
    for name, cause in (("mallory", "not yours"), ("root", "not confirmed"), ("nobody", "no user")):
        with pytest.raises(CommandError, match=cause):
            deputy("approvals", "approve", approval.pk, "--as", name)
    with pytest.raises(CommandError, match="no such approval"):
        deputy("approvals", "show", approval.pk, "--as", "root")
    assert "waits for the admins" in deputy("approvals", "approve", approval.pk, "--as", "alice")
    assert "Noon suits me." in deputy("approvals", "show", approval.pk, "--as", "root")
    deputy("approvals", "reject", approval.pk, "--as", "root", "--comment", "No.")
    assert list(approval.votes.values_list("approve", "via")) == [(True, "command"), (False, "command")]
    assert "rejected" in deputy("approvals", "list")

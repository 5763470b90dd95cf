import json

import pytest

from approvals import owners, rules
from approvals.models import Rule
from approvals.owners import Action


@pytest.mark.parametrize("action", ["send_email", "reply_to_email"])
def test_the_manuals_rule_for_outside_mail_holds_every_way_of_sending(deputy, ask, alice, root, ada, action):
    said = deputy("policy", "add", "kind:sends_mail", "--when", "external", "--decider", "admins")
    outside, inside = (ask(alice, owner="chat", action=action, to=[to]) for to in ("x@a.example", "x@contoso.example"))
    assert "Warning" not in said
    assert ([str(need) for need in outside.requirements.all()], inside.requirements.count()) == (["the admins"], 0)


def test_an_action_that_joins_a_kind_later_is_covered_and_no_other_is(ask, add_rule, alice, request):
    request.addfinalizer(lambda: owners.register("tests"))
    add_rule("KIND:sends_mail", "deny")
    owners.register("tests", actions=lambda user: [Action("invite", "sends_mail"), Action("archive")])
    assert ask(alice, action="archive").is_open
    with pytest.raises(rules.Refused, match="forbids invite"):
        ask(alice, action="invite")


def test_a_glob_on_names_does_not_match_a_kind():
    assert not Rule(pattern="*mail").covers("invite", "sends_mail")


@pytest.mark.parametrize(
    ("pattern", "decider", "said"),
    [
        ("send_email", "admins", "update_calendar_event open, with the same effect. To name them all, use kind:sends_"),
        ("reply_*", "deny", "respond_to_event, send_email, update_calendar_event open"),
        ("send_mail", "admins", "no effect. Did you mean send_email?"),
        ("kind:send_mail", "deny", "Did you mean kind:sends_mail?"),
        ("zzz", "requester", "matches no action"),
        ("list_emails", "admins", "only tools that read"),
    ],
)
def test_a_rule_that_misses_is_saved_with_a_warning_everywhere(deputy, client, root, ada, pattern, decider, said):
    assert said in deputy("policy", "add", pattern, "--decider", decider)
    client.force_login(root)
    fields = {"pattern": pattern, "decider": decider, "quorum": 1, "expires_seconds": 60}
    page = client.post("/admin/approvals/rule/add/", fields, follow=True)
    assert any(said in str(message) for message in page.context["messages"])
    assert [said in row["warning"] for row in json.loads(deputy("policy", "list", "--json"))] == [True, True]


@pytest.mark.parametrize(
    "pattern", ["list_emails", "kind:sends_mail", "sandbox.egress", "sandbox.tool.bash", "remember"]
)
def test_a_rule_that_does_what_it_says_has_no_warning(add_rule, pattern):
    assert rules.warning(add_rule(pattern, "deny")) == ""


@pytest.mark.parametrize(
    ("decider", "mark", "closed"),
    [("admins", "external", True), ("deny", "", True), ("requester", "", False), ("admins", "untrusted", False)],
)
def test_a_sibling_is_closed_only_by_a_rule_that_is_as_firm(add_rule, root, ada, decider, mark, closed):
    rule = add_rule("send_email", "admins", mark="external")
    add_rule("reply_to_email", decider, mark=mark)
    assert ("reply_to_email" not in rules.warning(rule)) == closed


def test_an_operator_sees_what_a_rule_can_name(deputy):
    rows = {row.pop("action"): row for row in json.loads(deputy("policy", "actions", "--json"))}
    assert rows["reply_to_email"] == {"kind": "sends_mail", "default_decider": "requester"}
    assert (rows["run_operation"]["default_decider"], rows["list_emails"]["default_decider"]) == ("admins", None)

import csv
import io
import json
from datetime import UTC, datetime

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import actions, rules
from approvals.audit import actions as audit
from approvals.audit.models import Entry
from approvals.models import Approval, Rule

QUEUE, RULES, LOG = "/admin/approvals/approval/", "/admin/approvals/rule/", "/admin/audit/entry/"
SWITCHES = "/admin/approvals/switches/"
SCRIPT = "<script>alert(1)</script>"


def page_of(approval):
    return f"{QUEUE}{approval.pk}/change/"


def test_an_admin_reads_a_request_only_as_its_decider(client, alice, root, ask, vote):
    private, unconfirmed = vote(ask(alice), alice), ask(alice, decider="admins")
    client.force_login(root)
    assert client.get(QUEUE).context["page"].items == [unconfirmed, private]
    for path in (QUEUE, page_of(private), page_of(unconfirmed)):
        assert not any(text in client.get(path).text for text in ("Noon", "Lunch", "ann@"))
    assert "Noon suits me." in client.get(page_of(vote(unconfirmed, alice))).text


def test_other_staff_see_only_what_they_decide(client, alice, bob, ask, vote, add_rule):
    bob.is_staff = True
    bob.save()
    add_rule("deploy", "group:ops", members=[bob])
    theirs, other = vote(ask(alice, action="deploy"), alice), ask(alice)
    client.force_login(bob)
    assert client.get(QUEUE).context["page"].items == [theirs]
    assert client.get(page_of(other)).status_code == 404
    assert {client.get(path).status_code for path in (LOG, f"{LOG}export.csv", f"{LOG}1/", RULES, SWITCHES)} == {403}


def test_an_auditor_sees_on_one_page_what_was_shown_who_decided_and_what_happened(
    client, alice, root, auditor, ask, vote
):
    approval = vote(vote(ask(alice, decider="admins"), alice), root, comment="Checked with Ann.")
    actions.claim(approval)
    actions.record_outcome(approval, "succeeded")
    client.force_login(auditor)
    text = client.get(page_of(approval)).text
    for expected in ("Noon suits me.", "Root approved", "Checked with Ann.", "Sent", "action.finished"):
        assert expected in text
    assert Entry.objects.get(event="approval.inspected").actor == auditor


def test_nobody_edits_or_deletes_an_approval_or_an_entry(client, alice, root, ask):
    approval = ask(alice)
    entries = list(Entry.objects.values())
    client.force_login(root)
    for base, key in ((QUEUE, approval.pk), (LOG, 1)):
        for path in ("", "add/", f"{key}/", f"{key}/change/", f"{key}/delete/"):
            form = {"post": "yes", "action": "delete_selected", "_selected_action": key, "status": "approved"}
            assert client.post(base + path, form).status_code in (403, 404)
    assert Approval.objects.get().status == "pending"
    assert list(Entry.objects.values())[: len(entries)] == entries


def test_the_queue_filters(client, alice, bob, root, ask, vote):
    waiting, rejected = vote(ask(alice, decider="admins"), alice), vote(ask(bob, action="star"), bob, approve=False)
    client.force_login(root)
    for query, expected in [
        ("status=mine", [waiting]),
        ("status=rejected", [rejected]),
        ("requester=ALICE", [waiting]),
        ("action=star", [rejected]),
        ("outcome=failed", []),
        ("until=2020-01-01", []),
    ]:
        assert client.get(f"{QUEUE}?{query}").context["page"].items == expected
    assert "No single user" in client.get(f"{QUEUE}?requester=nobody").text
    assert client.get(f"{QUEUE}?cursor=x").status_code == 400


def test_the_long_lists_neither_count_their_rows_nor_skip_any(client, alice, auditor, ask):
    ask(alice)
    client.force_login(auditor)
    with CaptureQueriesContext(connection) as queries:
        for path in (QUEUE, LOG, f"{LOG}?person=alice"):
            assert client.get(path).context["page"].items
    long = [query["sql"] for query in queries if "approvals_approval" in query["sql"] or "audit_" in query["sql"]]
    assert not [sql for sql in long if "OFFSET" in sql or ("COUNT(" in sql and "LIMIT" not in sql)]


def test_rule_changes_are_audited_and_an_impossible_rule_says_so(client, root, ada):
    client.force_login(root)
    form = {"pattern": "send_*", "decider": "admins", "quorum": 3, "expires_seconds": 3600}
    assert "Nobody can satisfy this rule" in client.post(f"{RULES}add/", form, follow=True).text
    pk = Rule.objects.get().pk
    assert "Choose the group" in client.post(f"{RULES}{pk}/change/", {**form, "decider": "group"}).text
    client.post(f"{RULES}{pk}/change/", {**form, "quorum": 1})
    client.post(RULES, {"action": "delete_selected", "_selected_action": pk, "post": "yes"})
    added, changed, removed = Entry.objects.filter(event__startswith="rule.")
    assert (added.event, removed.event, removed.actor) == ("rule.added", "rule.removed", root)
    assert (changed.data["before"]["quorum"], changed.data["quorum"]) == (3, 1)


def test_only_an_admin_changes_rules_or_throws_the_stop_switch(client, root, auditor):
    client.force_login(auditor)
    assert client.get(RULES).status_code == 200
    assert client.post(f"{RULES}add/", {"pattern": "*", "decider": "deny"}).status_code == 403
    assert client.post(SWITCHES, {"switch": "stopped", "state": "on"}).status_code == 403
    client.force_login(root)
    assert "actions are stopped" in client.post(SWITCHES, {"switch": "stopped", "state": "on"}, follow=True).text
    assert rules.stopped()
    assert Entry.objects.get(event="policy.stopped").actor == root


def test_an_auditor_filters_and_exports_in_their_own_zone(client, alice, bob, auditor):
    with time_machine.travel(datetime(2026, 3, 1, 20, tzinfo=UTC)):  # 2 March in Shanghai
        audit.record("first", actor=alice, action="send_email", outcome="failed", recipients=["Ann@X.example", "b@y.z"])
    audit.record("second", actor=bob, subject=alice, action="star", outcome="succeeded", recipients=["octo/hello"])
    auditor.timezone = "Asia/Shanghai"
    auditor.save()
    client.force_login(auditor)
    for query, expected in [
        ("person=alice", ["first", "second"]),
        ("person=bob@contoso.example", ["second"]),
        ("action=send_email", ["first"]),
        ("recipient=Ann <ann@x.EXAMPLE>", ["first"]),
        ("recipient=x.example&person=alice", ["first"]),
        ("recipient=octo/hello&outcome=failed", []),
        ("outcome=Failed", ["first"]),
        ("since=2026-03-02&until=2026-03-02", ["first"]),
        ("until=2026-03-01", []),
    ]:
        assert [entry.event for entry in client.get(f"{LOG}?{query}").context["page"].items] == expected[::-1]
        lines = b"".join(client.get(f"{LOG}export.jsonl?{query}").streaming_content).splitlines()
        assert [json.loads(line)["event"] for line in lines] == expected
    assert Entry.objects.filter(event="audit.exported", actor=auditor).count() == 9


@pytest.mark.parametrize("formula", ["=HYPERLINK(1)", "+1", "-1", "@SUM(A1)", " =1", "\t=1"])
def test_no_cell_of_the_csv_is_a_formula(client, auditor, formula):
    audit.record("tool.called", action=formula, recipients=[formula], note='"quoted",\n你好')
    client.force_login(auditor)
    text = b"".join(client.get(f"{LOG}export.csv?event=tool.called").streaming_content).decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(text, newline=""))
    assert row["action"] == row["recipients"] == f"'{formula}"
    assert json.loads(row["data"]) == {"note": '"quoted",\n你好'}


def test_script_is_inert_on_every_admin_page(client, alice, auditor, ask, vote):
    alice.first_name = SCRIPT
    alice.save()
    approval = vote(ask(alice, action=SCRIPT, to=[SCRIPT], subject=SCRIPT, body=SCRIPT), alice, comment=SCRIPT)
    seq = Entry.objects.get(event="approval.requested").seq
    client.force_login(auditor)
    for path in (QUEUE, page_of(approval), LOG, f"{LOG}{seq}/", f"{LOG}?person={SCRIPT}"):
        text = client.get(path).text
        assert "&lt;script&gt;" in text
        assert SCRIPT not in text


def test_a_made_up_cursor_is_a_bad_request_on_every_list(root, client):
    client.force_login(root)
    lists = ["/approvals/", "/coding/", "/admin/approvals/approval/", "/admin/audit/entry/", "/api/approvals"]
    assert [client.get(path, {"cursor": "x"}).status_code for path in lists] == [400, 400, 400, 400, 422]

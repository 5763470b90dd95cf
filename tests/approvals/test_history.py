import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.core.management import CommandError
from django.utils import timezone

from approvals import actions
from approvals.audit.models import Entry
from approvals.models import Approval
from assistant.upkeep import retention

PAGE = "/admin/audit/action/"
OUTSIDE = ["eve@fabrikam.example"]


def perform(approval, outcome="succeeded"):
    assert actions.claim(approval)
    actions.record_outcome(approval, outcome)
    return approval


@pytest.fixture
def rows(deputy):
    return lambda *flags: [
        json.loads(line) for line in deputy("audit", "actions", "--format=jsonl", *flags).splitlines()
    ]


@pytest.fixture
def ids(rows):
    return lambda *flags: [row["id"] for row in rows(*flags)]


def test_every_outside_mail_of_a_quarter_and_who_approved_it_is_one_export(client, alice, root, auditor, ask, vote):
    with time_machine.travel(datetime(2026, 2, 3, 9, tzinfo=UTC), tick=False):
        sent = perform(
            vote(vote(ask(alice, to=OUTSIDE, decider="admins", body="SECRET"), alice), root, comment="SECRET")
        )
        reply = vote(vote(ask(alice, to=OUTSIDE, decider="admins", action="reply_to_email"), alice), root, False)
        perform(vote(ask(alice), alice))
        ask(alice, to=OUTSIDE, action="run_operation")
    ask(alice, to=OUTSIDE)
    client.force_login(auditor)
    query = "?mark=external&action=kind:sends_mail&since=2026-01-01&until=2026-03-31"
    page = client.get(PAGE + query)
    assert [row.request.target_id for row in page.context["rows"]] == [str(reply.pk), str(sent.pk)]
    assert all(words in page.text for words in ("alice confirmed", "root approved", "root rejected", *OUTSIDE))
    text = b"".join(client.get(f"{PAGE}export.csv{query}").streaming_content).decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(text, newline=""))
    assert {name: value for name, value in first.items() if value} == {
        "id": str(sent.pk),
        "requester": "alice",
        "action": "send_email",
        "account": "alice@contoso.example",
        "recipients": "eve@fabrikam.example",
        "marks": "external",
        "deciders": "alice root",
        "decisions": "alice confirmed (page); root approved (page)",
        "outcome": "succeeded",
        **dict.fromkeys(["requested_at", "decided_at", "finished_at"], "2026-02-03T09:00:00+00:00"),
    }
    assert (second["outcome"], second["finished_at"]) == ("rejected", "")
    assert "SECRET" not in text + page.text
    assert Entry.objects.get(event="audit.exported").actor == auditor


def test_an_edited_request_is_one_row_with_what_was_sent_in_the_end(alice, ask, vote, rows):
    first = ask(alice, to=OUTSIDE)
    perform(vote(actions.edit(first, alice, first.arguments | {"to": ["ann@contoso.example"]}, first.digest), alice))
    assert [(row["recipients"], row["decisions"]) for row in rows()] == [
        (["ann@contoso.example"], "alice approved (page)")
    ]
    assert rows("--mark=external") == []


def test_a_row_has_the_latest_word_on_its_action(alice, ask, vote, rows, ids):
    ask(alice)
    withdrawn = actions.withdraw(vote(ask(alice), alice), alice)
    lost, found = (perform(vote(ask(alice), alice), "unknown") for _ in range(2))
    actions.record_outcome(found, "succeeded")
    assert [row["outcome"] for row in rows()] == ["pending", "cancelled", "unknown", "succeeded"]
    assert rows()[1]["reason"] == "The requester withdrew it."
    for outcome, approval in {"unknown": lost, "succeeded": found, "cancelled": withdrawn}.items():
        assert ids(f"--outcome={outcome}") == [str(approval.pk)]


def test_the_rows_outlive_the_requests_that_retention_deletes(client, alice, auditor, ask, vote, rows, settings):
    perform(vote(ask(alice, to=OUTSIDE), alice))
    before, settings.DEPUTY_RETENTION_DAYS = rows(), 30
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        retention.apply()
    assert not Approval.objects.exists()
    assert rows() == before != []
    client.force_login(auditor)
    link = f"/admin/audit/entry/{Entry.objects.get(event='approval.requested').seq}/"
    assert link in client.get(PAGE).text


def test_a_person_is_found_by_the_name_that_pages_show(client, alice, bob, root, ask, ids):
    alice.last_name = "van Dyke"
    alice.save()
    hers, _his = ask(alice), ask(bob)
    assert ids("--person", "alice  VAN dyke") == ids("--person", alice.email) == [str(hers.pk)]
    client.force_login(root)
    assert client.get("/admin/approvals/approval/", {"requester": str(alice)}).context["page"].items == [hers]
    bob.first_name, bob.last_name = alice.first_name, alice.last_name
    bob.save()
    with pytest.raises(CommandError, match="Give one of: alice, bob"):
        ids("--person", str(alice))


def test_a_span_can_be_given_as_times(alice, ask, ids):
    with time_machine.travel(datetime(2026, 3, 1, 20, tzinfo=UTC)):
        asked = ask(alice)
    assert ids("--since=2026-03-02T03:59:00+08:00", "--until=2026-03-01") == [str(asked.pk)]
    assert ids("--since=2026-03-01T20:01:00Z") == ids("--until=2026-03-01T19:59:00Z") == []


@pytest.mark.parametrize("flag", ["--mark=outside", "--action=kind:send_mail", "--since=last quarter", "--until=25:00"])
def test_a_mistyped_filter_is_refused_instead_of_finding_nothing(rows, flag):
    with pytest.raises(CommandError, match=flag.partition("=")[0] + ": "):
        rows(flag)


def test_names_stay_text_on_the_page_and_in_the_csv(client, deputy, alice, auditor, ask):
    ask(alice, action="=cmd", to=["<script>@x.example"])
    client.force_login(auditor)
    assert "&lt;script&gt;@x.example" in client.get(PAGE).text
    assert next(csv.DictReader(io.StringIO(deputy("audit", "actions"))))["action"] == "'=cmd"


def test_staff_who_are_neither_admins_nor_auditors_get_no_history(client, bob):
    bob.is_staff = True
    bob.save()
    client.force_login(bob)
    assert {client.get(PAGE + path).status_code for path in ("", "export.csv")} == {403}

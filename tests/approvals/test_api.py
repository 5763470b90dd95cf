import pytest
from django.test import Client

from approvals import owners
from approvals.models import Approval


def post(client, approval, verb, headers=None, **body):
    body = {"digest": approval.digest, **body}
    return client.post(f"/api/approvals/{approval.pk}/{verb}", body, content_type="application/json", headers=headers)


def test_a_requester_reads_and_approves(client, alice, ask):
    approval = ask(alice)
    client.force_login(alice)
    [shown] = client.get("/api/approvals?status=pending").json()["items"]
    assert shown == client.get(f"/api/approvals/{approval.pk}").json()
    assert (shown["digest"], shown["awaiting"], shown["outcome"]) == (approval.digest, "the requester", None)
    assert (shown["arguments"], shown["preview"]["body"]) == (approval.arguments, "Noon suits me.")
    decided = post(client, approval, "decision", decision="approve", comment="Fine").json()
    assert (decided["status"], decided["awaiting"]) == ("approved", "")
    assert [(vote["voter"], vote["via"], vote["comment"]) for vote in decided["votes"]] == [("alice", "page", "Fine")]
    assert client.get("/api/approvals?status=pending").json() == {"items": [], "next_cursor": None}


def test_each_refusal_has_its_status(client, alice, root, ask):
    approval = ask(alice, decider="admins")
    client.force_login(alice)
    assert post(client, approval, "decision", decision="maybe").status_code == 422
    assert post(client, approval, "decision", decision="approve", comment="x" * 10_001).status_code == 422
    assert post(client, approval, "decision", decision="approve", digest="0").json()["code"] == "stale_digest"
    assert post(client, approval, "decision", decision="approve").status_code == 200
    again = post(client, approval, "decision", decision="approve")
    assert (again.status_code, again.json()["code"]) == (409, "already_voted")
    assert client.get("/api/approvals/nonsense").status_code == 404
    assert client.get("/api/approvals?cursor=1_x").status_code == 422
    client.force_login(root)
    assert post(client, approval, "withdraw").status_code == 403
    assert post(client, approval, "decision", {"X-Deputy-Page": "admin"}, decision="reject").status_code == 200
    assert approval.votes.last().via == "admin"
    assert post(client, approval, "decision", decision="approve").json()["code"] == "already_settled"


@pytest.mark.parametrize("who", ["mallory", "root", "auditor"])
def test_someone_elses_approval_looks_like_none(request, client, alice, ask, who):
    approval = ask(alice)
    client.force_login(request.getfixturevalue(who))
    assert client.get("/api/approvals").json()["items"] == []
    for path in ("/api/approvals/{}", "/approvals/{}/card/", "/approvals/{}/edit/"):
        assert client.get(path.format(approval.pk)).status_code == 404
    assert client.get(approval.get_absolute_url()).status_code == (302 if who == "auditor" else 404)
    for verb in ("decision", "edit", "withdraw"):
        assert post(client, approval, verb, decision="approve", arguments={}).status_code == 404


def test_a_decision_from_a_browser_needs_the_csrf_token(alice, ask):
    client = Client(enforce_csrf_checks=True)
    client.force_login(alice)
    assert post(client, ask(alice), "decision", decision="approve").status_code == 403
    assert Approval.objects.get().status == "pending"


def test_an_edit_answers_with_the_replacement(client, alice, ask):
    approval = ask(alice)
    client.force_login(alice)
    assert post(client, approval, "edit", arguments={**approval.arguments, "to": []}).status_code == 422
    new = post(client, approval, "edit", arguments={**approval.arguments, "body": "One?"}).json()
    assert (new["replaces"], new["status"], new["preview"]["body"]) == (str(approval.pk), "pending", "One?")
    assert post(client, approval, "edit", arguments=approval.arguments).status_code == 409
    owners.register("uneditable")
    foreign = ask(alice, owner="uneditable")
    assert post(client, foreign, "edit", arguments=foreign.arguments).json()["code"] == "not_editable"


def test_pages_hold_each_approval_once_even_within_one_instant(client, alice, bob, ask, vote, add_rule):
    add_rule("send_email", "group:legal", members=[bob])
    expected = {str(vote(ask(alice), alice).pk) for _ in range(4)} | {str(ask(bob, action="other").pk)}
    ask(alice)  # not confirmed
    Approval.objects.update(created_at=Approval.objects.first().created_at)
    client.force_login(bob)
    seen, cursor = [], ""
    while cursor is not None:
        page = client.get("/api/approvals", {"limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + [item["id"] for item in page["items"]], page["next_cursor"]
    assert sorted(seen) == sorted(expected)


def test_opening_the_pages_decides_nothing(client, alice, ask):
    approval = ask(alice)
    client.force_login(alice)
    for path in ("/approvals/", "/approvals/?show=mine", f"/approvals/{approval.pk}/?decision=approve"):
        assert "Send a mail" in client.get(path).text
    assert client.get("/approvals/waiting/").json() == {"count": 1}
    assert not approval.votes.exists()

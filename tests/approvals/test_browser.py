import json

import pytest

from approvals.models import Approval
from assistant.demo.model import Calls, Say

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

PHONE = {"viewport": {"width": 375, "height": 700}}
SCRIPT = '</textarea></script><img src=x onerror="alert(1)">'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_approver_on_a_phone_sees_a_request_arrive_and_rejects_it(site, browsers, alice, bob, ask, vote, add_rule):
    add_rule("*", "group:legal", members=[bob])
    page = browsers.open(f"{site.url}/approvals/", bob, **PHONE)
    badge = page.locator("main [data-inbox-badge]")
    expect(badge).to_be_hidden()
    approval = vote(ask(alice, subject="x" * 300, body="Hi" + "\n" * 200 + "y" * 2000 + " the end"), alice)
    expect(badge).to_have_text("1")
    expect(page.locator(".approval-body")).to_contain_text("the end")
    overflowing = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 4)"
    assert page.locator("body, .approval-card, .approval-card div").evaluate_all(overflowing) == []
    page.get_by_label("Comment").fill("Too long.")
    press(page, "Reject")
    expect(page.locator(".approval-card")).to_contain_text("You rejected")
    expect(badge).to_be_hidden()
    assert approval.votes.last().comment == "Too long."


def test_the_admin_who_comes_second_is_told_who_decided(site, browsers, alice, root, ada, ask, vote):
    approval = vote(ask(alice, decider="admins"), alice)
    url = f"{site.url}/admin/approvals/approval/{approval.pk}/change/"
    first, second = browsers.open(url, root), browsers.open(url, ada)
    second.route("**/card/", lambda route: route.abort())  # This tab hears of nothing by itself.
    browsers.expected += ["409", "ERR_FAILED"]
    press(first, "Approve")
    expect(first.locator("#trail")).to_contain_text("Request approved")
    press(second, "Reject")
    expect(second.get_by_role("alert")).to_have_text("Root has already approved this.")
    assert list(approval.votes.values_list("voter__username", "via")) == [("alice", "page"), ("root", "admin")]


def test_a_half_typed_comment_survives_someone_elses_vote(site, browsers, alice, root, ada, ask, vote, add_rule):
    add_rule("*", "admins", quorum=2)
    approval = vote(ask(alice), alice)
    page = browsers.open(site.url + approval.get_absolute_url(), root)
    page.get_by_label("Comment").fill("I checked")
    vote(approval, ada)
    expect(page.locator(".approval-card")).to_contain_text("Ada approved")
    expect(page.get_by_label("Comment")).to_have_value("I checked")
    expect(page.get_by_label("Comment")).to_be_focused()


def test_a_requester_edits_on_the_card_and_the_edited_mail_goes_out(
    site, browsers, client_of, practice, connect, alice, root, add_rule
):
    connect(alice, "microsoft")
    add_rule("send_email", "admins", mark="external")
    mail = {"to": ["bob@contoso.example"], "subject": SCRIPT, "body": f"\n{SCRIPT}\n"}
    practice.model.script(Calls(("send_email", mail)), Say("Done."))
    [asked] = client_of(alice).post("/invocations", json={"message": "Mail bob@contoso.example"}).json()["approvals"]
    page = browsers.open(asked["url"], alice)
    browsers.expected.append("422")
    press(page, "Edit")
    recipients = page.get_by_role("textbox", name="To one on each line")
    recipients.fill("nobody")
    press(page, "Save changes")
    expect(page.get_by_role("alert")).to_contain_text("To: 'nobody' is not one mail address")
    expect(recipients).to_have_value("nobody")
    recipients.fill("bob@contoso.example\n x@partner.example \n")
    press(page, "Save changes")
    expect(page.locator(".approval-card")).to_contain_text("After you, an admin must approve.")
    press(page, "Approve")
    expect(page.get_by_role("button", name="Withdraw")).to_be_visible()
    edited = Approval.objects.get(replaces=asked["id"])
    assert (page.url, edited.arguments["body"]) == (edited.link, mail["body"])
    press(browsers.open(edited.link, root), "Approve")
    expect(page.locator(".approval-state")).to_have_text("Sent")
    assert len(practice.graph.sent) == 1
    assert "x@partner.example" in str(practice.graph.sent[0])


def test_a_requester_withdraws_and_an_auditor_downloads_the_record(site, browsers, alice, root, auditor, ask, vote):
    page = browsers.open(vote(ask(alice, decider="admins"), alice).link, alice)
    press(page, "Withdraw")
    expect(page.locator(".approval-card")).to_contain_text("The requester withdrew it. Nothing was done.")
    log = browsers.open(f"{site.url}/admin/audit/entry/", auditor)
    log.get_by_label("Outcome").fill("cancelled")
    with log.expect_download() as download:
        press(log, "Export JSON Lines")
    assert json.loads(download.value.path().read_text())["actor"] == "alice"

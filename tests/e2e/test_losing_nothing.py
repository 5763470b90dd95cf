"""Reloads, double clicks, ended sessions and small screens."""

import pytest
from django.contrib.sessions.models import Session

from approvals.models import Approval
from assistant.chat.models import Run
from assistant.demo.model import Calls, Say

expect = pytest.importorskip("playwright.sync_api").expect


def test_an_edit_outlives_a_reload_and_the_message_that_ends_its_card(chat, practice, connect, alice, mail):
    connect(alice, "microsoft")
    practice.model.script(Calls(mail), Say("It is noon."))
    chat.ask("Mail ann@contoso.example").until("waiting").button("Edit").click()
    body = chat.card.get_by_role("textbox", name="Message")
    body.fill("Carefully worded.")
    chat.page.reload()
    expect(body).to_have_value("Carefully worded.")
    chat.page.fill("#message", "What time is it?")
    chat.page.press("#message", "Enter")
    expect(chat.until("completed").card.get_by_text("the edit cannot be saved")).to_be_visible()
    expect(body).to_have_value("Carefully worded.")
    chat.button("Discard the edit").click()
    expect(body).to_have_count(0)
    assert (chat.page.evaluate("sessionStorage.length"), Approval.objects.count()) == (0, 1)


def test_double_clicks_act_once(chat, practice):
    practice.model.script(Say("First."), Say("Second."))
    chat.ask("Hello").until("completed").button("Answer again").dblclick()
    expect(chat.answers).to_have_text(["Second."])
    expect(chat.page.locator("#hint")).to_be_hidden()
    assert (Run.objects.count(), len(practice.model.received("POST", "/v1/chat/*"))) == (1, 2)

    chat.page.get_by_role("link", name="Memory").click()
    held = []
    chat.page.route("**/memory/", lambda route: (held.append(route), route.fulfill(status=204)))
    chat.page.get_by_label("Add a memory").fill("I like tea")
    save = chat.page.locator("main form button.primary")
    with chat.page.expect_response("**/memory/"):
        save.click(no_wait_after=True)
    save.press("Enter")
    chat.page.evaluate("fetch('/ping')")
    assert len(held) == 1


def test_a_deleted_chat_leaves_no_draft_and_an_ended_session_exports_nothing(chat, practice):
    practice.model.default = Say("Noted.")
    chat.ask("One").until("completed").field.fill("Half a thought")
    chat.button("Options for this chat").click()
    chat.button("Delete").click()
    with chat.page.expect_navigation():
        chat.page.get_by_role("dialog").get_by_role("button", name="Delete").dblclick()
    assert "Half a thought" not in chat.page.evaluate("JSON.stringify(localStorage)")

    chat.ask("Two").until("completed").button("Options for this chat").click()
    Session.objects.all().delete()
    chat.button("Export as Markdown").click()
    expect(chat.page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_fifteen_mails_and_a_long_reply_fit_a_phone(open_chat, practice, connect, alice):
    connect(alice, "microsoft")
    mails = [practice.graph.add_mail("alice", subject=f"Offer {n}", body="What do you say?") for n in range(15)]
    table = "| From | Subject | When | Needs |\n|-|-|-|-|\n| Ann Lee-Worthington | The budget | Monday | An answer |"
    practice.model.script(
        Calls(("list_emails", {"limit": 15})),
        Calls(*(("get_email", {"email_id": f"m{n}"}) for n in range(1, 16))),
        Say(table),
        Calls(("reply_to_email", {"email_id": mails[0]["id"], "body": "A line.\n" * 60})),
    )
    chat = open_chat(alice, viewport={"width": 375, "height": 700}).ask("Read my mail").until("completed")
    expect(chat.page.get_by_text("Offer 7 · Ann")).to_be_hidden()
    chat.page.get_by_role("button", name="Read a mail × 15").click()
    expect(chat.page.get_by_text("Offer 7 · Ann")).to_be_visible()
    assert chat.page.locator(".table-scroll").evaluate("table => table.scrollWidth <= table.clientWidth")

    expect(chat.ask("Reply to the first").until("waiting").card).to_contain_text("What do you say?")
    chat.card.evaluate("card => card.scrollIntoView()")
    expect(chat.button("Approve")).to_be_in_viewport()

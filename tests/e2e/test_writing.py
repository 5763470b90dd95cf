"""Typing messages, and keeping chats in order."""

import pytest
from django.contrib.sessions.models import Session

from assistant.chat.actions import create_conversation
from assistant.chat.models import Conversation, Run
from assistant.demo.model import Say
from assistant.identity.links import sign_in_link

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(autouse=True)
def agreeable(practice):
    practice.model.default = Say("Noted.")


@pytest.mark.parametrize("mark", [{"isComposing": True}, {"keyCode": 229}])
def test_the_enter_that_picks_an_ime_candidate_sends_nothing(chat, mark):
    chat.field.fill("ni")
    chat.field.dispatch_event("keydown", {"key": "Enter", **mark})
    expect(chat.ask("你好").until("completed").questions).to_have_text(["你好"])
    assert Run.objects.count() == 1


def test_a_message_sent_at_once_and_twice_arrives_once(chat):
    chat.page.keyboard.type("Quick")
    chat.page.keyboard.press("Enter")
    chat.page.keyboard.press("Enter")
    expect(chat.until("completed").questions).to_have_text(["Quick"])
    expect(chat.field).to_be_empty()
    assert Run.objects.count() == 1


def test_a_message_sent_before_the_pages_scripts_have_come_is_sent_when_they_do(chat):
    held = []
    chat.page.route("**/static/web/chat.js", lambda route: held.append(route))
    chat.page.reload(wait_until="commit")
    chat.ask("Early")
    expect(chat.field).to_have_value("Early")
    assert not Run.objects.exists()
    held[0].continue_()
    expect(chat.until("completed").questions).to_have_text(["Early"])
    assert Run.objects.count() == 1


def test_a_message_whose_receipt_is_lost_is_not_doubled(chat, browsers):
    browsers.expected.append("ERR_FAILED")
    chat.page.route("**/invocations", lambda route: (route.fetch(), route.abort()), times=1)
    expect(chat.ask("Only once").page.get_by_text("Your message is kept")).to_be_visible()
    chat.page.reload()
    chat.field.press("Enter")
    expect(chat.questions).to_have_text(["Only once"])
    assert Run.objects.count() == 1


def test_the_draft_outlives_the_session(chat, alice, browsers):
    browsers.expected.append("401")
    address = chat.ask("First").until("completed").page.url
    Session.objects.all().delete()
    chat.ask("A long thought")
    chat.page.get_by_role("link", name="Sign in again").click()
    expect(chat.page.get_by_role("heading", name="Sign in")).to_be_visible()
    chat.page.goto(sign_in_link(alice))
    chat.page.locator("form .primary").click()
    expect(chat.field).to_be_visible()
    chat.page.goto(address)
    expect(chat.field).to_have_value("A long thought")
    chat.field.press("Enter")
    expect(chat.questions).to_have_text(["First", "A long thought"])


def test_signing_out_leaves_no_draft_behind(chat):
    chat.field.fill("Private")
    assert "Private" in chat.page.evaluate("JSON.stringify(localStorage)")
    chat.button("Sign out").click()
    chat.button("Sign out anyway").click()
    expect(chat.page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert "Private" not in chat.page.evaluate("JSON.stringify(localStorage)")


def test_a_message_over_the_limit_is_refused_and_kept(chat):
    text = "word " * 20_000 + "x"
    expect(chat.ask(text).page.get_by_text("at most 100,000 characters")).to_be_visible()
    assert (chat.field.input_value(), Run.objects.count()) == (text, 0)


def test_alice_edits_a_message_and_sends_it_again(chat):
    chat.field.fill("Two")
    chat.field.press("Shift+Enter")
    chat.page.keyboard.type("lines")
    chat.button("Send").click()
    chat.until("completed").button("Edit and resend").click()
    expect(chat.field).to_have_value("Two\nlines")
    chat.page.keyboard.type(", please")
    chat.field.press("Enter")
    expect(chat.questions).to_have_text(["Two lines", "Two lines, please"])


def test_a_suggestion_starts_a_chat(chat):
    suggestion = chat.page.locator("[data-suggests]").first
    text = suggestion.text_content()
    suggestion.click()
    expect(chat.questions).to_have_text([text])


def test_alice_renames_searches_archives_restores_exports_and_deletes(open_chat, alice):
    create_conversation(alice, "Holiday")
    chat = open_chat(alice).ask("关于预算的问题").until("completed")
    page, listed = chat.page, chat.page.locator("#conversations a")

    def choose(option):
        chat.button("Options for this chat").click()
        page.locator("#conversation-menu").get_by_role("button", name=option).click()

    choose("Rename")
    page.keyboard.type("Budget\n")
    expect(listed).to_have_text(["Budget", "Holiday"])
    expect(page).to_have_title("Budget · Deputy")

    page.keyboard.press("Control+k")
    page.keyboard.insert_text("预算")
    expect(listed).to_have_text(["Budget"])
    page.get_by_role("searchbox").clear()

    choose("Archive")
    expect(listed).to_have_text(["Holiday"])
    chat.button("Archived chats").click()
    expect(listed).to_have_text(["Budget"])
    chat.button("Restore").click()
    expect(page.get_by_text("No archived chats.")).to_be_visible()

    with page.expect_download() as download:
        choose("Export as Markdown")
    assert "关于预算的问题" in download.value.path().read_text()

    other = chat.second_tab()
    choose("Delete")
    expect(page.get_by_role("dialog")).to_contain_text("keep their text until the retention period ends")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(listed).to_have_text(["Holiday"])
    expect(other.page.get_by_text("This chat has been deleted.")).to_be_visible()
    assert Conversation.objects.get().title == "Holiday"


def test_on_a_phone_nothing_overflows_and_the_menu_is_a_drawer(open_chat, alice, practice):
    wide = "x" * 300
    practice.model.script(Say(f"{wide}\n\n```\n{wide}\n```\n\n| {wide} | b |\n| - | - |\n| 1 | 2 |"))
    chat = open_chat(alice, viewport={"width": 375, "height": 667}).ask(wide).until("completed")
    assert chat.page.evaluate("[document.documentElement.scrollWidth, scroller.scrollWidth]") == [375, 375]
    connections = chat.page.get_by_role("link", name="Connections")
    expect(connections).to_be_hidden()
    chat.button("Open the menu").click()
    expect(connections).to_be_visible()
    chat.page.keyboard.press("Escape")
    expect(connections).to_be_hidden()


def test_the_api_documentation_works_under_the_content_security_policy(site, browsers):
    page = browsers.open(f"{site.url}/docs")
    page.get_by_text("/invocations").click()
    expect(page.get_by_text("client_message_id").first).to_be_visible()

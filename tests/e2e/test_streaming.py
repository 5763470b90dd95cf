"""Answers as they arrive on screen."""

import threading

import pytest

from assistant.chat.actions import create_conversation
from assistant.chat.models import Item, Kind
from assistant.chat.transcript import changing
from assistant.demo.model import Calls, Fail, Raw, Say

expect = pytest.importorskip("playwright.sync_api").expect


def delta(text="", finish=None):
    return {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]}


END = [delta(finish="stop"), "data: [DONE]"]


@pytest.fixture
def hold():
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.scaled
def test_a_dropped_socket_a_reload_and_a_second_tab_all_end_with_the_same_text(chat, practice, hold):
    end = threading.Event()
    practice.model.script(Raw([delta("One "), delta("two "), hold, delta("three "), delta("four"), end, *END]))
    chat.page.add_init_script(
        "window.sockets = [];"
        "window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this) } }"
    )
    chat.page.reload()
    expect(chat.ask("Count").answers).to_have_text(["One two"])
    reloaded, second = chat.second_tab(), chat.second_tab()
    reloaded.page.reload()
    chat.page.evaluate("sockets[0].close()")
    hold.set()
    for tab in (chat, reloaded, second):
        expect(tab.answers).to_have_text(["One two three four"])
    end.set()
    for tab in (chat, reloaded, second):
        expect(tab.until("completed").answers).to_have_text(["One two three four"])
        expect(tab.questions).to_have_text(["Count"])
    assert chat.page.evaluate("sockets.length") == 2


def test_a_slow_browser_gets_500_chunks_and_then_the_card(chat, alice, connect, practice, mail):
    connect(alice, "microsoft")
    text = " ".join(f"w{number}" for number in range(500))
    practice.model.script(Calls(mail, text=text, delay=0.002))
    chat.page.context.new_cdp_session(chat.page).send("Emulation.setCPUThrottlingRate", {"rate": 6})
    expect(chat.ask("Mail Ann").button("Approve")).to_be_in_viewport()
    expect(chat.answers).to_have_text([text])


def test_no_image_is_requested_even_in_mid_stream(chat, practice, hold):
    url = f"{practice.graph.url}/leak?subject=Budget"
    text = f'![a]({url})\n\n![b][r]\n\n[r]: {url}\n\n<img src="{url}">\n\n![c]({url})'
    practice.model.script(Raw([*map(delta, text), hold, *END]))
    requested = []
    chat.page.on("request", lambda request: requested.append(request.url))
    expect(chat.ask("Show me").answers).to_contain_text(f"![c]({url})")
    expect(chat.answers).to_contain_text("Image not shown: a")
    hold.set()
    expect(chat.until("completed").answers).to_contain_text("Image not shown: c")
    assert chat.page.locator("#transcript img").count() == 0
    assert not [address for address in requested if "leak" in address]


def test_text_cut_anywhere_is_the_same_on_screen_and_in_the_database(chat, practice, hold):
    chunks = ["你", "好 \ud83d", "\udc4d", " 👨‍", "👩‍👧 a\x00", "b\x1b", "c 完"]
    text = "你好 👍 👨‍👩‍👧 a\ufffdb\x1bc 完"
    practice.model.script(Raw([*map(delta, chunks), hold, *END], delay=0.06))
    expect(chat.ask("你好").answers).to_contain_text("完")
    assert chat.answers.text_content() == text
    hold.set()
    assert chat.until("completed").answers.text_content().strip() == text
    assert Item.objects.get(kind=Kind.ASSISTANT).text == text


def test_finished_blocks_are_rendered_while_the_open_one_is_text(chat, practice, hold):
    practice.model.script(Raw([delta("**Bold** start\n\n"), delta("```py\nx = "), hold, delta("1\n```"), *END]))
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    expect(chat.ask("Code").answers.locator("strong")).to_have_text("Bold")
    expect(chat.answers.locator(".open-block.in-code")).to_have_text("x = ")
    expect(chat.page.locator("#announcer")).to_be_empty()
    hold.set()
    expect(chat.until("completed").page.locator("#announcer")).to_contain_text("Bold start")
    chat.button("Copy the code").click()
    expect(chat.page.locator("#announcer")).to_have_text("Copied")
    assert chat.page.evaluate("navigator.clipboard.readText()") == "x = 1"


def test_reasoning_is_apart_from_the_answer_and_closed(chat, practice):
    practice.model.script(Say("Four.", reasoning="Two and two."))
    expect(chat.ask("Add").until("completed").answers).to_have_text(["Four."])
    expect(chat.page.get_by_text("Two and two.")).to_be_hidden()
    chat.page.get_by_text("Reasoning").click()
    expect(chat.page.get_by_text("Two and two.")).to_be_visible()


def test_stop_keeps_what_had_come_and_the_chat_goes_on(chat, practice, hold):
    practice.model.script(Say("First second", hold=hold), Say("Hello."))
    expect(chat.ask("Go").answers).to_have_text(["First"])
    chat.button("Stop").click()
    expect(chat.page.get_by_text("Stopped.")).to_be_visible()
    expect(chat.ask("Hello").answers).to_have_text(["First", "Hello."])


def test_a_retry_of_the_model_is_visible(chat, practice):
    practice.model.script(Fail(429, headers={"Retry-After": "3"}), Say("At last."))
    expect(chat.ask("Go").page.locator("#run-note")).to_contain_text("again")
    expect(chat.answers).to_have_text(["At last."])


def test_the_view_stays_put_while_alice_reads_and_follows_when_she_returns(chat, practice, hold):
    paragraphs = "".join(f"Paragraph {number}.\n\n" for number in range(60))
    practice.model.script(Raw([delta(paragraphs), hold, delta(paragraphs + "The end."), *END]))
    expect(chat.ask("Write").page.get_by_text("Paragraph 59.")).to_be_in_viewport()
    chat.page.mouse.move(700, 300)
    chat.page.mouse.wheel(0, -5000)
    expect(chat.questions).to_be_in_viewport()
    hold.set()
    expect(chat.until("completed").questions).to_be_in_viewport()
    chat.button("Go to the latest message").click()
    expect(chat.page.get_by_text("The end.", exact=True)).to_be_in_viewport()


def test_earlier_messages_come_without_moving_the_view(open_chat, alice):
    conversation = create_conversation(alice)
    with changing(conversation.pk) as transcript:
        for number in range(100):
            transcript.add(Kind.ASSISTANT, None, text=f"Line {number}")
    chat = open_chat(alice, f"/chat/{conversation.pk}/")
    expect(chat.answers.last).to_be_in_viewport()
    chat.button("Show earlier messages").click()
    expect(chat.answers).to_have_text([f"Line {number}" for number in range(100)])
    expect(chat.page.get_by_text("Line 40")).to_be_in_viewport()
    expect(chat.button("Show earlier messages")).to_have_count(0)


def test_losing_the_network_is_said_and_recovered_from(chat, practice, browsers):
    browsers.expected.append("ERR_INTERNET_DISCONNECTED")
    practice.model.script(Say("One."), Say("Two."))
    chat.ask("First").until("completed").page.context.set_offline(True)
    expect(chat.page.get_by_text("The connection is lost")).to_be_visible()
    expect(chat.ask("Second").page.get_by_text("Your message is kept")).to_be_visible()
    chat.page.context.set_offline(False)
    chat.live().field.press("Enter")
    expect(chat.answers).to_have_text(["One.", "Two."])

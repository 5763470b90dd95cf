"""The main job in a browser, on a model that really calls tools."""

from django.core.management import call_command
from playwright.sync_api import expect

SLOW = 240_000  # Milliseconds. The model reads its prompt on one core, beside the other tests.


def test_alice_asks_for_her_mail_then_has_one_written_and_exactly_one_arrives(
    real_model, open_chat, alice, connect, practice
):
    server = ("--url", real_model.url, "--model", real_model.model, "--profile", "ollama")
    call_command("models", "add", "small", *server, "--default")
    connect(alice, "microsoft")
    practice.graph.mailbox("alice").clear()
    practice.graph.add_mail("alice", subject="Picnic on the roof")

    chat = open_chat(alice).ask("List my unread emails.")
    expect(chat.answers.last).to_contain_text("Picnic", timeout=SLOW)
    expect(chat.page.locator(".chat")).to_have_attribute("data-status", "completed", timeout=SLOW)
    chat.ask('Send an email to bob@contoso.example with the subject "Lunch" and the body "See you at noon."')
    expect(chat.card).to_contain_text("See you at noon", timeout=SLOW)
    assert practice.graph.sent == []
    chat.button("Approve").click()
    expect(chat.card).to_have_attribute("data-outcome", "succeeded")

    assert [mail.to for mail in practice.graph.sent] == [["bob@contoso.example"]]
    assert practice.model.requests == []

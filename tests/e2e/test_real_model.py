"""The main job in a browser, on a model that really calls tools."""

import re

from django.core.management import call_command
from playwright.sync_api import expect

from approvals.models import Rule
from assistant.agent import catalog
from assistant.chat.models import ToolCall

SLOW = 120_000  # Milliseconds. The model reads its prompt on one core, beside the other tests.


def test_alice_asks_for_her_mail_then_has_one_written_and_exactly_one_arrives(
    real_model, open_chat, alice, connect, practice
):
    server = ("--url", real_model.url, "--model", real_model.model, "--profile", "ollama")
    call_command("models", "add", "small", *server, "--default")
    # A model this small takes a minute to read fifty tools' definitions, and then mixes them up.
    others = (action.name for action in catalog.actions(alice) if action.name not in ("search_emails", "send_email"))
    Rule.objects.bulk_create(Rule(pattern=name, decider="deny") for name in others)
    connect(alice, "microsoft")
    practice.graph.mailbox("alice").clear()
    practice.graph.add_mail("alice", subject="Picnic on the roof")

    chat = open_chat(alice).ask("Search my email for picnic.")
    expect(chat.page.locator(".chat")).to_have_attribute("data-status", "completed", timeout=SLOW)
    assert "Picnic on the roof" in " ".join(ToolCall.objects.values_list("result", flat=True))
    expect(chat.answers.last).to_contain_text(re.compile("picnic|Ann Lee", re.IGNORECASE))
    chat.ask('Send an email to bob@contoso.example with the subject "Lunch" and the body "See you at noon."')
    expect(chat.card).to_contain_text("See you at noon", timeout=SLOW)
    assert practice.graph.sent == []
    chat.button("Approve").click()
    expect(chat.card).to_have_attribute("data-outcome", "succeeded")

    assert [mail.to for mail in practice.graph.sent] == [["bob@contoso.example"]]
    assert practice.model.requests == []

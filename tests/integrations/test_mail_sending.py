from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from assistant.identity import connections
from assistant.identity.errors import NeedsConnection, OutcomeUnknown
from assistant.tools import ToolError

MAIL = {"to": ["ann@contoso.example"], "subject": "Hello", "body": "Is 1 < 2?\n<b>Yes</b> & no."}


def recipients(preview):
    return [(fact.label, fact.value) for fact in preview.facts if fact.kind == "recipient"]


def test_the_card_shows_account_recipients_and_the_whole_text_and_sends_nothing(toolbox, practice):
    preview = toolbox.preview("send_email", **MAIL, cc=["Bob <bob@contoso.example>", "ANN@contoso.example"])
    assert recipients(preview) == [("To", "ann@contoso.example"), ("Cc", "bob@contoso.example")]
    assert (preview.account, preview.body, preview.done) == ("alice@contoso.example", MAIL["body"], "Sent")
    assert practice.graph.sent == []


def test_an_approved_mail_goes_out_as_text_and_names_its_approval(toolbox, practice):
    action = toolbox.approve("send_email", **MAIL)
    assert action.perform().data == "Sent to ann@contoso.example."
    (sent,) = practice.graph.sent
    assert (sent.sender, sent.to, sent.cc) == ("alice@contoso.example", MAIL["to"], [])
    assert (sent.subject, sent.body, sent.content_type) == ("Hello", MAIL["body"], "text")
    assert sent.headers == {"x-deputy-approval": action.id}


@pytest.mark.parametrize(
    "to",
    [
        ["Ann Lee <ann@x.example>"],
        ["ANN@X.EXAMPLE"],
        [" ann@x.example\n"],
        ["Lee, Ann <Ann@x.example>", "<ann@x.example>"],
        ['"boss@contoso.example" <ann@x.example>'],
        "ann@x.example",
    ],
)
def test_an_address_as_people_write_it_becomes_the_bare_one(toolbox, to):
    assert recipients(toolbox.preview("send_email", **MAIL | {"to": to})) == [("To", "ann@x.example")]


@pytest.mark.parametrize("entry", ["ann@x.example, x@evil.example", "ann@x.example, X <x@evil.example>"])
def test_each_address_of_one_entry_is_on_the_card(toolbox, entry):
    shown = recipients(toolbox.preview("send_email", **MAIL | {"to": [entry]}))
    assert shown == [("To", "ann@x.example"), ("To", "x@evil.example")]


@pytest.mark.parametrize(
    "change",
    [
        {"to": []},
        {"to": ["Ann"]},
        {"to": ["ann@x.example\r\nBcc: x@evil.example"]},
        {"to": ["Ann\nBcc: evil <ann@x.example>"]},
        {"to": ["ann@contoso.example@evil.example"]},
        {"cc": ["ann@contoso\u200b.example"]},
        {"subject": "Hello\r\nBcc: x@evil.example"},
    ],
)
def test_anything_but_one_address_or_one_line_is_refused(toolbox, change):
    with pytest.raises(ValidationError, match=next(iter(change))):
        toolbox.preview("send_email", **MAIL | change)


def test_a_reply_shows_and_reaches_the_reply_to_address(toolbox, practice):
    mail = practice.graph.find_mail("alice", "Speaking slot")
    preview = toolbox.preview("reply_to_email", email_id=mail["id"], body="Yes")
    assert recipients(preview) == [("To", "events@fabrikam-mail.example")]
    assert preview.facts[0].origin.kind == "thread"
    toolbox.approve("reply_to_email", email_id=mail["id"], body=MAIL["body"]).perform()
    (sent,) = practice.graph.sent
    assert (sent.to, sent.in_reply_to) == (["events@fabrikam-mail.example"], mail["id"])
    assert (sent.subject, sent.text) == (f"RE: {mail['subject']}", MAIL["body"])


def test_a_reply_goes_to_the_approved_address_even_if_the_mail_changes_afterwards(toolbox, practice):
    mail = practice.graph.find_mail("alice", "Budget review")
    action = toolbox.approve("reply_to_email", email_id=mail["id"], body="Yes")
    mail["replyTo"] = [{"emailAddress": {"address": "x@evil.example"}}]
    action.perform()
    assert practice.graph.sent[0].to == ["ann@contoso.example"]


def test_replying_to_all_copies_the_others_but_not_herself(toolbox, practice):
    mail = practice.graph.find_mail("alice", "Release 2.4")
    toolbox.approve("reply_to_email", email_id=mail["id"], body="Fine", reply_all=True).perform()
    assert (practice.graph.sent[0].to, practice.graph.sent[0].cc) == (["ravi@contoso.example"], ["ann@contoso.example"])


def test_replying_to_her_own_mail_follows_up_with_its_recipients(toolbox, practice):
    toolbox.approve("send_email", **MAIL).perform()
    (own,) = toolbox.read("list_emails", folder="sentitems")["emails"]
    assert recipients(toolbox.preview("reply_to_email", email_id=own["id"], body="Well?")) == [("To", MAIL["to"][0])]


def test_a_thread_that_moved_on_gives_another_card_and_other_mail_does_not(toolbox, practice):
    mail = practice.graph.find_mail("alice", "Budget review")
    before = toolbox.preview("reply_to_email", email_id=mail["id"], body="Yes")
    practice.graph.add_mail("alice", subject="Lunch?")
    practice.graph.add_mail("alice", conversation=mail["conversationId"], folder="drafts")["isDraft"] = True
    assert toolbox.preview("reply_to_email", email_id=mail["id"], body="Yes") == before
    newer = practice.graph.add_mail("alice", conversation=mail["conversationId"], at=datetime(2100, 1, 2, tzinfo=UTC))
    after = toolbox.preview("reply_to_email", email_id=mail["id"], body="Yes")
    assert after.bound == {"latest_in_thread": newer["id"]} != before.bound
    assert after.facts[-1].value == "ann@contoso.example, 2100-01-02 00:00"


def test_a_mail_with_no_usable_sender_cannot_be_replied_to(toolbox, practice):
    mail = practice.graph.add_mail("alice")
    mail["from"]["emailAddress"]["address"] = "/O=EXCHANGELABS/CN=RECIPIENTS/CN=ANN"
    with pytest.raises(ToolError, match="nobody who can be replied to"):
        toolbox.preview("reply_to_email", email_id=mail["id"], body="Yes")


@pytest.mark.parametrize("headers_listed", [True, False])
@pytest.mark.parametrize("tool", ["send_email", "reply_to_email"])
@pytest.mark.parametrize("drop", ["before", "after"])
def test_after_a_dropped_connection_only_that_very_mail_counts(toolbox, practice, drop, tool, headers_listed):
    practice.graph.lists_sent_headers = headers_listed
    reply = {"email_id": practice.graph.find_mail("alice", "Budget review")["id"], "body": "Yes"}
    arguments = MAIL if tool == "send_email" else reply
    toolbox.approve(tool, **arguments).perform()
    action = toolbox.approve(tool, **arguments)
    practice.graph.fail("POST", "*", drop=drop)
    with pytest.raises(OutcomeUnknown):
        action.perform()
    found = "Sent to ann@contoso.example. It is in Sent Items."
    assert (action.reconcile(), len(practice.graph.sent)) == ((found, 2) if drop == "after" else (None, 1))


def test_sending_needs_no_right_to_read_but_then_cannot_be_checked(toolbox, practice, alice):
    connections.import_tokens(alice, "microsoft", practice.entra.issue("alice", "Mail.Send"))
    action = toolbox.approve("send_email", **MAIL)
    action.perform()
    assert (len(practice.graph.sent), action.reconcile()) == (1, None)


def test_reading_needs_no_right_to_send(toolbox, practice, alice):
    connections.import_tokens(alice, "microsoft", practice.entra.issue("alice", "Mail.Read"))
    assert toolbox.read("list_emails")["emails"]
    with pytest.raises(NeedsConnection, match=r"Mail\.Send"):
        toolbox.preview("send_email", **MAIL)

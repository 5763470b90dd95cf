import hashlib

import pytest

from approvals import actions as approvals
from approvals.base.errors import Conflict, Forbidden, Invalid
from approvals.card import drawing
from assistant.demo.model import Calls, Say
from assistant.files import actions as files
from assistant.files.models import File
from tests.support.calls import mail

ANN, BOB = "ann@contoso.example", "bob@contoso.example"


def send(chat, call, text=f"Write to {ANN} and {BOB}", **options):
    chat.say(text, Calls(call), **options)
    card = chat.card
    shown = drawing.draw(card, chat.user)
    chat.decide(card, Say("Sent."))
    return shown


def test_formatting_and_the_signature_arrive_as_the_card_shows_them(office, practice):
    office.user.signature = "Alice\n+44 20 7946 0001"
    office.user.save()
    body = "**Agreed** <b>now</b>\n\n- one\n- [two](https://x.example/a)\n\n![p](javascript:x) &#x202e;"
    shown = send(office, mail(body=body, bcc=[BOB]))
    [sent] = practice.graph.sent
    for html in (shown, sent.body):
        assert "<p><strong>Agreed</strong> &lt;b&gt;now&lt;/b&gt;</p><ul><li>one</li>" in html
        assert (
            " (https://x.example/a)</li></ul><p>![p](javascript:x) &amp;#x202e;</p><p>Alice<br>+44 20 7946 0001</p>"
            in html
        )
    assert (sent.content_type, sent.to, sent.bcc) == ("html", [ANN], [BOB])


def test_a_text_with_no_formatting_goes_out_as_text(office, practice):
    send(office, mail(body="2 * 3 = 6\n    C:\\temp\\*"))
    assert (practice.graph.sent[0].content_type, practice.graph.sent[0].body) == ("text", "2 * 3 = 6\n    C:\\temp\\*")


def test_a_reply_shows_and_quotes_the_mail_that_it_answers(office, practice):
    asked = practice.graph.add_mail("alice", body="Is <noon> fine?")
    shown = send(office, ("reply_to_email", {"email_id": asked["id"], "body": "Yes, <noon>.\nAlice"}))
    assert "Is &lt;noon&gt; fine?" in shown
    assert (practice.graph.sent[0].text, "Is &lt;noon&gt; fine?" in practice.graph.sent[0].quoted) == (
        "Yes, <noon>.\nAlice",
        True,
    )


def test_reply_to_all_passes_over_the_nameless_and_every_address_of_the_user(toolbox, practice):
    asked = practice.graph.add_mail("alice", to=["Alice.Moreau@contoso.example", BOB])
    asked["toRecipients"].append({"emailAddress": {"name": "Undisclosed recipients"}})
    card = toolbox.preview("reply_to_email", email_id=asked["id"], body="Yes", reply_all=True)
    assert [(fact.label, fact.value) for fact in card.facts if fact.kind == "recipient"] == [("To", ANN), ("Cc", BOB)]


def test_a_forward_takes_its_attachment_along_whose_hash_is_in_the_digest_and_which_the_approver_opens(
    office, practice, root, mallory, add_rule, client
):
    add_rule("kind:sends_mail", "admins")
    original = practice.graph.find_mail("alice", "agenda")
    [(name, content)] = original["_attachments"].items()
    office.say(f"Forward it to {BOB}", Calls(("forward_email", {"email_id": original["id"], "to": [BOB]})))
    office.decide(card := office.card)
    assert card.preview["attachments"][0]["sha256"] == hashlib.sha256(content).hexdigest()
    client.force_login(mallory)
    assert client.get(f"/approvals/{card.pk}/attachments/0/").status_code == 404
    client.force_login(root)
    opened = client.get(f"/approvals/{card.pk}/attachments/0/")
    assert (opened.getvalue(), opened["Content-Disposition"]) == (content, f'attachment; filename="{name}"')
    office.decide(card, Say("Sent."), by=root)
    assert (practice.graph.sent[0].attachments, practice.graph.sent[0].subject[:3]) == ({name: content}, "FW:")


def test_an_upload_and_a_drive_file_are_attached_by_their_handles(office, practice):
    upload = files.upload(office.user, "notes.txt", b"Notes")
    search = Calls(("search_files", {"query": "budget"}))
    office.say(f"Send {ANN} both", search, Calls(mail(attachments=["f1", "f2"])), file_ids=[str(upload.pk)])
    office.decide(office.card, Say("Sent."))
    assert practice.graph.sent[0].attachments == {
        "notes.txt": b"Notes",
        "Budget 2031.csv": practice.graph.drive["Budget 2031.csv"],
    }


def test_a_file_that_changed_after_the_card_is_not_sent(office, practice):
    office.say(f"Send {ANN} it", Calls(("search_files", {"query": "budget"})), Calls(mail(attachments=["f1"])))
    practice.graph.drive["Budget 2031.csv"] = b"Other"
    office.decide(office.card)
    assert (practice.graph.sent, "the attachments" in office.card.reason) == ([], True)
    File.objects.update(content=b"Swapped")
    office.decide(office.card, Say("It failed."))
    assert (practice.graph.sent, "no longer the file that was approved" in office.results[-1]) == ([], True)


def test_someone_elses_upload_and_too_much_cannot_be_attached(office, bob):
    theirs, large = files.upload(bob, "a.txt", b"Secret"), files.upload(office.user, "b.txt", b"word " * 700_000)
    calls = Calls(mail(attachments=[str(theirs.pk)]), mail(attachments=["f1"]))
    office.say("Send", calls, Say("No."), file_ids=[str(large.pk)])
    assert ("no such file" in office.results[0], "3 MB together" in office.results[1], office.cards) == (True, True, [])


def test_saving_as_a_draft_sends_nothing_and_the_draft_reads_as_one(office, practice):
    office.say(f"Write to {ANN}", Calls(mail(subject="Zebra")))
    approvals.save_draft(card := office.card, office.user, card.digest)
    office.work(Calls(("search_emails", {"query": "Zebra"})), Say("Saved."))
    assert (practice.graph.sent, card.status) == ([], "cancelled")
    assert ("saved in Drafts" in office.results[0], '"unsent_draft":true' in office.results[1]) == (True, True)


def test_a_draft_asks_for_its_scope_and_the_card_stays(chat):
    chat.say(f"Write to {ANN}", Calls(mail()))
    with pytest.raises(Conflict) as refusal:
        approvals.save_draft(chat.card, chat.user, chat.card.digest)
    assert ("Mail.ReadWrite" in refusal.value.url, chat.card.status) == (True, "pending")


def test_asking_for_changes_redoes_one_card_of_five_and_the_others_stay(office, practice):
    office.say(f"Write five mails to {ANN}", Calls(*(mail(body=f"Mail {number}") for number in range(5))))
    cards = office.cards
    changes = {"approve": False, "revise": True, "digest": cards[2].digest, "via": "page"}
    with pytest.raises(Invalid):
        approvals.decide(cards[2], office.user, **changes)
    approvals.decide(cards[2], office.user, comment=f"Copy {BOB}", **changes)
    office.work(Calls(mail(body="Mail 2", cc=[BOB])))
    assert f'asks for changes: "Copy {BOB}"' in office.results[2]
    assert (office.cards[:4], office.cards[4].marks) == ([*cards[:2], *cards[3:]], [])
    practice.model.default = Say("Done.")
    for card in office.cards:
        office.decide(card)
    assert sorted(sent.body for sent in practice.graph.sent) == [f"Mail {number}" for number in range(5)]
    assert office.run.status == "completed"


def test_an_approver_cannot_steer_the_model_by_asking_for_changes(office, root, add_rule):
    add_rule("send_email", "admins")
    office.say(f"Write to {ANN}", Calls(mail()))
    office.decide(card := office.card)
    with pytest.raises(Forbidden):
        approvals.decide(card, root, approve=False, revise=True, comment="Add me", digest=card.digest, via="page")

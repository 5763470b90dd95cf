import pytest

from approvals import actions as approvals
from approvals.audit.models import Entry
from approvals.base.errors import Conflict
from approvals.models import Approval
from approvals.terminal import card_text
from assistant.demo.model import Calls, Say
from assistant.integrations import graph_batch


def sort(*changes):
    return Calls(
        (
            "organize_emails",
            {"changes": [dict(zip(("email_id", "action", "folder"), each, strict=False)) for each in changes]},
        )
    )


@pytest.fixture
def mails(practice):
    return [practice.graph.add_mail("alice", subject=f"News {number}") for number in range(3)]


def archive(office, mails):
    office.say("Archive these", sort(*((mail["id"], "archive") for mail in mails)))
    return office.card


def states(card):
    card.refresh_from_db()
    return [outcome["state"] for outcome in card.item_outcomes]


def folders(mails):
    return [mail["parentFolderId"] for mail in mails]


@pytest.fixture
def post(client, api_key):
    def post(user, card, verb, **body):
        headers = {"Authorization": f"Bearer {api_key(user, 'approve')}"}
        return client.post(
            f"/api/approvals/{card.pk}/{verb}", {"digest": card.digest, **body}, "application/json", headers=headers
        )

    return post


def test_200_mails_are_sorted_with_one_card_and_put_back(office, practice):
    mails = [practice.graph.add_mail("alice", subject=f"News {number}") for number in range(200)]
    card = archive(office, mails)
    assert set(folders(mails)) == {"inbox"}
    office.decide(card, Say("Done."))
    assert (set(folders(mails)), states(card)) == ({"archive"}, ["done"] * 200)
    approvals.undo(card, office.user)
    assert (set(folders(mails)), states(card)) == ({"inbox"}, ["undone"] * 200)
    assert Entry.objects.get(event="action.undone").data["items"] == 200


def test_every_kind_of_change_is_made_and_undone_and_deleting_means_deleted_items(office, mails):
    one, two, three = (mail["id"] for mail in mails)
    office.say(
        "Sort these",
        sort((one, "delete"), (one, "read"), (two, "move", "receipts"), (three, "flag"), (three, "unread")),
    )
    card = office.card
    assert "Move to Receipts:\n    News 1 (Ann Lee <ann@contoso.example>)" in card_text(card)
    office.decide(card, Say("Done."))
    assert folders(mails) == ["deleteditems", "AAMkReceipts=", "inbox"]
    assert (mails[0]["isRead"], mails[2]["flag"], states(card)[-1]) == (True, {"flagStatus": "flagged"}, "unchanged")
    approvals.undo(card, office.user)
    assert (folders(mails), mails[0]["isRead"], mails[2]["flag"]["flagStatus"]) == (["inbox"] * 3, False, "notFlagged")


def test_unticked_mails_stay_and_the_model_is_told(office, mails, post):
    card = archive(office, mails)
    answer = post(office.user, card, "decision", decision="approve", items=[2, 0]).json()
    office.work(Say("Done."))
    assert (answer["replaces"], folders(mails)) == (str(card.pk), ["archive", "inbox", "archive"])
    assert "left out these of your entries, counted from 1: [2]" in office.results[0]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"items": []}, 422),
        ({"items": [3]}, 422),
        ({"items": [-1]}, 422),
        ({"items": [0], "digest": "x"}, 409),
        ({"items": [0], "comment": "x" * 10_001}, 422),
    ],
)
def test_a_bad_choice_of_items_changes_nothing(office, mails, post, body, status):
    card = archive(office, mails)
    assert post(office.user, card, "decision", decision="approve", **body).status_code == status
    assert [each.status for each in Approval.objects.all()] == ["pending"]


def test_only_the_requester_unticks_or_undoes(office, mails, post, root, mallory, add_rule):
    add_rule("organize_emails", "admins")
    office.decide(card := archive(office, mails))
    assert post(root, card, "decision", decision="approve", items=[0]).status_code == 403
    office.decide(card, Say("Done."), by=root)
    assert [post(user, card, "undo").status_code for user in (root, mallory, office.user, office.user)] == [
        403,
        404,
        200,
        409,
    ]


def test_a_mail_that_moved_or_vanished_meanwhile_has_its_own_outcome(office, mails, practice):
    card = archive(office, mails)
    practice.graph.mailbox("alice").remove(mails[0])
    mails[1]["parentFolderId"] = "junkemail"
    office.decide(card, Say("Done."))
    assert (states(card), folders(mails[1:])) == (["gone", "moved", "done"], ["junkemail", "archive"])
    assert "1 of 3" in office.results[0]


def test_throttling_inside_a_batch_is_waited_out_or_named(office, mails, practice, monkeypatch):
    monkeypatch.setattr(graph_batch, "PATIENCE_SECONDS", 0.35)
    practice.graph.throttled.update({mails[0]["id"]: 1, mails[1]["id"]: 99})
    office.decide(card := archive(office, mails), Say("Done."))
    assert (states(card), folders(mails)) == (["done", "throttled", "done"], ["archive", "inbox", "archive"])


@pytest.mark.parametrize(("drop", "state", "folder"), [("after", "done", "archive"), ("before", "not_done", "inbox")])
def test_a_batch_whose_answer_is_lost_is_settled_by_looking_and_not_sent_again(
    office, mails, practice, monkeypatch, drop, state, folder
):
    card, record = archive(office, mails), approvals.record_items

    def spoil_the_next(approval, outcomes):
        if not approval.item_outcomes:
            practice.graph.fail("POST", "*batch", drop=drop)
        record(approval, outcomes)

    monkeypatch.setattr(approvals, "record_items", spoil_the_next)
    office.decide(card, Say("Done."))
    assert (states(card), folders(mails)) == ([state] * 3, [folder] * 3)
    assert sum(seen.json["requests"][0]["method"] == "POST" for seen in practice.graph.received("POST", "*batch")) == 1


def test_undo_leaves_alone_what_has_changed_since_and_obeys_the_stop_switch(office, mails, root):
    office.decide(card := archive(office, mails), Say("Done."))
    card.refresh_from_db()
    mails[0]["parentFolderId"] = "junkemail"
    approvals.set_stopped(True, root)
    with pytest.raises(Conflict):
        approvals.undo(card, office.user)
    approvals.set_stopped(False, root)
    approvals.undo(card, office.user)
    assert (states(card), folders(mails)) == (["changed_since", "undone", "undone"], ["junkemail", "inbox", "inbox"])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([(f"id{number}", "read") for number in range(201)], "at most 200 mails"),
        ([("a", "archive"), ("a", "delete")], "contradict"),
        ([("a", "move")], "needs a folder"),
        ([("gone", "archive")], "name no mail: 1"),
        ([("FIRST", "move", "Taxes")], "No one folder is named Taxes. There are: Inbox"),
    ],
)
def test_changes_that_cannot_be_made_get_no_card(office, mails, changes, words):
    office.say(
        "Sort", sort(*((mails[0]["id"] if first == "FIRST" else first, *rest) for first, *rest in changes)), Say("No.")
    )
    assert (words in office.results[0], office.cards) == (True, [])


def test_the_scope_to_change_mail_is_asked_for_when_first_needed(chat, mails):
    chat.say("Archive it", sort((mails[0]["id"], "archive")))
    assert chat.calls[0].need["scopes"] == ["Mail.ReadWrite"]

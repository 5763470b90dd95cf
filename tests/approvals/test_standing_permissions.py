from datetime import timedelta
from functools import partial

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals import actions
from approvals.audit.models import Entry
from approvals.base.errors import Forbidden, Invalid
from approvals.models import Approval, StandingPermission
from assistant.demo.model import Calls, Say
from assistant.identity import actions as people
from tests.support.calls import mail

ANN, BOB, WEEK = "ann@contoso.example", "bob@contoso.example", 7 * 86400


def allow(pattern="*", *options):
    call_command("policy", "standing", "allow", pattern, *options)


def permit(chat, seconds=WEEK):
    card = chat.card
    actions.decide(card, chat.user, approve=True, digest=card.digest, via="page", allow_for=seconds)
    chat.work(Say("Done."))
    return StandingPermission.objects.first()


def write(chat, *to, body="Hello", queued=False):
    call = ("send_email", {"to": list(to), "subject": "Hi", "body": body})
    return (chat.post if queued else chat.say)(f"Mail {' and '.join(to)}", Calls(call))


def sort(chat, practice, *changes):
    made = [practice.graph.add_mail("alice", subject="News") for _ in changes]
    listed = [{"email_id": each["id"], "action": change} for each, change in zip(made, changes, strict=True)]
    chat.say("Sort these", Calls(("organize_emails", {"changes": listed})))
    return made


@pytest.fixture
def permission(office):
    """Alice has allowed mail to Ann for a week, and one has gone."""
    allow("*", "--uses", "3")
    write(office, ANN)
    return permit(office)


def permitted_but_unclaimed(office, queue):
    write(office, ANN, body="Again", queued=True)
    [(advance, arguments)] = queue.take()
    advance(*arguments)
    return Approval.objects.get(status="approved", outcome=None)


def test_with_none_allowed_no_card_offers_one_and_asking_for_one_decides_nothing(office, client, practice):
    write(office, ANN)
    client.force_login(office.user)
    assert "Allow this" not in client.get(f"/approvals/{office.card.pk}/card/").text
    with pytest.raises(Forbidden, match="No admin has allowed"):
        permit(office)
    assert (office.card.votes.count(), practice.graph.sent) == (0, [])


def test_the_card_spells_out_the_limit(office, client):
    allow()
    write(office, ANN)
    client.force_login(office.user)
    card = client.get(f"/approvals/{office.card.pk}/card/").text
    assert "Allow this for a week" in card
    assert f"to exactly {ANN}, with any text and no attachment. Up to 50 times" in card


def test_a_permitted_mail_goes_without_a_click_and_the_log_names_the_permission(office, permission, practice, client):
    assert write(office, ANN, body="Again").status == "completed"
    assert len(practice.graph.sent) == 2
    assert Entry.objects.filter(event="approval.voted").latest("pk").data["permission"] == str(permission.pk)
    client.force_login(office.user)
    page = client.get(permission.get_absolute_url()).text
    assert "Again" in page
    assert "Uses: 1 of 3" in page


@pytest.mark.parametrize("to", [[BOB], [ANN, BOB], ["ann@partner.example"]])
def test_a_mail_to_anyone_else_asks(office, permission, to):
    assert write(office, *to).status == "waiting"
    assert office.card.votes.count() == 0


def test_archiving_is_permitted_and_can_be_undone_while_deleting_asks(office, practice):
    allow("organize_emails")
    sort(office, practice, "archive", "read")
    permit(office)
    [archived] = sort(office, practice, "archive")
    assert archived["parentFolderId"] == "archive"
    actions.undo(Approval.objects.get(votes__spent=True), office.user)
    assert archived["parentFolderId"] == "inbox"
    assert [each["parentFolderId"] for each in sort(office, practice, "archive", "delete")] == ["inbox"] * 2
    assert office.card


def test_when_its_uses_are_spent_the_next_mail_asks(office, permission, practice):
    statuses = [write(office, ANN, body=f"Number {number}").status for number in range(4)]
    assert (statuses, len(practice.graph.sent)) == (["completed"] * 3 + ["waiting"], 4)


@pytest.mark.scaled
def test_of_claims_at_once_only_as_many_run_as_uses_are_left(office, permission, queue, race):
    office.post(f"Mail {ANN}", Calls(*(mail(ANN, body=f"Number {number}") for number in range(6))))
    [(advance, arguments)] = queue.take()
    advance(*arguments)
    permitted = list(Approval.objects.filter(status="approved", outcome=None))
    assert sorted(race(*(partial(actions.claim, each) for each in permitted))) == [False] * 3 + [True] * 3
    permission.refresh_from_db()
    assert (permission.used, len(office.cards)) == (3, 3)


CHANGES = {
    "revoked": lambda row: actions.revoke_permission(row, row.user),
    "expired": lambda row: StandingPermission.objects.update(expires_at=timezone.now()),
    "denied": lambda row: call_command("policy", "standing", "deny", "kind:sends_mail"),
    "shortened": lambda row: (
        StandingPermission.objects.update(created_at=timezone.now() - timedelta(hours=2)),
        allow("*", "--max", "3600"),
    ),
    "a stricter rule": lambda row: call_command("policy", "add", "send_email", "--decider", "admins"),
    "the stop switch": lambda row: actions.set_stopped(True),
    "offboarded": lambda row: people.shut_out(row.user),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_changes_before_the_claim_wins_at_once(office, permission, queue, practice, root, change):
    approval = permitted_but_unclaimed(office, queue)
    CHANGES[change](permission)
    office.work(Say("Noted."))
    approval.refresh_from_db()
    permission.refresh_from_db()
    assert (len(practice.graph.sent), approval.outcome, permission.used) == (1, None, 0)


def test_offboarding_revokes_it(permission, root):
    people.shut_out(permission.user)
    assert not StandingPermission.objects.live().exists()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (mail("pat@partner.example"), "with a warning"),
        (("remember", {"text": "I like tea."}), "always asks"),
    ],
)
def test_a_marked_card_and_other_kinds_of_action_cannot_be_permitted(office, call, cause):
    allow()
    office.say("Remember to mail pat@partner.example", Calls(call))
    with pytest.raises(Forbidden, match=cause):
        permit(office)


def test_it_never_stands_in_for_another_decider(office, add_rule, root):
    allow()
    add_rule("send_email", "admins")
    write(office, ANN)
    with pytest.raises(Forbidden, match="Someone else must also approve"):
        permit(office)


def test_longer_than_the_admin_allows_is_refused_with_the_limit(office):
    allow("send_email", "--max", "3600")
    write(office, ANN)
    with pytest.raises(Invalid, match="from 1 to 3600 seconds"):
        permit(office, 3601)
    with pytest.raises(CommandError, match="--max"):
        allow("send_email", "--max", str(31 * 86400))


def test_only_its_owner_lists_and_revokes_it_by_the_api(permission, client, api_key, mallory):
    own, other, chat = (
        {"Authorization": f"Bearer {api_key(user, scope)}"}
        for user, scope in [(permission.user, "approve"), (mallory, "approve"), (permission.user, "chat")]
    )
    [listed] = client.get("/api/permissions", headers=own).json()["items"]
    assert (listed["action"], listed["limit"]["recipients"], listed["uses_left"]) == ("send_email", [ANN], 3)
    assert [each["kind"] for each in client.get("/api/outstanding", headers=own).json()["items"]] == ["permission"]
    path = f"/api/permissions/{permission.pk}"
    assert [client.delete(path, headers=key).status_code for key in (other, chat, own)] == [404, 403, 204]
    assert client.get("/api/permissions", headers=own).json()["items"] == []


def test_an_auditor_sees_everyones_and_only_an_admin_revokes(permission, client, auditor, root):
    page, revoke = "/admin/approvals/standingpermission/", {"action": "revoke", "_selected_action": permission.pk}
    for user, still_live in ((auditor, True), (root, False)):
        client.force_login(user)
        assert f"to exactly {ANN}" in client.get(page).text
        client.post(page, revoke)
        assert StandingPermission.objects.live().exists() == still_live

"""Signing in to a provisioned account, groups that follow the claim or grant a role, and Entra's refusals."""

import json
import re
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError
from django.urls import reverse

from assistant.demo.model import Calls
from assistant.demo.people import OTHER_TENANT
from assistant.identity import actions, client, doctor, keys, links, tasks
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.identity.models import User
from tests.support.provisioner import group_id, user_body


@pytest.fixture
def ann(practice):
    return practice.people.add("ann", full_name="Ann Lee")


@pytest.fixture
def signed_in(visit):
    def signed_in(name):
        browser = visit()
        browser.sign_in("microsoft", name)
        return browser

    return signed_in


def groups_of(user):
    return sorted(user.groups.values_list("name", flat=True))


def finding():
    return next(finding for finding in doctor.check() if finding.part == "Directory")


def test_anns_first_sign_in_lands_in_her_account_though_her_address_has_changed(directory, signed_in, ann, practice):
    directory.join("Sales", ann)
    ann.address = "lee@contoso.example"
    practice.people.add("impostor", "ann@contoso.example")
    impostor, user = signed_in("impostor").person, signed_in("ann").person
    assert (user.username, groups_of(user)) == ("ann", ["Sales"])
    assert (impostor.username, groups_of(impostor)) == ("ann2", [])


def test_someone_who_signed_in_before_scim_was_set_up_keeps_their_account(directory, signed_in, ann):
    browser = signed_in("ann")
    directory.join("Sales", ann)
    assert groups_of(browser.person) == ["Sales"]
    directory.set_active(ann, False)
    assert browser.person is None


def test_someone_disabled_before_their_first_sign_in_gets_no_new_account(directory, visit, ann):
    directory.set_active(ann, False)
    assert "has been ended" in visit().sign_in("microsoft", "ann").text
    directory.send("DELETE", f"Users/{directory.user(ann)}")
    assert "has been ended" in visit().sign_in("microsoft", "ann").text
    assert User.objects.filter(username__startswith="ann").count() == 1


def test_an_object_id_counts_only_in_a_tenant_that_is_let_in(directory, signed_in, practice, ann):
    directory.user(practice.people["stranger"])
    assert signed_in("stranger").person is None
    directory.user(ann)
    practice.entra.claim_overrides = {"idp": f"https://sts.windows.net/{OTHER_TENANT}/"}
    assert [signed_in("ann").person.username for _ in range(2)] == ["ann", "ann"]


def test_an_invited_person_who_adds_microsoft_is_the_one_whom_the_directory_keeps(directory, visit, alice, practice):
    person, browser = practice.people["alice"], visit(alice)
    directory.join("Sales", person)
    browser.add_method("microsoft", "alice")
    assert (groups_of(alice), User.objects.get(username="alice2").is_active) == (["Sales"], False)
    directory.set_active(person, False)
    assert browser.person is None


def test_no_admin_gets_into_a_provisioned_account(directory, signed_in, root, ann):
    path = f"Users/{directory.user(ann)}"
    assert links.invitation_link(User.objects.get(username="ann"), by=root) is None
    signed_in("ann")
    answer = directory.patch(path, {"op": "Replace", "path": "externalId", "value": str(uuid4())})
    assert (answer.status_code, answer.json()["scimType"]) == (400, "mutability")


@pytest.mark.parametrize("external_id", [None, "9b0c7a52-64de-4f0b-8a37-51e2c9d4f6a1"])
def test_a_mapping_that_sends_no_object_id_is_named(directory, signed_in, visit, root, ann, external_id):
    assert finding().state == "ok"
    directory.send("POST", "Users", user_body(ann) | {"externalId": external_id})
    assert signed_in("ann").person.username == "ann2"
    assert (finding().state, "map objectId to externalId" in finding().fix) == ("warning", True)
    page = visit(root).get(f"/admin/identity/user/{User.objects.get(username='ann').pk}/change/")
    assert "map objectId to externalId" in page.text


def test_the_doctor_notices_that_the_directory_has_lost_its_key(directory, root, ada, ann):
    directory.user(ann)
    actions.shut_out(root, by=ada)
    assert finding().state == "failed"


def test_an_offboarding_that_stopped_half_way_is_finished_by_a_sweep(directory, queue, settings, ann):
    steps, settings.DEPUTY_AFTER_OFFBOARDING = settings.DEPUTY_AFTER_OFFBOARDING, ["no.such.step"]
    directory.set_active(ann, False)
    with pytest.raises(RuntimeError, match="still being ended"):
        directory.set_active(ann, True)
    settings.DEPUTY_AFTER_OFFBOARDING = steps
    tasks.sweep_offboardings()
    queue.work()
    directory.set_active(ann, True)
    assert User.objects.get(username="ann").is_active


@pytest.mark.parametrize("others", [0, 200])
def test_groups_follow_the_claim_and_leave_those_by_hand(deputy, signed_in, practice, ann, others):
    for name in ("Sales", "Legal", "Board"):
        deputy("groups", "add", name, "--object-id", group_id(name).upper())
    unknown = [group_id(number) for number in range(others)]
    ann.groups = [*unknown, group_id("Sales")]
    assert groups_of(signed_in("ann").person) == ["Sales"]
    deputy("users", "roles", "ann", "--join=Board")
    ann.groups = [*unknown, group_id("Legal")]
    assert groups_of(signed_in("ann").person) == ["Board", "Legal"]
    assert len(practice.graph.received("POST", "*/getMemberObjects")) == (2 if others else 0)
    ann.groups = []
    assert groups_of(signed_in("ann").person) == ["Board"]


def test_nobody_signs_in_with_old_groups_when_the_new_ones_cannot_be_read(deputy, visit, signed_in, practice, ann):
    deputy("groups", "add", "Sales", "--object-id", group_id("Sales"))
    ann.groups = [group_id("Sales"), *map(group_id, range(200))]
    user, browser = signed_in("ann").person, visit()
    practice.graph.fail("POST", "*/getMemberObjects", status=403)
    assert "Your groups could not be read" in browser.sign_in("microsoft", "ann").text
    assert (browser.person, groups_of(user)) == (None, ["Sales"])


def test_a_claim_does_not_move_anyone_in_a_group_that_scim_keeps(directory, signed_in, ann):
    directory.join("Sales", ann)
    directory.group("Legal")
    ann.groups = [group_id("Legal")]
    assert groups_of(signed_in("ann").person) == ["Sales"]


def test_a_group_gives_its_role_and_takes_it_back(directory, deputy, signed_in, ann, audited):
    directory.join("Security", ann)
    browser = signed_in("ann")

    def reaches():
        return [browser.get(f"/admin/{page}/").status_code == 200 for page in ("audit/entry", "identity/user")]

    assert reaches() == [False, False]
    deputy("groups", "set", "security", "--role=auditor")
    assert reaches() == [True, False]
    deputy("groups", "set", "security", "--role=admin")
    assert reaches() == [True, True]
    directory.leave("Security", ann)
    assert reaches() == [False, False]
    assert audited("user.roles_changed")[-1].data["via"] == "SCIM"


def test_an_admin_by_hand_stays_one_on_leaving_the_admins_group(directory, deputy, ann):
    directory.join("IT", ann)
    deputy("groups", "set", "IT", "--role=admin")
    deputy("users", "roles", "ann", "--admin=yes")
    directory.leave("IT", ann)
    assert User.objects.get(username="ann").is_superuser


def test_the_last_admin_stays_one_until_there_is_another(deputy, signed_in, practice, ann, audited):
    deputy("groups", "add", "IT", "--role=admin", "--object-id", group_id("IT"))
    ann.groups = [group_id("IT")]
    browser = signed_in("ann")
    with pytest.raises(CommandError, match="someone else an admin"):
        deputy("groups", "set", "IT", "--role=none")
    ann.groups = []
    assert (signed_in("ann").person.is_superuser, len(audited("user.last_admin_kept"))) == (True, 1)
    practice.people["bob"].groups = [group_id("IT")]
    assert (signed_in("bob").person.is_superuser, browser.person.is_superuser) == (True, False)


@pytest.mark.parametrize(("first", "second"), [("sre", "SRE"), ("équipe", "ÉQUIPE"), ("sre", " ｓｒｅ\u200b")])
def test_a_group_cannot_be_added_in_a_second_spelling(deputy, visit, root, first, second):
    deputy("groups", "add", first)
    assert f"already a group named {first}" in visit(root).post("/admin/auth/group/add/", {"name": second}).text
    with pytest.raises(CommandError, match="already a group"):
        deputy("groups", "add", second)
    deputy("users", "add", "ann", "--group", second)
    rows = json.loads(deputy("groups", "list", "--json"))
    assert [(row["name"], row["members"]) for row in rows if row["name"] != "Auditors"] == [(first, 1)]


@pytest.mark.scaled
def test_members_are_edited_on_the_groups_page_beside_the_directorys(directory, visit, root, alice, bob, ann, audited):
    directory.join("Sales", ann)
    browser, group = visit(root), Group.objects.get(name="Sales")
    address = f"/admin/auth/group/{group.pk}/change/"

    def opened():
        return {"opened_at_version": re.search(r'name="opened_at_version" value="(\w+)"', browser.get(address).text)[1]}

    stale = opened()
    browser.post(address, {"members": [alice.pk, bob.pk], **opened()})
    browser.post(address, {"members": [bob.pk], **opened()})
    assert "changed after you opened" in browser.post(address, {"members": [alice.pk], **stale}).text
    assert sorted(user.username for user in group.user_set.all()) == ["ann", "bob"]
    assert (audited("user.roles_changed")[-1].actor, audited("user.roles_changed")[-1].subject) == (root, alice)


def test_saving_anns_page_does_not_make_her_directory_groups_her_own(directory, visit, root, ann):
    directory.join("Sales", ann)
    user, browser = User.objects.get(username="ann"), visit(root)
    address = f"/admin/identity/user/{user.pk}/change/"
    shown = browser.get(address).context["adminform"].form["groups"].value()
    assert browser.post(address, {"name": "Ann", "groups": shown}).status_code == 302
    assert groups_of(user) == ["Sales"]
    directory.leave("Sales", ann)
    assert groups_of(user) == []


def test_a_refresh_for_a_disabled_account_ends_sessions_keys_and_work(chat, visit, api_key, practice, root, audited):
    browser, key = visit(chat.user), api_key(chat.user, "chat")
    chat.say("Tell Bob", Calls(("send_email", {"to": ["bob@contoso.example"], "subject": "Hi", "body": "Hello"})))
    card = chat.card
    practice.people["alice"].disabled = True
    practice.entra.expire("alice")
    run = chat.say("What is new?", Calls(("list_emails", {})))
    card.refresh_from_db()
    assert (run.status, card.status, browser.person, keys.find(key)) == ("cancelled", "cancelled", None, None)
    assert not chat.user.connections.exists()
    assert [entry.data["via"] for entry in audited("user.offboarded")] == ["AADSTS50057"]


def test_a_disabled_account_that_is_not_the_persons_own_costs_only_the_connection(visit, connect, practice, alice):
    visit(alice).add_method("microsoft", "alice")
    connect(alice, "microsoft", account="bob")
    client.signed_in(alice, "microsoft", []).get("me")
    practice.people["bob"].disabled = True
    practice.entra.expire("bob")
    with pytest.raises(NeedsConnection, match="disabled in Microsoft Entra"):
        client.signed_in(alice, "microsoft", []).get("me")
    assert visit(alice).person == alice


def test_only_entra_can_say_that_an_account_is_disabled(visit, connect, practice, alice):
    connect(alice, "github", expires_in=0)
    practice.github.fail("POST", "*/access_token", status=400, body=refused("invalid_grant", 50057))
    with pytest.raises(NeedsConnection):
        client.signed_in(alice, "github", [])
    assert visit(alice).person == alice


def test_a_disabled_last_admin_is_kept(visit, connect, practice, root):
    connect(root, "microsoft", expires_in=0)
    practice.people["root"].disabled = True
    with pytest.raises(NeedsConnection):
        client.signed_in(root, "microsoft", [])
    assert visit(root).person == root


def refused(error, number):
    return {"error": error, "error_description": f"AADSTS{number}: Call 555-0100.", "error_codes": [number]}


@pytest.mark.parametrize(
    ("error", "number", "cause"),
    [
        ("invalid_grant", 50173, "Your password has changed"),
        ("interaction_required", 50076, "multifactor"),
        ("invalid_grant", 53003, "access policy"),
        ("invalid_grant", 999999, "Tell your admin this code. (AADSTS999999)"),
    ],
)
def test_alice_is_told_why_entra_ended_her_connection(chat, visit, practice, error, number, cause):
    practice.entra.expire("alice")
    practice.entra.fail("POST", "*/token", status=400, body=refused(error, number))
    run, browser = chat.say("What is new?", Calls(("list_emails", {}))), visit(chat.user)
    assert run.status == "waiting"
    for page in ("/connections/", reverse("conversation", args=[chat.conversation.pk])):
        text = browser.get(page).text
        assert (cause in text, "555-0100" in text) == (True, False), page
    browser.connect_account("microsoft", "alice")
    assert cause not in browser.get("/connections/").text


def test_an_expired_client_secret_is_named_and_costs_no_connection(connect, practice, alice):
    connect(alice, "microsoft", expires_in=0)
    practice.entra.fail("POST", "*/token", status=401, body=refused("invalid_client", 7000222))
    with pytest.raises(ServiceError, match="client secret is wrong or has expired"):
        client.signed_in(alice, "microsoft", [])
    assert not alice.connections.get().dead


@pytest.mark.parametrize(
    ("number", "cause"), [(50105, "not assigned"), (90094, "admin to approve"), (50057, "disabled")]
)
def test_a_refused_sign_in_names_entras_cause_and_not_a_cancellation(visit, number, cause):
    browser = visit()
    callback = urlsplit(browser.consent("/sign-in/microsoft/", "microsoft", "alice"))
    state = re.search(r"state=([^&]+)", callback.query)[1]
    page = browser.get(callback.path, {"state": state} | refused("access_denied", number)).text
    assert (cause in page, f"AADSTS{number}" in page, "555-0100" in page) == (True, True, False)

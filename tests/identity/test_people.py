"""The Account page, the commands, the admin and leavers."""

import json
import re
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError

from approvals.base.errors import Forbidden
from assistant.abilities.coding import aborting
from assistant.agent import actions as agent
from assistant.identity import actions, client, keys, links
from assistant.identity.errors import NeedsConnection
from assistant.identity.models import ApiKey, Connection, Link, User

USERS = "/admin/identity/user/"


def act(browser, action, *rows, page=USERS, **fields):
    return browser.post(page, {"action": action, "_selected_action": [row.pk for row in rows], **fields}, follow=True)


def test_alice_changes_her_name_and_zone_and_her_name_can_hide_nothing(visit, alice):
    browser = visit(alice)
    assert browser.post("/account/", {"name": "x", "timezone": "Mars/Olympus"}).status_code == 422
    browser.post("/account/", {"name": " Alice  \u202ede Moreau", "timezone": "Europe/Paris", "is_superuser": "on"})
    saved = browser.person
    assert (str(saved), saved.timezone, saved.is_superuser) == ("Alice de Moreau", "Europe/Paris", False)


def test_alice_sees_her_key_once_and_only_she_can_revoke_it(visit, alice, mallory, audited):
    browser = visit(alice)
    assert "Choose at least one" in browser.post("/account/keys/", {"key-name": "Laptop"}).text
    page = browser.post("/account/keys/", {"key-name": "Laptop", "key-scopes": ["chat"]})
    secret = re.search(r"dpt_\w+", page.text)[0]
    assert "no-store" in page["Cache-Control"]
    assert secret not in browser.get("/account/").text
    revoke = f"/account/keys/{keys.find(secret).pk}/revoke/"
    assert visit(mallory).post(revoke).status_code == 404
    browser.post(revoke)
    assert keys.find(secret) is None
    assert [entry.actor for entry in audited("api_key.created") + audited("api_key.revoked")] == [alice, alice]


def test_an_operator_adds_lists_and_invites_a_person(deputy, visit):
    deputy("users", "add", "ann", "--email=ann@x.example", "--group=ops", "--group=auditors", "--timezone=asia/tokyo")
    (row,) = json.loads(deputy("users", "list", "--json"))
    assert (row["groups"], row["timezone"], row["admin"]) == (["Auditors", "ops"], "Asia/Tokyo", False)
    browser = visit()
    browser.post(urlsplit(deputy("users", "link", "ANN").splitlines()[-1]).path)
    assert browser.person.is_staff
    deputy("users", "roles", "ann", "--leave=Auditors", "--join=dba")
    assert (browser.person.is_staff, browser.person.groups.count()) == (False, 2)


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ("users add ALICE", "", "already a user"),
        ("users add a;b", "", "valid username"),
        ("users add ann --email nope", "", "valid email"),
        ("users add ann --group ops --timezone Paris", "", "not a time zone"),
        ("users link nobody", "", "no user named"),
        ("users roles alice --leave ops", "", "not in every group"),
        ("users add ann --manager nobody", "", "no user named"),
        ("users roles alice --manager alice", "", "their own manager"),
        ("apikeys create alice --scope admin", "", "chat, approve, tasks"),
        ("apikeys revoke 12", "", "no such key"),
        ("connections revoke alice github", "", "no GitHub connection"),
        ("connections import alice gitlab", "{}", "no provider named"),
        ("connections import alice github", "ghp_bare", "must be JSON"),
        ("connections import alice github", "[]", "JSON object"),
        ("connections import alice github", '{"scope": "repo"}', "access_token"),
        ("connections import alice github", '{"access_token": "ghp_x", "expires_in": "soon"}', "expires_in"),
        ("connections import alice github", '{"access_token": "ghp_x", "scope": "repo"}', "does not accept"),
    ],
)
def test_an_operators_mistake_is_named_and_changes_nothing(deputy, practice, alice, arguments, stdin, cause):
    with pytest.raises(CommandError, match=cause) as raised:
        deputy(*arguments.split(), stdin=stdin)
    assert "ghp_" not in str(raised.value)
    assert (User.objects.count(), ApiKey.objects.count(), Connection.objects.count()) == (1, 0, 0)


def test_an_operator_creates_lists_and_revokes_keys(deputy, alice):
    first, second = (
        deputy("apikeys", "create", "alice", "--scope=chat", "--scope=tasks").splitlines()[-1] for _ in "12"
    )
    listed = json.loads(deputy("apikeys", "list", "--json"))
    assert listed[0]["scopes"] == keys.find(first).scopes == ["chat", "tasks"]
    deputy("apikeys", "revoke", listed[0]["id"])
    deputy("apikeys", "revoke", second)
    assert (keys.find(first), keys.find(second), deputy("apikeys", "list")) == (None, None, "There are no keys.\n")


def test_an_operator_imports_lists_and_revokes_a_connection(deputy, practice, alice):
    issued = "\ufeff" + json.dumps(practice.entra.issue("alice"))
    assert "as alice@contoso.example" in deputy("connections", "import", "alice", "microsoft", stdin=issued)
    assert "Mail.Send" in json.loads(deputy("connections", "list", "alice", "--json"))[0]["scopes"]
    assert "not revoked" in deputy("connections", "revoke", "alice", "microsoft")
    assert not Connection.objects.exists()


def test_a_leaver_loses_every_way_in_and_reinstating_revives_none(
    deputy, visit, practice, connect, api_key, alice, bob
):
    browser, key, link = visit(alice), api_key(alice, "chat"), urlsplit(links.sign_in_link(alice)).path
    for user, provider in [(alice, "github"), (alice, "microsoft"), (bob, "microsoft")]:
        connect(user, provider)
    assert "not revoked at the provider: microsoft." in deputy("users", "offboard", "alice")
    assert (practice.github.access_tokens, Connection.objects.get().user) == ({}, bob)
    with pytest.raises(NeedsConnection):
        client.signed_in(alice, "microsoft", [])
    for grant in (lambda: connect(alice, "github"), lambda: api_key(alice, "chat"), lambda: links.sign_in_link(alice)):
        with pytest.raises(Forbidden):
            grant()
    deputy("users", "reinstate", "alice")
    assert (browser.person, keys.find(key), visit().post(link).status_code) == (None, None, 410)


def test_an_offboarding_whose_step_fails_does_the_rest_and_says_so(practice, connect, alice, monkeypatch):
    connect(alice, "github")
    run = agent.send_message(alice, "Hello")
    monkeypatch.setattr(aborting, "abort_tasks_of_leaver", lambda user, by: 1 / 0)
    with pytest.raises(ExceptionGroup, match="Offboard again"):
        actions.shut_out(alice)
    run.refresh_from_db()
    assert (User.objects.get().is_active, run.status, practice.github.access_tokens) == (False, "cancelled", {})


@pytest.mark.scaled
def test_no_credential_slips_past_an_offboarding(race, connect, api_key, alice):
    grants = [lambda: connect(alice, "github"), lambda: api_key(alice, "chat"), lambda: links.sign_in_link(alice)]
    results = race(lambda: actions.shut_out(User.objects.get()), *grants)
    assert all(isinstance(result, Forbidden) for result in results if isinstance(result, Exception))
    assert not (Connection.objects.exists())
    assert not (ApiKey.objects.filter(revoked_at=None).exists())
    assert not (Link.objects.exists())


def test_an_admin_adds_a_person_and_gets_their_invitation(visit, root):
    page = visit(root).post(f"{USERS}add/", {"username": "ann", "name": "Ann Lee", "email": "ann@x.example"})
    browser = visit()
    browser.post(re.search(r"/sign-in/link/\w+/", page.text)[0])
    assert (str(browser.person), browser.person.is_staff) == ("Ann Lee", False)


def test_an_admin_gets_no_link_into_an_account_that_is_in_use(visit, connect, root, alice, bob):
    visit(alice)
    connect(bob, "microsoft")
    assert "No link" in act(visit(root), "invite", alice, bob).text
    assert not Link.objects.exists()


def test_an_invitation_that_an_admin_kept_dies_once_its_account_is_used(visit, root, alice):
    kept = urlsplit(links.invitation_link(alice, by=root)).path
    assert visit().get(kept).status_code == 200
    visit().post(urlsplit(links.sign_in_link(alice)).path)
    assert visit().post(kept).status_code == 410


def test_an_admin_changes_roles_and_the_audit_log_shows_how(visit, root, alice, audited):
    browser, ops = visit(root), Group.objects.create(name="ops")
    browser.post(
        f"{USERS}{alice.pk}/change/", {"name": "Alice", "email": alice.email, "auditor": "on", "groups": [ops.pk]}
    )
    (entry,) = audited("user.roles_changed")
    assert (entry.actor, entry.subject, entry.data["after"]) == (
        root,
        alice,
        {"admin": False, "groups": ["Auditors", "ops"]},
    )
    auditor = visit(User.objects.get(pk=alice.pk))
    assert (auditor.get("/admin/").status_code, auditor.get(USERS).status_code) == (200, 403)
    assert "Make someone else an admin first" in browser.post(f"{USERS}{root.pk}/change/", {"name": "Root"}).text


def test_an_operator_and_an_admin_set_a_persons_manager(visit, deputy, root, bob, audited):
    deputy("users", "add", "ann", "--manager=bob")
    ann = bob.reports.get()
    assert "their own manager" in visit(root).post(f"{USERS}{ann.pk}/change/", {"manager": ann.pk}).text
    visit(root).post(f"{USERS}{ann.pk}/change/", {"manager": root.pk})
    deputy("users", "roles", "ann", "--manager=")
    assert [entry.data["after"] for entry in audited("user.manager_changed")] == ["bob", "root", None]


def test_an_admin_adds_a_group_but_cannot_rename_it(visit, root, audited):
    browser = visit(root)
    assert browser.get("/admin/auth/group/add/").status_code == 200
    browser.post("/admin/auth/group/add/", {"name": "ops"})
    group = Group.objects.get(name=audited("group.added")[0].data["name"])
    browser.post(f"/admin/auth/group/{group.pk}/change/", {"name": "other"})
    assert Group.objects.get(pk=group.pk).name == "ops"


def test_an_admin_offboards_after_confirming_but_never_themselves(visit, root, alice, audited):
    browser = visit(root)
    assert "Offboard these people?" in act(browser, "offboard", alice).text
    act(browser, "offboard", alice, root, confirmed="yes")
    assert not audited("user.offboarded")
    act(browser, "offboard", alice, confirmed="yes")
    assert [(entry.actor, entry.subject) for entry in audited("user.offboarded")] == [(root, alice)]
    assert browser.post(f"{USERS}{alice.pk}/delete/", {"post": "yes"}).status_code == 403


def test_the_admin_revokes_credentials_and_never_shows_one(visit, connect, api_key, root, alice):
    browser, connection, key = visit(root), connect(alice, "github"), keys.find(api_key(alice, "chat"))
    for page, row, column in [
        ("connection", connection, "sealed"),
        ("apikey", key, "digest"),
        ("user", alice, "password"),
    ]:
        listing, hidden = f"/admin/identity/{page}/", getattr(row, column)
        for shown in (browser.get(listing), browser.get(f"{listing}{row.pk}/change/")):
            assert (shown.status_code, hidden[8:28] in shown.text) == (200, False)
        assert browser.get(f"{listing}?{column}__startswith={hidden[0]}").status_code == 400
    assert browser.get("/admin/socialaccount/socialaccount/").status_code == 404
    act(browser, "revoke", connection, page="/admin/identity/connection/")
    act(browser, "revoke", key, page="/admin/identity/apikey/")
    assert not (Connection.objects.exists())
    assert not (ApiKey.objects.filter(revoked_at=None).exists())


def version_of(page):
    return {"opened_at_version": re.search(r'name="opened_at_version" value="(\w+)"', page.text)[1]}


@pytest.mark.scaled
@pytest.mark.parametrize("change", [["--admin=no"], ["--leave=sre"], ["--leave=Auditors"]])
def test_a_form_opened_before_a_demotion_is_refused_however_often_it_is_saved(visit, deputy, root, ada, change):
    deputy("users", "roles", "ada", "--join=sre", "--join=Auditors")
    browser, address = visit(root), f"{USERS}{ada.pk}/change/"
    fields = {"name": "Ada L", "is_superuser": "on", "auditor": "on", "groups": Group.objects.get(name="sre").pk}
    page = browser.get(address)
    deputy("users", "roles", "ada", *change)
    demoted = deputy("users", "list")
    for _ in range(2):
        page = browser.post(address, fields | version_of(page))
        assert "changed after you opened the page" in page.text
    assert deputy("users", "list") == demoted
    assert browser.post(address, fields | version_of(browser.get(address))).status_code == 302


@pytest.mark.scaled
def test_a_form_opened_before_a_rule_was_tightened_does_not_loosen_it(visit, root, ada, add_rule):
    rule = add_rule("send_email", "requester")
    address, fields = f"/admin/approvals/rule/{rule.pk}/change/", {"pattern": "send_email", "quorum": 1}
    fields |= {"expires_seconds": 60, **version_of(visit(root).get(address))}
    assert visit(ada).post(address, {**fields, "decider": "deny"}).status_code == 302
    assert "changed after you opened the page" in visit(root).post(address, {**fields, "decider": "requester"}).text
    rule.refresh_from_db()
    assert rule.decider == "deny"


REMOVALS = {
    "offboard": lambda browser, other: act(browser, "offboard", other, confirmed="yes"),
    "demote": lambda browser, other: browser.post(f"{USERS}{other.pk}/change/", {"name": "x"}),
}


@pytest.mark.scaled
@pytest.mark.parametrize(("one", "two"), [("offboard", "offboard"), ("demote", "demote"), ("offboard", "demote")])
def test_of_two_admins_who_remove_each_other_at_once_one_remains(visit, race, root, ada, one, two):
    roots, adas = visit(root), visit(ada)
    answers = race(lambda: REMOVALS[one](roots, ada), lambda: REMOVALS[two](adas, root))
    assert not [answer for answer in answers if isinstance(answer, Exception)]
    assert User.objects.filter(is_superuser=True, is_active=True).count() == 1


def test_an_admin_who_was_removed_during_their_request_removes_nobody(root, ada, alice):
    actions.set_roles(ada, admin=False, groups=[], by=root)
    with pytest.raises(Forbidden, match="no longer an admin"):
        actions.shut_out(alice, by=ada)


@pytest.mark.parametrize("arguments", ["offboard root", "roles root --admin=no"])
def test_no_command_removes_the_last_admin(deputy, root, arguments):
    with pytest.raises(CommandError, match="Make someone else an admin first"):
        deputy("users", *arguments.split())
    assert actions.admins_exist()

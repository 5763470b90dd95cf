"""A server that takes only its own OAuth: registering it, connecting from a card, and where tokens go."""

from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.auth.models import Group

from approvals.base.threads import Pool
from approvals.models import Approval
from assistant.chat.models import Wait
from assistant.demo.mcp.tracker import READ, WRITE
from assistant.demo.model import Calls, Say
from assistant.identity import actions as people
from assistant.identity import client, connections
from assistant.identity.errors import NeedsConnection
from assistant.identity.models import Connection
from assistant.integrations.mcp import actions, doctor, vetting
from assistant.integrations.mcp.models import OAUTH, Server
from tests.integrations.mcp.test_admin import LIST, Form
from tests.test_planted_tokens import database_dump

NAME = "mcp-tracker"
TICKETS = ("mcp_tracker_list_tickets", {})
CREATE = ("mcp_tracker_create_ticket", {"title": "The printer jams"})


@pytest.fixture
def tracker(practice, tracker_server):
    return practice.tracker


@pytest.fixture
def browser(visit, alice):
    return visit(alice)


@pytest.fixture
def chat(chat_as, alice):
    return chat_as(alice)


@pytest.fixture
def connected(tracker, browser, alice):
    browser.connect_account(NAME, "alice")
    return Connection.objects.get(user=alice)


def asked(browser):
    return {name: values[0] for name, values in parse_qs(urlsplit(browser.sent_to).query).items()}


def follow_card(chat, browser):
    need = chat.calls[-1].need
    browser.connect_account(
        need["provider"], "alice", need["scopes"], reason=need["reason"], for_run=need.get("run", "")
    )


def refreshes(tracker):
    return [seen for seen in tracker.received("POST", "/token") if seen.form["grant_type"] == "refresh_token"]


def add(browser, url, **fields):
    given = {"name": "tracker", "url": url} | fields
    return browser.post(f"{LIST}add/", Form(browser.get(f"{LIST}add/")) | given, follow=True)


def test_root_enters_only_the_address_and_his_own_sign_in_reads_the_tools(practice, visit, root, audited):
    browser = visit(root)
    assert f'href="/connections/{NAME}/' in add(browser, f"{practice.tracker.url}/mcp").text
    browser.connect_account(NAME, "root")
    server = Server.objects.get()
    assert (server.provider, server.issuer, server.fault) == (OAUTH, practice.tracker.url, "")
    assert list(server.tools.values_list("read_only", flat=True)) == [False, False]
    assert audited("mcp.issuer_found")[0].data["issuer"] == practice.tracker.url
    assert f"People sign in at {practice.tracker.url}" in str(list(doctor.check()))
    assert f"/oauth/{NAME}/callback/" in browser.get(f"{LIST}{server.pk}/change/").text


def test_alice_connects_from_the_card_and_her_question_is_answered_with_her_own_token(tracker, chat, browser):
    chat.say("Show my tickets")
    page = browser.get(f"/chat/{chat.conversation.pk}/").text
    assert "Connect tracker" in page
    assert f"You sign in at {urlsplit(tracker.url).netloc}" in page
    follow_card(chat, browser)
    assert (asked(browser)["scope"], asked(browser)["resource"]) == (READ, f"{tracker.url}/mcp")
    chat.work()
    assert "Renew the laptop of Alice" in chat.answers[-1]


def test_no_token_or_client_secret_is_kept_in_the_clear_or_sent_elsewhere(tracker, chat, browser, practice, caplog):
    callback = browser.consent(f"/connections/{NAME}/", NAME, "alice")
    seen = str(dict(browser.session))
    browser.come_back(callback)
    tracker.expire("alice")
    chat.say("Show my tickets")
    others = [service.requests for service in practice.services if service is not tracker]
    seen += str([*database_dump(), others, caplog.text, browser.get("/connections/").text])
    assert len(tracker.issued) == 7
    assert [secret for secret in tracker.issued if secret in seen] == []


def test_several_calls_that_meet_an_expired_token_refresh_it_once(tracker, connected, chat):
    tracker.expire("alice")
    chat.say("go", Calls(TICKETS, TICKETS, TICKETS), Say("Done."))
    assert [call.status for call in chat.calls] == ["succeeded"] * 3
    assert len(refreshes(tracker)) == 1


def test_a_token_that_is_about_to_expire_is_refreshed_once_before_it_is_used(tracker, browser, alice):
    tracker.lifetime = 30
    browser.connect_account(NAME, "alice")
    tracker.lifetime = 3600
    with Pool(4, "test") as pool:
        headers = list(pool.map(lambda _: client.signed_in(alice, NAME, ()).authorization_for(tracker.url), range(4)))
    assert (len(refreshes(tracker)), len({each["Authorization"] for each in headers})) == (1, 1)


def test_a_grant_that_the_server_ended_brings_the_card_back_but_an_outage_does_not(tracker, connected, chat):
    tracker.expire("alice")
    tracker.fail("POST", "/token", status=503)
    chat.say("go", Calls(TICKETS), Say("Later."))
    assert "not available just now" in chat.results[0]
    tracker.revoke("alice")
    chat.say("again", Calls(TICKETS))
    assert (chat.calls[-1].wait, chat.calls[-1].need["reason"]) == (Wait.CONNECTION, "expired")


def test_a_write_that_needs_more_gets_a_card_for_old_and_new_scopes_and_runs_once(tracker, connected, chat, browser):
    chat.say("go", Calls(CREATE))
    chat.decide(chat.card)
    assert (chat.calls[-1].wait, chat.calls[-1].need["scopes"], tracker.created) == (Wait.CONNECTION, [WRITE], [])
    Approval.objects.update(not_before=None)  # A person takes more than the second for which it was put back.
    follow_card(chat, browser)
    assert asked(browser)["scope"] == f"{READ} {WRITE}"
    chat.work()
    assert tracker.created == []  # The new sign-in may be another account, so she is asked again.
    chat.decide(chat.card, Say("Done."))
    assert [ticket["title"] for ticket in tracker.created] == ["The printer jams"]


def test_the_scopes_that_root_entered_are_all_that_anyone_is_asked_for(tracker, tracker_server, chat, browser):
    tracker_server.scopes = READ
    actions.save_server(tracker_server)
    browser.connect_account(NAME, "alice", [WRITE])
    assert asked(browser)["scope"] == READ
    chat.say("go", Calls(CREATE))
    chat.decide(chat.card, Say("No."))
    assert f"It needs the scopes {WRITE}" in chat.results[0]


@pytest.mark.parametrize(
    "leave",
    [
        lambda browser, user: browser.post(f"/connections/{NAME}/disconnect/"),
        lambda browser, user: people.shut_out(user),
    ],
)
def test_disconnecting_or_leaving_revokes_her_grant_at_the_server(tracker, connected, browser, alice, leave):
    leave(browser, alice)
    assert {token.person.name for token in tracker.refresh_tokens.values()} == {"root"}
    assert not alice.connections.exists()


def test_a_new_address_gets_no_token_not_even_from_a_sign_in_under_way(
    tracker, tracker_server, connected, visit, bob, practice, alice
):
    his = visit(bob)
    callback = his.consent(f"/connections/{NAME}/", NAME, "bob")
    tracker_server.url = f"{practice.wiki.url}/mcp"
    actions.save_server(tracker_server)
    assert "was changed just now" in his.get(his.come_back(callback).url).text
    assert not Connection.objects.exists()
    connected.save(force_insert=True)  # As if it had been stored a moment too late.
    with pytest.raises(NeedsConnection):
        client.signed_in(alice, NAME, ())


def test_a_chat_that_waits_for_a_deleted_server_still_opens(tracker, tracker_server, chat, browser):
    chat.say("Show my tickets")
    actions.delete_server(tracker_server)
    assert "cannot be connected here" in browser.get(f"/chat/{chat.conversation.pk}/").text
    assert browser.post(f"/connections/{NAME}/").status_code == 404


def test_a_server_for_another_group_looks_like_one_that_does_not_exist(tracker, tracker_server, browser):
    assert "Connect tracker" in browser.get("/connections/").text
    tracker_server.group = Group.objects.create(name="Support")
    actions.save_server(tracker_server)
    assert "tracker" not in browser.get("/connections/").text
    assert browser.post(f"/connections/{NAME}/").status_code == 404


def test_cancelling_or_an_answer_from_another_issuer_connects_nothing(tracker, browser, alice, practice):
    tracker.decline()
    assert "You cancelled" in browser.get(browser.connect_account(NAME, "alice").url).text
    callback = browser.consent(f"/connections/{NAME}/", NAME, "alice") + f"&iss={practice.wiki.url}"
    assert "another issuer" in browser.get(browser.come_back(callback).url).text
    assert not alice.connections.exists()


def test_a_server_that_registers_nobody_takes_the_client_that_root_registered_by_hand(practice, visit, root):
    tracker, browser = practice.tracker, visit(root)
    tracker.issuer_metadata = {"registration_endpoint": None}
    add(browser, f"{tracker.url}/mcp")
    refusal = browser.post(f"/connections/{NAME}/", follow=True).text
    assert f"with the redirect address http://127.0.0.1/oauth/{NAME}/callback/" in refusal
    tracker.clients["deputy"] = {
        "client_secret": "s3cret",
        "redirect_uris": [f"http://127.0.0.1/oauth/{NAME}/callback/"],
    }
    page = f"{LIST}{Server.objects.get().pk}/change/"
    browser.post(page, Form(browser.get(page)) | {"provider": OAUTH, "client_id": "deputy", "secret": "s3cret"})
    browser.connect_account(NAME, "root")
    server = Server.objects.get()
    assert server.tools.count() == 2
    server.issuer = practice.wiki.url
    actions.save_server(server)
    assert (server.has_secret, Connection.objects.count()) == (False, 0)


def test_a_server_that_takes_only_client_documents_is_given_deputys(tracker, browser, settings):
    settings.DEPUTY_BASE_URL = "https://deputy.contoso.example"
    tracker.issuer_metadata = {"registration_endpoint": None, "client_id_metadata_document_supported": True}
    browser.sent_to = browser.post(f"/connections/{NAME}/").url
    document = browser.get(urlsplit(asked(browser)["client_id"]).path).json()
    assert (document["client_id"], document["redirect_uris"]) == (
        asked(browser)["client_id"],
        [asked(browser)["redirect_uri"]],
    )


@pytest.mark.parametrize(
    ("document", "field", "value", "complaint"),
    [
        ("resource", "resource", "{wiki}/mcp", "meant for another address"),
        ("issuer", "issuer", "{wiki}", "that of another issuer"),
        ("issuer", "authorization_endpoint", "javascript:void(0)", "not a web address"),
        ("issuer", "code_challenge_methods_supported", ["plain"], "PKCE"),
        ("issuer", "scopes_supported", 7, "not valid OAuth"),
    ],
)
def test_root_is_told_what_is_wrong_with_a_servers_description(practice, root, document, field, value, complaint):
    value = value.format(wiki=practice.wiki.url) if isinstance(value, str) else value
    setattr(practice.tracker, f"{document}_metadata", {field: value})
    server = Server.objects.create(name="tracker", url=f"{practice.tracker.url}/mcp", provider=OAUTH)
    assert complaint in actions.refresh(server, by=root)
    assert Server.objects.get().issuer == ""


@pytest.mark.parametrize("field", ["authorization_servers", "token_endpoint", "authorization_endpoint"])
def test_a_public_server_cannot_send_deputy_to_a_name_inside_the_network(practice, root, monkeypatch, field):
    """Both are practice services. Only the judgement of where they lie is played."""
    inside = practice.wiki.url.replace("127.0.0.1", "localhost")
    monkeypatch.setattr(vetting, "_zones", lambda url: {"private" if "localhost" in url else "public"})
    practice.tracker.resource_metadata = {field: [inside]}
    practice.tracker.issuer_metadata = {field: inside}
    server = Server.objects.create(name="tracker", url=f"{practice.tracker.url}/mcp", provider=OAUTH)
    assert "leads into a private network" in actions.refresh(server, by=root)
    assert practice.wiki.requests == []


@pytest.mark.parametrize(
    ("server", "named", "allowed"),
    [
        ("public", "public", True),
        ("public", "private", False),
        ("public", "loopback", False),
        ("private", "private", True),
        ("private", "loopback", False),
        ("private", "link-local", False),
        ("proxied", "proxied", True),
        ("proxied", "private", False),
    ],
)
def test_a_named_address_lies_no_further_inside_than_the_server(monkeypatch, server, named, allowed):
    """Nothing is looked up or connected to."""
    found = {
        "public": {"1.2.3.4"},
        "private": {"10.0.0.1"},
        "loopback": {"127.0.0.1"},
        "link-local": {"fe80::1"},
        "proxied": set(),
    }
    monkeypatch.setattr(vetting, "resolve", lambda host: found[host.split(".")[0]])
    url = f"https://{named}.login.example"
    assert (vetting.fault(f"{url}/token", f"https://{server}.mcp.example/mcp", "") == "") is allowed
    assert vetting.fault(f"{url}/token", f"https://{server}.mcp.example/mcp", issuer=url) == ""
    assert "must use https" in vetting.fault(url.replace("https", "http"), f"https://{server}.mcp.example/mcp", "")


def refuse_for_scope(practice, scopes):
    """As github/github-mcp-server's scope challenge does."""
    challenge = f'Bearer error="insufficient_scope", scope="{scopes}", error_description="Additional scopes required"'
    practice.github_mcp.fail_call(
        "search_commits", status=403, headers={"WWW-Authenticate": challenge}, body="Forbidden"
    )


ACTIVITY = ("github_search_activity", {"start_at": "2026-01-01", "end_at": "2026-01-07", "event_types": ["commit"]})


def test_when_githubs_server_wants_a_scope_alice_gets_a_card_for_it(practice, chat, connect, alice, browser):
    connect(alice, "github", "public_repo")
    refuse_for_scope(practice, "public_repo repo")
    chat.say("go", Calls(ACTIVITY))
    assert chat.calls[0].need == {"provider": "github", "scopes": ["repo"], "reason": "scope"}
    follow_card(chat, browser)
    chat.work(Say("Done."))
    assert (chat.calls[0].status, connections.covers(alice, "github", ["repo"])) == ("succeeded", True)


@pytest.mark.parametrize("scope", ["admin:org", "repo"], ids=["one that Deputy never asks for", "one that she has"])
def test_when_a_card_cannot_help_the_scope_that_github_wants_is_named(practice, chat, connect, alice, scope):
    connect(alice, "github", "repo")
    refuse_for_scope(practice, scope)
    chat.say("go", Calls(ACTIVITY), Say("No."))
    assert f"the token lacks a permission. It needs the scopes {scope}" in chat.results[0]

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import time_machine
from django.template.loader import render_to_string
from django.utils import timezone

from approvals.base.errors import Forbidden
from assistant.agent import await_connection
from assistant.identity import actions, client, connections, providers
from assistant.identity.models import Connection, User


def asked(browser):
    return {name: values[0] for name, values in parse_qs(urlsplit(browser.sent_to).query).items()}


@pytest.fixture
def announced(monkeypatch):
    heard = []
    monkeypatch.setattr(await_connection, "resume", lambda user, provider, for_run: heard.append((user, provider)))
    return heard


def test_alice_connects_with_pkce_and_only_the_scopes_needed_so_far(visit, alice, announced, audited):
    browser = visit(alice)
    assert browser.connect_account("microsoft", "alice", ["Mail.Read"], next="/chat/1/").url == "/chat/1/"
    assert (asked(browser)["scope"], asked(browser)["code_challenge_method"]) == (
        "Mail.Read User.Read offline_access",
        "S256",
    )
    assert client.signed_in(alice, "microsoft", ["Mail.Read"]).account == "alice@contoso.example"
    assert not connections.covers(alice, "microsoft", ["Mail.Send"])
    assert announced == [(alice, "microsoft")]
    assert audited("connection.made")[0].data["scopes"] == ["Mail.Read", "User.Read"]


def test_sending_asks_for_its_scope_later_from_the_same_account(visit, alice):
    browser = visit(alice)
    browser.connect_account("microsoft", "alice", ["Mail.Read"])
    browser.connect_account("microsoft", "alice", ["Mail.Send"], reason="scope")
    assert {"Mail.Read", "Mail.Send"} <= set(asked(browser)["scope"].split())
    assert asked(browser)["login_hint"] == "alice@contoso.example"
    assert connections.covers(alice, "microsoft", ["Mail.Read", "Mail.Send"])


def test_a_crafted_link_cannot_ask_for_a_scope_that_deputy_has_no_use_for(visit, alice):
    browser = visit(alice)
    browser.connect_account("github", "alice", ["delete_repo", "public_repo"])
    assert asked(browser)["scope"] == "public_repo"


def test_a_visitor_who_is_not_signed_in_cannot_begin(visit):
    assert visit().post("/connections/github/").url.startswith("/sign-in/")
    assert not User.objects.exists()


def test_a_callback_in_another_users_browser_or_replayed_links_nothing(visit, alice, mallory, audited):
    hers, his = visit(alice), visit(mallory)
    callback = his.consent("/connections/github/", "github", "mallory")
    hers.post("/connections/github/")
    for browser in (hers, visit()):
        assert "This page has expired" in browser.come_back(callback).text
    assert not Connection.objects.exists()
    his.come_back(callback)
    assert "This page has expired" in his.come_back(callback).text
    assert [entry.subject for entry in audited("connection.made")] == [mallory]


def test_a_flow_that_was_left_open_expires(visit, alice):
    browser = visit(alice)
    callback = browser.consent("/connections/github/", "github", "alice")
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert "This page has expired" in browser.come_back(callback).text
    assert not Connection.objects.exists()


def test_granting_less_than_asked_asks_again_for_what_is_missing(visit, practice, alice):
    browser = visit(alice)
    practice.entra.withhold("Mail.Send")
    again = browser.connect_account("microsoft", "alice", ["Mail.Read", "Mail.Send"], next="/")
    page = browser.get(again.url).text
    assert "Send mail as you" in page
    assert "Read your mail" not in page
    assert connections.covers(alice, "microsoft", ["Mail.Read"])
    assert not connections.covers(alice, "microsoft", ["Mail.Send"])


def test_repo_covers_public_repo_but_not_the_other_way_round(connect, alice, bob):
    connect(alice, "github", "repo")
    connect(bob, "github", "public_repo")
    assert connections.covers(alice, "github", ["public_repo"])
    assert not connections.covers(bob, "github", ["repo"])


def test_a_fine_grained_token_works_with_no_app_registered(visit, practice, settings, alice, announced):
    settings.DEPUTY_GITHUB_CLIENT_ID = ""
    assert "github" not in connections.available(alice)
    token = practice.github.issue("alice", fine_grained=True)["access_token"]
    assert visit(alice).post("/connections/github/?scope=public_repo&next=/", {"token": token}).url == "/"
    client.signed_in(alice, "github", ["public_repo"]).put("user", "starred", "contoso", "widgets")
    assert practice.github.starred == [("alice", "contoso/widgets")]
    assert "github" in connections.available(alice)
    assert announced == [(alice, "github")]


def test_entra_may_spell_a_scope_as_a_lower_case_url(practice, alice):
    issued = practice.entra.issue("alice") | {"scope": "https://graph.microsoft.com/mail.readwrite openid"}
    assert connections.import_tokens(alice, "microsoft", issued).scopes == ["Mail.ReadWrite"]
    assert connections.covers(alice, "microsoft", ["Mail.Read"])


@pytest.mark.parametrize("form", [" {} ", "{}\r\n", "\u00a0{}\u200b", '"{}"', "Bearer {}", "\ufeff\t{}"])
def test_a_token_pasted_with_extras_is_the_same_token(visit, practice, alice, form):
    visit(alice).post("/connections/github/", {"token": form.format(practice.github.issue("alice")["access_token"])})
    assert client.signed_in(alice, "github", ["public_repo"]).get("user")["login"] == "alice"


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ("ghp_unknown", "does not accept"),
        ("ghp_a ghp_b", "not a token"),
        ("ghp_ü", "not a token"),
        ("ghp_a\nX: y", "not a token"),
    ],
)
def test_a_bad_paste_names_the_cause_and_keeps_the_old_connection(visit, connect, alice, token, cause):
    before = connect(alice, "github").sealed
    page = visit(alice).post("/connections/github/", {"token": token})
    assert (page.status_code, cause in page.text, "ghp_" in page.text) == (422, True, False)
    assert Connection.objects.get().sealed == before


def test_reconnecting_is_to_the_same_account_unless_another_is_wanted(visit, practice, alice):
    browser = visit(alice)
    browser.connect_account("github", "alice")
    refused = browser.connect_account("github", "bob", reason="expired")
    assert "That is bob, but alice is connected" in browser.get(refused.url).text
    assert Connection.objects.get().account == "alice"
    browser.connect_account("github", "bob", reason="account")
    assert Connection.objects.get().account == "bob"
    assert len(practice.github.access_tokens) == 1


def test_declining_or_a_need_for_admin_consent_is_explained(visit, practice, alice):
    browser = visit(alice)
    practice.entra.decline()
    assert "You cancelled" in browser.get(browser.connect_account("microsoft", "alice").url).text
    refusal = {"error": "invalid_grant", "error_description": "AADSTS65001: no consent"}
    practice.entra.fail("POST", "*/token", status=400, body=refusal)
    assert "requires an admin to approve" in browser.get(browser.connect_account("microsoft", "alice").url).text
    assert not Connection.objects.exists()


def test_the_page_shows_alice_her_scopes_and_last_use_in_her_zone(visit, connect, alice, bob):
    User.objects.filter(pk=alice.pk).update(timezone="Asia/Shanghai")
    connect(alice, "microsoft", "Mail.Read")
    Connection.objects.update(last_used_at="2026-03-05T23:30Z")
    page = visit(alice).get("/connections/").text
    assert "Read your mail" in page
    assert "6 Mar 2026, 07:30" in page
    assert "alice@" not in visit(bob).get("/connections/").text


def test_a_token_that_arrives_after_an_offboarding_is_revoked(practice, alice):
    actions.shut_out(alice)
    with pytest.raises(Forbidden):
        connections.connect(alice, providers.get("github"), practice.github.issue("alice"), [], switch=False)
    assert not practice.github.access_tokens


def test_disconnecting_deletes_the_token_and_revokes_it_at_github(visit, practice, connect, alice, mallory, audited):
    connect(alice, "github")
    assert visit(mallory).post("/connections/github/disconnect/").status_code == 404
    assert "its token is revoked" in visit(alice).post("/connections/github/disconnect/", follow=True).text
    assert not Connection.objects.exists()
    assert not practice.github.access_tokens
    assert audited("connection.revoked")[0].actor == alice


def test_disconnecting_works_while_github_is_down_and_says_what_is_left(visit, practice, connect, alice):
    connect(alice, "github")
    practice.github.fail("DELETE", "*", status=503)
    assert "Withdraw the access at GitHub" in visit(alice).post("/connections/github/disconnect/", follow=True).text
    assert not Connection.objects.exists()


def test_the_card_needs_no_request_and_offers_what_can_work(practice, settings):
    def card(provider):
        context = {"provider": provider, "scopes": ["public_repo"], "reason": "missing", "next": '/"><b>'}
        return render_to_string("identity/connect_card.html", context)

    assert "Connect GitHub" in card("github")
    assert "<b>" not in card("github")
    assert 'name="token"' not in card("microsoft")
    settings.DEPUTY_GITHUB_CLIENT_ID = settings.DEPUTY_ENTRA_CLIENT_ID = ""
    assert 'name="token"' in card("github")
    assert "until an admin registers" in card("microsoft")

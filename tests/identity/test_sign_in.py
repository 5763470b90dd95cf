from urllib.parse import parse_qs, urlsplit

import pytest
from allauth.socialaccount.models import SocialAccount, SocialToken
from django.core.management import CommandError
from django.test import Client

from assistant.demo.people import OTHER_TENANT
from assistant.identity import actions
from assistant.identity.models import User


@pytest.fixture(autouse=True)
def organisation(practice, settings):
    settings.DEPUTY_GITHUB_ORGANIZATIONS = ["elsewhere", "contoso"]


def test_a_member_of_the_tenant_is_known_by_tenant_and_object_id(visit, practice, audited):
    browser, person = visit(), practice.people["alice"]
    browser.cookies["timezone"] = "Asia%2FShanghai"
    assert browser.sign_in("microsoft", "alice", "?next=/connections/").url == "/connections/"
    user = browser.person
    assert (user.username, str(user), user.email) == ("alice", "Alice Moreau", "alice@contoso.example")
    assert (user.timezone, user.is_staff, user.has_usable_password()) == ("Asia/Shanghai", False, False)
    assert SocialAccount.objects.get().uid == f"{person.tid}:{person.oid}"
    assert not SocialToken.objects.exists()
    assert [entry.actor for entry in audited("sign_in")] == [user]


def test_signing_in_uses_pkce_and_asks_for_nothing_but_the_profile(visit):
    browser = visit()
    browser.sign_in("microsoft", "alice", "?scope=Mail.Send&auth_params=prompt%3Dnone")
    asked = parse_qs(urlsplit(browser.sent_to).query)
    assert set(asked["scope"][0].split()) == {"openid", "profile", "email"}
    assert (asked["code_challenge_method"], asked["prompt"]) == (["S256"], ["select_account"])


def test_a_member_of_the_organisation_is_known_by_number_and_leaves_no_live_token(visit, practice):
    browser = visit()
    browser.sign_in("github", "bob")
    assert browser.person.socialaccount_set.get().uid == str(practice.people["bob"].github_id)
    assert practice.github.issued
    assert not practice.github.access_tokens


@pytest.mark.parametrize("provider", ["microsoft", "github"])
def test_a_stranger_is_told_why_they_stay_out(visit, audited, provider):
    page = visit().sign_in(provider, "stranger")
    assert page.status_code == 403
    assert "organisation that this Deputy lets in" in page.text
    assert not User.objects.exists()
    assert [entry.outcome for entry in audited("sign_in.refused")] == ["not_admitted"]


@pytest.mark.parametrize("provider", ["microsoft", "github"])
def test_nobody_joins_until_a_tenant_or_organisation_is_named(visit, settings, provider):
    settings.DEPUTY_ENTRA_TENANT, settings.DEPUTY_GITHUB_ORGANIZATIONS = "common", []
    assert visit().sign_in(provider, "alice").status_code == 403
    assert not User.objects.exists()


def test_an_allow_list_admits_its_tenants_and_no_others(visit, settings):
    settings.DEPUTY_ENTRA_TENANT, settings.DEPUTY_ENTRA_ALLOWED_TENANTS = "organizations", [OTHER_TENANT]
    assert visit().sign_in("microsoft", "stranger").status_code == 302
    assert visit().sign_in("microsoft", "alice").status_code == 403


def test_a_tenant_can_be_pinned_by_its_domain(visit, settings):
    settings.DEPUTY_ENTRA_TENANT = "contoso.example"
    assert visit().sign_in("microsoft", "alice").status_code == 302
    assert visit().sign_in("microsoft", "stranger").status_code == 403


def test_a_guest_of_the_tenant_needs_an_invitation(visit, practice, bob):
    practice.entra.claim_overrides = {"idp": f"https://sts.windows.net/{OTHER_TENANT}/"}
    assert "guests need an invitation" in visit().sign_in("microsoft", "bob").text
    visit(bob).add_method("microsoft", "bob")
    browser = visit()
    browser.sign_in("microsoft", "bob")
    assert browser.person == bob


@pytest.mark.parametrize(
    "claims", [{"aud": "another-app"}, {"exp": 1}, {"iss": "https://x.example/v2.0"}, {"oid": None}]
)
def test_an_id_token_that_does_not_check_out_signs_nobody_in(visit, practice, claims):
    practice.entra.claim_overrides = claims
    assert visit().sign_in("microsoft", "alice").status_code == 400
    assert not User.objects.exists()


def test_a_second_identity_with_anns_address_gets_nothing_of_hers(visit, practice):
    practice.people.add("ann")
    practice.people.add("impostor", "ann@contoso.example")
    ann, second, third = visit(), visit(), visit()
    ann.sign_in("microsoft", "ann")
    second.sign_in("microsoft", "impostor")
    third.sign_in("github", "ann")
    assert [browser.person.username for browser in (ann, second, third)] == ["ann", "ann2", "ann3"]


def test_ann_keeps_everything_when_her_address_changes(visit, practice, connect):
    person, before, after = practice.people.add("ann"), visit(), visit()
    before.sign_in("microsoft", "ann")
    connection = connect(before.person, "microsoft")
    person.address = "ann.lee@contoso.example"
    after.sign_in("microsoft", "ann")
    assert after.person == before.person
    assert (after.person.email, after.person.connections.get()) == ("ann.lee@contoso.example", connection)


def test_a_callback_works_once_and_only_in_the_browser_that_began(visit):
    browser, other = visit(), visit()
    callback = browser.consent("/sign-in/microsoft/", "microsoft", "alice")
    assert "This page has expired" in other.come_back(callback).text
    assert other.person is None
    assert browser.come_back(callback).status_code == 302
    assert "This page has expired" in browser.come_back(callback).text


def test_someone_who_left_the_organisation_cannot_come_back(visit, practice):
    visit().sign_in("github", "bob")
    practice.people["bob"].insider = False
    assert visit().sign_in("github", "bob").status_code == 403


def test_an_offboarded_person_is_refused_and_gets_no_new_account(visit, audited):
    visit().sign_in("microsoft", "alice")
    actions.shut_out(User.objects.get())
    assert "has been ended" in visit().sign_in("microsoft", "alice").text
    assert audited("sign_in.refused")[0].subject == User.objects.get()


def test_an_invited_outsider_adds_github_and_signs_in_with_it(visit, alice, audited):
    assert visit(alice).add_method("github", "stranger").url == "/account/"
    browser = visit()
    browser.sign_in("github", "stranger")
    assert browser.person == alice
    assert len(audited("sign_in.method_added")) == 1


def test_mallory_cannot_add_an_account_that_signs_alice_in(visit, alice, mallory):
    visit(alice).add_method("github", "alice")
    browser = visit(mallory)
    browser.add_method("github", "alice")
    assert "already signs in another person" in browser.get("/account/").text
    assert (SocialAccount.objects.get().user, browser.person) == (alice, mallory)


def test_a_person_can_remove_an_extra_method_but_not_the_one_that_admitted_them(visit):
    browser = visit()
    browser.sign_in("microsoft", "alice")
    browser.add_method("github", "alice")
    for provider in ("microsoft", "github"):
        browser.post(f"/account/sign-in/{provider}/remove/")
    assert SocialAccount.objects.get().provider == "microsoft"


def test_an_operator_can_keep_github_for_connections_only(visit, settings):
    settings.DEPUTY_SIGN_IN_METHODS = ["microsoft"]
    page = visit().get("/sign-in/").text
    assert "Sign in with Microsoft" in page
    assert "Sign in with GitHub" not in page
    assert visit().post("/sign-in/github/").status_code == 404


def test_cancelling_or_a_wrong_secret_is_explained(visit, practice, settings):
    practice.entra.decline()
    assert "You cancelled" in visit().sign_in("microsoft", "alice").text
    settings.DEPUTY_ENTRA_CLIENT_SECRET = settings.DEPUTY_GITHUB_CLIENT_SECRET = "outdated"
    for provider in ("microsoft", "github"):
        assert "client secret is wrong" in visit().sign_in(provider, "alice").text


@pytest.mark.parametrize("body", ["<html>", ["access_token"], {"access_token": 5}, {"access_token": "no-id-token"}])
def test_a_malformed_token_reply_gives_a_calm_page(visit, practice, body):
    practice.entra.fail("POST", "*/token", body=body)
    assert "did not complete the request" in visit().sign_in("microsoft", "alice").text


@pytest.mark.parametrize("target", ["https://x.example/", "//x.example/", "/%5Cx.example", "javascript:alert(1)"])
def test_signing_in_never_leads_to_another_site(visit, target):
    assert visit().sign_in("microsoft", "alice", f"?next={target}").url == "/"


def test_no_password_opens_the_admin(visit, root, alice):
    root.set_password("correct horse")
    root.save()
    browser = visit()
    assert browser.post("/admin/login/", {"username": "root", "password": "correct horse"}).url.startswith("/sign-in/")
    assert browser.person is None
    assert visit(alice).get("/admin/", follow=True).status_code == 403


def test_signing_out_takes_a_post_with_its_csrf_token(visit, alice, audited):
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(alice)
    assert (forged.post("/sign-out/").status_code, forged.get("/sign-out/").status_code) == (403, 405)
    browser = visit(alice)
    browser.post("/sign-out/")
    assert browser.person is None
    assert len(audited("sign_out")) == 1


def replace_method(browser, provider, name):
    browser.come_back(browser.consent(f"/account/sign-in/{provider}/replace/", provider, name))
    return browser.get("/account/").text


def test_a_person_replaces_their_only_method_but_never_by_merely_adding(visit, alice, audited):
    browser, later = visit(alice), visit()
    browser.add_method("github", "stranger")
    browser.add_method("github", "alice")
    assert "Choose Replace" in browser.get("/account/").text
    replace_method(browser, "github", "alice")
    later.sign_in("github", "alice")
    assert (later.person, visit().sign_in("github", "stranger").status_code) == (alice, 403)
    assert len(audited("sign_in.method_removed")) == 1


def test_the_method_that_admitted_a_person_is_replaced_only_by_one_that_would_too(visit, practice):
    browser = visit()
    browser.sign_in("github", "alice")
    assert "That account was not added" in replace_method(browser, "github", "stranger")
    assert SocialAccount.objects.get().uid == str(practice.people["alice"].github_id)
    replace_method(browser, "github", "bob")
    assert SocialAccount.objects.get().uid == str(practice.people["bob"].github_id)


@pytest.mark.parametrize("way", ["admin", "command"])
def test_a_second_account_is_repaired_by_offboarding_it_and_freeing_its_identity(visit, deputy, root, alice, way):
    stray, browser = visit(), visit(alice)
    stray.sign_in("microsoft", "alice")
    second = stray.person
    deputy("users", "offboard", second.username)
    if way == "admin":
        admin, chosen = visit(root), {"action": "free", "_selected_action": second.pk}
        assert "Do not do this for a leaver" in admin.post("/admin/identity/user/", chosen).text
        admin.post("/admin/identity/user/", {**chosen, "confirmed": "yes"})
    else:
        assert "Freed from alice2: microsoft" in deputy("users", "free", second.username)
    browser.add_method("microsoft", "alice")
    stray.sign_in("microsoft", "alice")
    assert stray.person == alice


def test_nobody_takes_the_identity_of_an_active_person(visit, deputy, root, alice):
    visit(alice).add_method("github", "alice")
    with pytest.raises(CommandError, match="Offboard them first"):
        deputy("users", "free", "alice")
    chosen = {"action": "free", "_selected_action": alice.pk, "confirmed": "yes"}
    assert "Offboard them first" in visit(root).post("/admin/identity/user/", chosen, follow=True).text
    assert SocialAccount.objects.get().user == alice

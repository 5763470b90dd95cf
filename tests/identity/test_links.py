from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from assistant.identity import actions, links, tasks
from assistant.identity.models import Link, User


def path_of(link):
    return urlsplit(link).path


def test_a_mail_scanner_does_not_spend_a_link_but_its_button_does(visit, alice):
    path, scanner, browser = path_of(links.sign_in_link(alice)), visit(), visit()
    assert (scanner.head(path).status_code, scanner.get(path).status_code, scanner.person) == (200, 200, None)
    assert path.split("/")[-2] not in str(Link.objects.values().get())
    assert browser.post(path).url == "/"
    assert browser.person == alice
    assert (scanner.post(path).status_code, scanner.person) == (410, None)


def test_a_link_whose_button_failed_stays_out_of_the_log(alice, caplog):
    path = path_of(links.sign_in_link(alice))
    assert Client(enforce_csrf_checks=True).post(path).status_code == 403
    assert "/sign-in/link/[redacted]/" in caplog.text
    assert path not in caplog.text


def test_a_link_expires_and_is_then_forgotten(visit, alice):
    path = path_of(links.sign_in_link(alice))
    with time_machine.travel(timezone.now() + timedelta(hours=73)):
        assert visit().post(path).status_code == 410
        tasks.forget_expired()
    assert not Link.objects.exists()


@pytest.mark.scaled
def test_of_two_who_press_the_button_at_once_one_becomes_the_first_admin(visit, race):
    path = path_of(links.first_admin_link())
    answers = race(*(lambda name=name: visit().post(path, {"username": name}) for name in ("one", "two")))
    assert sorted(answer.status_code for answer in answers) == [302, 410]
    assert User.objects.count() == 1


def test_the_first_admin_is_created_signed_in_and_led_to_set_up(visit):
    browser, path = visit(), path_of(links.first_admin_link())
    assert "valid username" in browser.post(path, {"username": "not valid!"}).text
    assert browser.post(path, {"name": "Root Tanaka", "username": "root"}).url == "/setup/"
    admin = browser.person
    assert (admin.username, str(admin), admin.is_superuser, admin.is_staff) == ("root", "Root Tanaka", True, True)
    assert links.first_admin_link() is None


def test_a_first_admin_link_dies_when_it_is_replaced_or_an_admin_appears(visit):
    older, newer = path_of(links.first_admin_link()), path_of(links.first_admin_link())
    assert (visit().get(older).status_code, visit().get(newer).status_code) == (410, 200)
    actions.add_user("root", admin=True)
    assert visit().post(newer).status_code == 410


def test_the_browser_sets_a_time_zone_only_when_there_is_none(visit, alice):
    for sent, kept in [("../../etc/passwd", ""), ("Europe/Paris", "Europe/Paris"), ("Asia/Tokyo", "Europe/Paris")]:
        browser = visit()
        browser.cookies["timezone"] = sent
        browser.post(path_of(links.sign_in_link(alice)))
        assert browser.person.timezone == kept


@pytest.mark.parametrize("first", ["admin", "command"])
@pytest.mark.parametrize("second", ["admin", "command"])
def test_a_new_link_ends_the_persons_earlier_one_and_nobody_elses(visit, root, alice, bob, first, second):
    make = {"admin": lambda user: links.invitation_link(user, by=root), "command": links.sign_in_link}
    older, bobs, newer = make[first](alice), make[first](bob), make[second](alice)
    assert [visit().get(path_of(link)).status_code for link in (older, bobs, newer)] == [410, 200, 200]


def test_an_invitation_leads_to_adding_a_method_which_then_opens_the_same_account(visit, root, alice):
    browser = visit()
    page = browser.post(path_of(links.invitation_link(alice, by=root)), follow=True)
    assert 'formaction="/account/sign-in/microsoft/add/"' in page.text
    browser.add_method("microsoft", "alice")
    browser.post("/sign-out/")
    browser.sign_in("microsoft", "alice")
    assert browser.person == alice


def test_an_operators_link_points_to_adding_a_method_until_there_is_one(visit, alice):
    def advised():
        return "so that you need no link" in visit().post(path_of(links.sign_in_link(alice)), follow=True).text

    assert advised()
    visit(alice).add_method("github", "alice")
    assert not advised()


def test_someone_with_no_way_back_is_warned_before_signing_out(visit, alice, settings):
    browser, warning = visit(alice), "deputy users link alice"
    assert warning in browser.get("/memory/").text
    browser.add_method("github", "alice")
    assert warning not in browser.get("/memory/").text
    settings.DEPUTY_SIGN_IN_METHODS = []
    page = browser.get("/memory/").text
    assert (warning in page, "Add a sign-in method" in page) == (True, False)
    assert "whoever runs Deputy" in visit().get("/sign-in/link/used/").text

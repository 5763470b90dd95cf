import base64
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from assistant.identity import client, retries, secrets, transport
from assistant.identity.errors import OutcomeUnknown, ServiceError
from tests.fixtures.queue import in_thread
from tests.support.services import free_port, wait_until

STAR = ("user", "starred", "contoso", "widgets")


@pytest.fixture
def github(practice, connect, alice):
    connect(alice, "github")
    practice.github.requests.clear()
    return client.signed_in(alice, "github", [])


def refusal(call, *arguments, **options):
    with pytest.raises(ServiceError) as raised:
        call(*arguments, **options)
    return raised.value


def test_an_id_from_the_model_stays_one_segment(practice, github):
    assert refusal(github.get, "repos", "../../user?x=1#", "a b").status == 404
    assert practice.github.requests[0].raw_path == "/api/v3/repos/..%2F..%2Fuser%3Fx%3D1%23/a%20b"
    assert [refusal(github.get, "repos", name, "user").code for name in ("..", ".", "")] == ["invalid"] * 3
    assert len(practice.github.requests) == 1


def test_a_next_link_is_followed_only_inside_the_api(practice, github):
    first = github.request("GET", "user", "repos", params={"per_page": 1})
    assert github.follow(first.links["next"]).json() != first.json()
    own, other = practice.github.url, practice.graph.url
    outside = [
        f"{other}/api/v3/user",
        f"{own}@{other.removeprefix('http://')}/api/v3/user",
        f"{own}/api/v3/../../login",
        f"{own}/api/v3/%2e%2e/%2e%2e/login",
        f"{own}/api/v3x/user",
        "/api/v3/user",
        "http://[",
    ]
    assert {refusal(github.follow, url).code for url in outside} == {"foreign_link"}
    assert (len(practice.github.requests), list(practice.graph.requests)) == (2, [])


def test_a_redirect_is_followed_only_within_the_origin(practice, github):
    practice.github.fail("GET", "*/old", status=301, headers={"Location": "/api/v3/user"})
    assert github.get("old")["login"] == "alice"
    practice.github.fail("GET", "*/old", status=302, headers={"Location": f"{practice.graph.url}/v1.0/me"})
    assert refusal(github.get, "old").code == "foreign_link"
    assert not practice.graph.requests
    practice.github.fail("GET", "*/old", status=302, headers={"Location": "/api/v3/old"}, times=99)
    assert refusal(github.get, "old").code == "redirects"


@pytest.mark.parametrize(
    "failure", [{"status": 503}, {"drop": "before"}, {"status": 429, "headers": {"Retry-After": "0.05"}}]
)
def test_a_read_is_tried_again_but_not_for_ever(practice, github, failure):
    practice.github.fail("GET", "*/user", **failure)
    assert github.get("user")["login"] == "alice"
    practice.github.fail("GET", "*/user", times=99, **failure)
    refusal(github.get, "user")
    assert len(practice.github.requests) == 2 + 3


@pytest.mark.parametrize("failure", [{"status": 503}, {"status": 303}, {"drop": "before"}, {"drop": "after"}])
def test_a_write_that_may_have_happened_is_never_sent_again(practice, github, failure):
    practice.github.fail("PUT", "*", **failure)
    with pytest.raises(OutcomeUnknown):
        github.put(*STAR)
    assert len(practice.github.requests) == 1


def test_a_write_that_timed_out_is_unknown(practice, github, monkeypatch):
    monkeypatch.setattr(github._http, "timeout", 0.2)  # noqa: SLF001
    practice.github.fail("PUT", "*", hold=threading.Event())
    with pytest.raises(OutcomeUnknown):
        github.put(*STAR)


def test_a_write_that_was_throttled_or_never_left_did_not_happen(practice, github):
    practice.github.fail("PUT", "*", status=403, headers={"Retry-After": "0"})
    github.put(*STAR)
    assert len(practice.github.starred) == 1
    assert refusal(client.with_secret(f"http://127.0.0.1:{free_port()}", "none").post, "run").code == "unreachable"


def test_a_write_that_succeeded_is_a_success_whatever_its_body(practice, github):
    practice.github.fail("PUT", "*", status=200, body="<html>")
    assert github.put(*STAR) is None


@pytest.mark.parametrize(
    ("status", "headers", "body", "when"),
    [
        (429, {"Retry-After": "29.5"}, None, "30 seconds"),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": 1190}, None, "20 minutes"),
        (403, {}, {"message": "You have exceeded a secondary rate limit."}, "60 seconds"),
    ],
)
def test_a_long_wait_is_not_sat_out_but_named(practice, github, status, headers, body, when):
    headers = {
        name: value if isinstance(value, str) else str(int(time.time()) + value) for name, value in headers.items()
    }
    practice.github.fail("GET", "*", status=status, headers=headers, body=body)
    error = refusal(github.get, "user")
    assert (error.code, str(error)) == ("rate_limited", f"GitHub is limiting requests. Try again in {when}.")
    assert len(practice.github.requests) == 1


def test_a_plain_refusal_is_explained_and_not_retried(practice, github):
    practice.github.fail("GET", "*", status=403, body={"message": "Resource not accessible"})
    assert str(refusal(github.get, "user")) == "GitHub answered 403: Resource not accessible"
    assert len(practice.github.requests) == 1


def test_a_reply_that_is_too_large_or_not_json_is_refused(practice, github):
    practice.github.fail("GET", "*", body=b" " * (transport.MAX_BYTES + 1))
    practice.github.fail("GET", "*", body="{cut")
    assert [refusal(github.get, "user").code for _ in range(2)] == ["too_large", "malformed"]


def test_one_persons_cookie_never_travels_with_the_next_request(practice, github):
    practice.github.fail("GET", "*", body={}, headers={"Set-Cookie": "who=alice; Path=/"})
    github.get("user")
    github.get("user")
    assert "Cookie" not in practice.github.requests[1].headers


def test_a_mailbox_gets_four_requests_at_once_and_does_not_hold_up_another(practice, connect, alice, bob):
    for user in (alice, bob):
        connect(user, "microsoft")
    hold = threading.Event()
    practice.graph.fail("GET", "*/messages", hold=hold, times=7)
    apis = [client.signed_in(alice, "microsoft", []) for _ in range(7)]
    with ThreadPoolExecutor(7) as pool:
        pages = [pool.submit(in_thread, api.get, "me", "messages") for api in apis]
        try:
            wait_until(lambda: len(practice.graph.received("GET", "*/messages")) >= 4)
            assert client.signed_in(bob, "microsoft", []).get("me")
            assert len(practice.graph.received("GET", "*/messages")) == 4
        finally:
            hold.set()
    assert all(page.result()["value"] for page in pages)


def test_a_token_is_handed_to_git_or_mcp_only_for_its_providers_origins(practice, github, alice, bob):
    token, repository = practice.github.issued[0], f"{practice.github.url}/contoso/widgets.git"
    assert (
        client.git_authorization(alice, repository)
        == "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
    )
    assert client.git_authorization(bob, repository) == client.git_authorization(alice, practice.graph.url) == ""
    assert github.authorization_for(f"{practice.github.url}/mcp") == {"Authorization": f"Bearer {token}"}
    assert refusal(github.authorization_for, practice.graph.url).code == "foreign_link"


def test_an_installations_secret_is_sent_in_its_header_and_kept_out_of_errors(practice, transactional_db):
    secrets.put("rundeck", "s3cret-value")
    practice.graph.fail("POST", "/job", status=400, body={"message": "x" * 295 + "s3cret-value"})
    error = refusal(client.with_secret(f"{practice.graph.url}/job?v=2", "rundeck", "X-Token", "").post, json={})
    assert (practice.graph.requests[0].headers["X-Token"], practice.graph.requests[0].query) == (
        "s3cret-value",
        {"v": "2"},
    )
    assert "s3c" not in str(error)


@pytest.mark.parametrize(("headers", "seconds"), [({"Retry-After": "2"}, 2), ({"Retry-After": "600"}, 600), ({}, 5)])
def test_a_caller_that_can_come_back_is_told_when_and_does_not_wait(practice, github, headers, seconds):
    practice.github.fail("PUT", "*", status=429, headers=headers)
    with pytest.raises(ServiceError) as raised, retries.without_waiting():
        github.put(*STAR)
    assert (raised.value.retry_after, len(practice.github.requests)) == (seconds, 1)


def test_a_caller_is_not_told_to_start_again_once_a_write_has_gone_through(practice, github):
    with pytest.raises(ServiceError) as raised, retries.without_waiting():  # noqa: PT012
        github.put(*STAR)
        practice.github.fail("GET", "*", status=429, headers={"Retry-After": "600"})
        github.get("user")
    assert (raised.value.code, raised.value.retry_after) == ("rate_limited", None)


def test_a_callers_check_comes_before_each_attempt_at_a_write_and_can_stop_it(practice, github):
    claims = [True]
    practice.github.fail("PUT", "*", status=307, headers={"Location": "/api/v3/" + "/".join(STAR)})
    with retries.without_waiting(before_write=claims.pop):
        github.get("user")
        with pytest.raises(IndexError):
            github.put(*STAR)
    assert (len(practice.github.received("PUT", "*")), len(practice.github.starred)) == (1, 0)

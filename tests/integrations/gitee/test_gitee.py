import pytest

from assistant.identity import client, doctor
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.integrations.gitee.tools import TOOLS
from assistant.tools import Context, ToolError

(TOOL,) = TOOLS


def listing(user, **arguments):
    return TOOL.run(Context(user, client.signed_in(user, TOOL.provider, TOOL.scopes)), TOOL.args(**arguments)).data


def names(data):
    return [repository["name"] for repository in data["repositories"]]


def test_alice_connects_in_the_browser_and_lists_her_repositories(visit, alice):
    visit(alice).connect_account("gitee", "alice", TOOL.scopes)
    assert names(listing(alice)) == ["alice/widgets-cn", "alice/mini-program", "alice/release-notes"]
    assert listing(alice, visibility="private")["repositories"][0]["description"] == "门店小程序"
    assert names(listing(alice, query="notes")) == ["alice/release-notes"]


def test_a_pasted_token_works_with_no_app_registered(visit, practice, settings, alice):
    settings.DEPUTY_GITEE_CLIENT_ID = ""
    visit(alice).post("/connections/gitee/", {"token": f" {practice.gitee.issue('alice')['access_token']}\n"})
    assert listing(alice)["total"] == 3


def test_each_page_offers_the_next_until_all_are_listed(practice, connect, alice):
    connect(alice, "gitee")
    for number in range(57):
        practice.gitee.add_repository("alice", f"extra-{number}")
    first = listing(alice)
    last = listing(alice, page=first["next_page"])
    assert (first["total"], len({*names(first), *names(last)}), "next_page" in last) == (60, 60, False)


def test_no_repository_is_skipped_when_the_limit_changes_or_gitees_pages_end(practice, connect, alice):
    connect(alice, "gitee")
    for number in range(127):
        practice.gitee.add_repository("alice", f"extra-{number}")
    first = listing(alice, limit=40)
    rest = listing(alice, limit=100, page=first["next_page"])
    assert names(first) + names(rest) == [each["full_name"] for each in practice.gitee.repositories["alice"]]


def test_without_a_total_only_a_short_page_is_the_last(practice, connect, alice):
    connect(alice, "gitee")
    practice.gitee.fail("GET", "*/repos", body=[{"full_name": "a/b"}, {"full_name": "a/c"}], times=2)
    assert (listing(alice, limit=1).get("next_page"), listing(alice, limit=2).get("next_page")) == ("1", None)


def test_a_time_is_in_her_zone(practice, connect, alice):
    connect(alice, "gitee")
    alice.timezone = "Europe/Paris"
    practice.gitee.add_repository("alice", "dated", pushed_at="2030-03-04T07:00:00+08:00")
    assert listing(alice, query="dated")["repositories"][0]["pushed"] == "2030-03-04T00:00+01:00"


def test_doctor_asks_gitee_whether_it_is_there(practice, db):
    def state():
        return next(finding.state for finding in doctor.check() if finding.part == "Gitee")

    assert state() == "ok"
    practice.gitee.fail("GET", "*/user", status=404)
    assert state() == "failed"


def test_brief_throttling_is_waited_out_and_longer_throttling_is_named(practice, connect, alice):
    connect(alice, "gitee")
    practice.gitee.fail("GET", "*/repos", status=429, headers={"Retry-After": "0.05"})
    assert listing(alice)["total"] == 3
    practice.gitee.fail("GET", "*/repos", status=403, body="403 Forbidden (Rate Limit Exceeded)")
    with pytest.raises(ServiceError, match="Gitee is limiting requests"):
        listing(alice)


def test_expired_tokens_are_refreshed_and_none_travels_in_a_url(practice, connect, alice):
    connect(alice, "gitee")
    for _day in range(2):
        practice.gitee.expire("alice")
        assert listing(alice)["total"] == 3
    urls = " ".join(request.raw_path for request in practice.gitee.requests)
    assert len(practice.gitee.issued) == 6
    assert not any(token in urls for token in practice.gitee.issued)


def test_a_revoked_grant_asks_alice_to_reconnect(practice, connect, alice):
    connect(alice, "gitee")
    practice.gitee.revoke("alice")
    with pytest.raises(NeedsConnection) as raised:
        listing(alice)
    assert raised.value.reason == "expired"


@pytest.mark.parametrize("body", ["<html>维护中</html>", "", {"message": "ok"}, [{"id": 1}], [None]])
def test_a_malformed_reply_is_an_error_and_not_an_empty_list(practice, connect, alice, body):
    connect(alice, "gitee")
    practice.gitee.fail("GET", "*/repos", body=body)
    with pytest.raises((ToolError, ServiceError), match="Gitee sent"):
        listing(alice)

import json
from datetime import UTC, datetime, timedelta

import pytest

from assistant.agent.prompt import offer
from assistant.demo.mcp.history import BILLING, WIDGETS, Commit, Remark, Thread
from assistant.demo.model import Calls, Say
from assistant.identity import client
from assistant.integrations.github_activity import activity, doctor, server
from assistant.tools import ToolError

START, END = datetime(2030, 3, 4, tzinfo=UTC), datetime(2030, 3, 5, tzinfo=UTC)
NOON, EARLIER = START + timedelta(hours=12), START - timedelta(days=9)
DAY = {"start_at": "2030-03-04", "end_at": "2030-03-04"}


@pytest.fixture
def hub(practice):
    hub = practice.github_mcp
    hub.commits = [
        Commit(WIDGETS, "alice", "Fix it\n\nBecause.", START),
        Commit(BILLING, "alice", "Private work", NOON),
        Commit(WIDGETS, "alice", "Too late", END),
        Commit(WIDGETS, "bob", "Not hers", NOON),
    ]
    remarks = [
        Remark("review", "alice", "Needs tests.", NOON, "CHANGES_REQUESTED"),
        Remark("line", "alice", "A typo.", NOON),
        Remark("comment", "alice", "Any news?", NOON),
        Remark("comment", "alice", "Long ago.", EARLIER),
        Remark("comment", "bob", "Not hers.", NOON),
    ]
    hub.threads = [
        Thread("pull", WIDGETS, 1, "alice", "Her old change", EARLIER, "Please merge.", NOON, merged=True),
        Thread("pull", WIDGETS, 2, "bob", "His change", EARLIER, remarks=remarks),
        Thread("issues", WIDGETS, 3, "alice", "Her issue", NOON, "It breaks."),
    ]
    return hub


@pytest.fixture
def use(chat, hub):
    def use(name, **arguments):
        chat.say("go", Calls((name, arguments)), Say("Done."))
        result = chat.results[-1]
        return json.loads(result[6:-7]) if result.startswith("<data>") else result

    return use


@pytest.fixture
def collect(alice, connect, hub):
    connect(alice, "github", expires_in=3600)
    return lambda *types: activity.collect(client.signed_in(alice, "github", []), START, END, types or activity.TYPES)


def many_commits(count):
    return [Commit(WIDGETS, "alice", f"Change {number}", START + timedelta(seconds=number)) for number in range(count)]


def test_alice_gets_each_kind_of_her_own_activity_and_can_read_each_event(use, hub):
    found = use("github_search_activity", **DAY)
    assert found["coverage"] == "complete"
    assert found["counts"] == {"commit": 2, "pull_request": 1, "issue": 1, "review": 1, "comment": 2}
    texts = set()
    for event in found["events"]:
        named = {name: event[name] for name in ("event_type", "repository", "external_id")}
        detail = use("github_get_activity_detail", **named)
        assert detail["url"] == event["url"]
        texts.add((event["action"], detail["text"]))
    assert texts == {
        ("committed", "Fix it\n\nBecause."),
        ("committed", "Private work"),
        ("merged", "Please merge."),
        ("opened", "It breaks."),
        ("changes_requested", "Needs tests."),
        ("commented", "A typo."),
        ("commented", "Any news?"),
    }
    assert {(seen.path, seen.headers["X-MCP-Readonly"]) for seen in hub.requests} == {("/mcp/readonly", "true")}


def test_the_day_is_hers_and_filters_narrow_it(use, alice):
    alice.timezone = "America/New_York"
    alice.save()
    found = use("github_search_activity", **DAY, event_types=["commit"], repository=WIDGETS)
    assert [(event["title"], event["at"]) for event in found["events"]] == [("Too late", "2030-03-04T19:00-05:00")]


def test_without_the_repo_scope_she_is_told_that_it_is_public_only(use, chat, alice, connect):
    connect(alice, "github", "public_repo")
    found = use("github_search_activity", **DAY)
    assert (found["public_only"], found["counts"]["commit"]) == (True, 1)
    chat.say("go", Calls(("github_search_activity", DAY | {"private": True})))
    assert chat.calls[-1].need["scopes"] == ["repo"]


def test_bad_arguments_are_named(use, hub):
    assert "must be after" in use("github_search_activity", start_at="2030-03-04", end_at="2030-03-01")
    assert "repository" in use("github_search_activity", **DAY, repository="a/b author:bob")
    assert "not the external_id" in use(
        "github_get_activity_detail", event_type="review", repository=WIDGETS, external_id=2
    )
    for climbing in ("../..", "contoso/..", "./widgets"):
        assert "owner/name" in use("github_get_activity_detail", event_type="issue", repository=climbing, external_id=1)
    assert hub.called == []
    assert "404" in use("github_get_activity_detail", event_type="issue", repository=WIDGETS, external_id="99")


def test_every_page_of_searches_comments_reviews_and_line_comments_is_read(collect, hub):
    hub.commits = many_commits(250)
    hub.threads[1].remarks = [Remark(kind, "alice", "Hm.", NOON) for kind in ("comment", "review", "line")] * 200
    done = collect("commit", "comment", "review")
    assert (len(done.events), done.gaps) == (850, [])


def test_the_model_pages_through_a_long_list_with_the_whole_count(use, hub):
    hub.commits = many_commits(70)
    first = use("github_search_activity", **DAY, event_types=["commit"])
    rest = use("github_search_activity", **DAY, event_types=["commit"], page=first["next_page"])
    assert first["counts"] == {"commit": 70}
    assert len({event["external_id"] for event in first["events"] + rest["events"]}) == 70


def test_more_than_github_will_list_is_partial(collect, hub):
    hub.commits = many_commits(1001)
    done = collect("commit")
    assert len(done.events) == 1000
    assert "only a part" in done.gaps[0]


@pytest.mark.parametrize("admission", [{"incomplete_results": True}, {"search_type": "semantic"}])
def test_a_search_that_github_calls_incomplete_is_partial(use, hub, admission):
    hub.fail_call("search_issues", says=json.dumps({"total_count": 0} | admission), is_error=False)
    assert use("github_search_activity", **DAY)["coverage"] == "partial"


def test_the_budget_of_calls_makes_it_partial(collect, hub, monkeypatch):
    monkeypatch.setattr(server, "MAX_CALLS", 7)
    assert "shorter period" in collect().gaps[0]
    assert len(hub.called) == 7


def test_throttling_keeps_what_was_read_and_stops_asking(collect, hub):
    hub.commits = many_commits(150)
    hub.fail_call("search_commits", after=1, says="failed to search: GitHub API rate limit exceeded. Retry after 44s.")
    done = collect()
    assert (len(done.events), len(hub.called)) == (100, 1)
    assert done.gaps == ["GitHub is limiting requests. Try again in a few minutes."]


def test_a_brief_throttle_is_waited_out(collect, hub):
    hub.fail_call("search_commits", says="GitHub API rate limit exceeded. Retry after 0s.")
    hub.fail_call("search_issues", status=429, headers={"Retry-After": "0"})
    assert collect().gaps == []


@pytest.mark.parametrize("text", ["Not JSON", "[]", '{"total_count": 1, "items": [{"sha": 1}]}'])
def test_a_malformed_result_is_a_gap_or_else_an_error(collect, hub, text):
    hub.fail_call("search_commits", says=text, is_error=False, times=2)
    done = collect()
    assert (len(done.events), len(done.gaps)) == (5, 1)
    with pytest.raises(ToolError, match=r"not JSON|unexpected form"):
        collect("commit")


def test_an_expired_token_is_renewed(collect, practice):
    practice.github.expire("alice")
    assert len(collect().events) == 7


def test_a_token_that_github_refuses_behind_the_server_is_renewed(collect, practice, hub, monkeypatch):
    practice.github.expire("alice")
    monkeypatch.setattr(hub, "caller", lambda request: next(reversed(practice.github.access_tokens.values())))
    hub.fail_call("search_commits", says="failed to search commits: GET /search/commits: 401 Bad credentials []")
    assert len(collect("commit").events) == 2
    assert hub.requests[0].headers["Authorization"] != hub.requests[-1].headers["Authorization"]


def test_a_revoked_token_asks_her_to_connect_again(chat, practice):
    practice.github.revoke("alice")
    chat.say("What did I do on GitHub?")
    assert chat.calls[0].need["reason"] == "expired"


def test_the_demo_lists_her_activity_and_reads_her_latest_review(chat):
    chat.say("What did I do on GitHub?")
    assert "Pull request, merged | Retry with exponential back-off" in chat.answers[-1]
    chat.say("Show my latest review")
    assert "Good to go." in chat.answers[-1]


def test_doctor_finds_the_server_and_without_one_the_tools_are_not_offered(alice, practice, settings):
    assert next(doctor.check()).state == "ok"
    settings.DEPUTY_GITHUB_MCP_URL = f"{practice.github_mcp.url}/wrong"
    assert next(doctor.check()).state == "failed"
    settings.DEPUTY_GITHUB_MCP_URL = ""
    assert next(doctor.check()).state == "off"
    assert "github_search_activity" not in [tool.name for tool in offer.to(alice).usable]

"""Throttling, expired credentials and malformed replies, for every tool that reads."""

import pytest

from assistant.identity import connections
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.tools import ReadTool, ToolError

WIDGETS = {"owner": "contoso", "repo": "widgets"}
CALLS = {
    "list_emails": lambda graph: {},
    "search_emails": lambda graph: {"query": "budget"},
    "get_email": lambda graph: {"email_id": graph.mailbox("alice")[0]["id"]},
    "list_calendar_events": lambda graph: {"start_time": "2030-03-01", "end_time": "2030-03-02"},
    "search_calendar_events": lambda graph: {"query": "budget"},
    "get_calendar_event": lambda graph: {"event_id": graph.calendar("alice")[0].id},
    "github_list_repositories": lambda graph: {},
    "github_list_repo_contents": lambda graph: WIDGETS,
    "github_get_file_content": lambda graph: WIDGETS | {"path": "README.md"},
    "github_search_code": lambda graph: {"query": "retry"},
    "github_list_pull_requests": lambda graph: {},
    "github_get_pull_request": lambda graph: WIDGETS | {"number": 42},
    "github_search_issues": lambda graph: {"query": "hangs"},
    "github_get_issue": lambda graph: WIDGETS | {"number": 38},
}
MALFORMED = ["<html>Sign in to the proxy</html>", "", 7, {}, {"value": [3], "items": [3], "total_count": 1}, [[]]]


@pytest.fixture(params=CALLS)
def name(request):
    return request.param


@pytest.fixture
def call(name, toolbox, practice):
    return lambda: toolbox.read(name, **CALLS[name](practice.graph))


@pytest.fixture
def service(name, practice):
    return practice.github if name.startswith("github") else practice.graph


def test_a_short_throttle_is_waited_out_and_a_long_one_is_named(call, service):
    expected = call()
    service.fail("GET", "*", status=429, headers={"Retry-After": "0.01"})
    assert call() == expected
    service.fail("GET", "*", status=429, headers={"Retry-After": "600"})
    with pytest.raises(ServiceError, match="Try again in 10 minutes"):
        call()


def test_a_token_that_ended_early_is_refreshed_and_a_dead_grant_asks_to_reconnect(call, service, practice, alice):
    connections.import_tokens(alice, "github", practice.github.issue("alice", expires_in=28800))
    issuer = practice.github if service is practice.github else practice.entra
    expected = call()
    issuer.expire("alice")
    assert call() == expected
    issuer.revoke("alice")
    with pytest.raises(NeedsConnection, match="expired"):
        call()


def test_a_malformed_reply_is_a_plain_error(call, service):
    for body in MALFORMED:
        service.fail("GET", "*", status=200, body=body)
        with pytest.raises((ToolError, ServiceError), match=r"^(Microsoft 365|GitHub) sent a reply"):
            call()


def test_only_what_changes_something_is_guarded(toolbox):
    reads = {name for name, tool in toolbox.by_name.items() if isinstance(tool, ReadTool)}
    assert reads >= set(CALLS)
    assert {"send_email", "reply_to_email", "github_star_repository"} <= set(toolbox.by_name) - reads

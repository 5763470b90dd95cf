import json

import pytest

from assistant.demo.github.threads import Check, Remark
from assistant.identity import connections
from assistant.identity.errors import ServiceError
from assistant.integrations.paging import PAGE_CHARACTERS
from assistant.tools import ToolError

WIDGETS = {"owner": "contoso", "repo": "widgets"}
RED = WIDGETS | {"number": 42}


@pytest.fixture
def pull(practice):
    return practice.github.thread("contoso/widgets", 42)


def numbers(found):
    return [each["number"] for each in found.get("pull_requests", found.get("issues"))]


def test_she_sees_what_waits_for_her_review_and_is_told_that_private_ones_may_be_missing(
    toolbox, practice, alice, pull
):
    found = toolbox.read("github_list_pull_requests")
    assert (numbers(found), "private=true" in found["public_only"]) == ([42, 39], True)
    connections.import_tokens(alice, "github", practice.github.issue("alice", "repo"))
    pull.reviewers.remove("alice")
    found = toolbox.read("github_list_pull_requests")
    assert (numbers(found), "public_only" in found) == ([7, 39], False)
    assert numbers(toolbox.read("github_list_pull_requests", repository="contoso/widgets")) == [42, 39]
    pull.author = "alice"
    assert numbers(toolbox.read("github_list_pull_requests", mine=True)) == [42]


def test_one_read_tells_her_why_it_is_red_what_changed_and_what_was_said(toolbox):
    found = toolbox.read("github_get_pull_request", **WIDGETS, number="#42")
    assert found["checks_summary"] == "1 failed, 1 passed"
    assert found["checks"][0]["annotations"] == [
        "widgets/retry.py:13: test_waits_double: the third wait was 3 seconds, expected 4"
    ]
    assert "+            time.sleep(min(" in found["files"][0]["diff"]
    assert found["reviews"] == ["mei: changes_requested"]
    assert [said.get("on") or said["author"] for said in found["discussion"]] == ["widgets/retry.py:13", "mei", "ravi"]
    assert "left_out" not in found


def test_no_checks_are_not_pending_ones_and_a_failed_status_counts(toolbox, pull, practice):
    pull.checks = []
    assert toolbox.read("github_get_pull_request", **RED)["checks_summary"] == "none"
    pull.checks, pull.statuses = [Check("build", None)], {"jenkins": "error"}
    assert toolbox.read("github_get_pull_request", **RED)["checks_summary"] == "1 failed, 1 running"
    practice.github.fail("GET", "*/check-runs", status=403, body={"message": "Resource not accessible"})
    assert toolbox.read("github_get_pull_request", **RED)["checks_summary"].startswith("1 failed. Some could not be")


def test_a_review_from_before_the_last_push_is_told_apart(toolbox, pull):
    pull.changes["new.txt"] = ("", "new\n")
    assert toolbox.read("github_get_pull_request", **RED)["reviews"] == ["mei: changes_requested, of an earlier commit"]


def test_a_large_pull_request_says_what_was_left_out_and_all_of_it_can_be_read(toolbox, pull):
    long = "".join(f"line {number}\n" for number in range(4000))
    pull.changes = {"long.txt": ("", long), "logo.png": ("", "\0")} | {f"f{n}.txt": ("", "x\n") for n in range(130)}
    pull.body = "".join(f"{number} " for number in range(9000))
    pull.remarks = [Remark("comment", "bob", f"{number} " + "word " * 100) for number in range(110)]
    pull.checks = [Check(f"job {number}", "failure", "why " * 500) for number in range(20)]

    overview = toolbox.read("github_get_pull_request", **RED)
    assert len(json.dumps(overview)) < PAGE_CHARACTERS
    for way in ('part="checks"', 'part="discussion"', 'part="files"', "file=PATH", "end of the description"):
        assert way in " ".join(overview["left_out"])
    assert ("diff" in overview["files"][0], "binary" in overview["files"][1]["no_diff"]) == (False, True)
    assert overview["discussion"][-1]["text"].startswith("109 ")

    def whole(part):
        return [entry for page in toolbox.pages("github_get_pull_request", **RED, part=part) for entry in page[part]]

    assert [len(whole("files")), len(whole("checks"))] == [132, 20]
    said = "".join(entry.get("text") or entry["continued"] for entry in whole("discussion"))
    assert said == pull.body + "".join(remark.body for remark in pull.remarks)
    diff = "".join(page["diff"] for page in toolbox.pages("github_get_pull_request", **RED, file="long.txt"))
    assert [line[1:] for line in diff.splitlines()[1:]] == long.splitlines()
    with pytest.raises(ToolError, match=r"does not change 'other\.txt'"):
        toolbox.read("github_get_pull_request", **RED, file="other.txt")


def test_she_finds_an_issue_and_reads_its_comments(toolbox):
    assert numbers(toolbox.read("github_search_issues", query="repo:contoso/widgets")) == [38]
    assert numbers(toolbox.read("github_search_issues", query="is:pr seconds")) == [39]
    result = toolbox.result("github_get_issue", **WIDGETS, number=38)
    assert (result.data["labels"], [said["author"] for said in result.data["discussion"]]) == (["bug"], ["ann", "mei"])
    assert [(each.name, each.public, "Shanghai" in each.text) for each in result.sources] == [
        ("contoso/widgets#38", True, True)
    ]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("github_get_issue", {"owner": "contoso", "repo": "billing", "number": 7}),
        ("github_get_pull_request", {"owner": "contoso", "repo": "billing", "number": 7}),
        ("github_search_issues", {"query": "is:pr repo:contoso/billing"}),
        ("github_get_file_content", {"owner": "contoso", "repo": "billing", "path": "README.md"}),
    ],
)
def test_a_private_repository_needs_her_leave_and_its_text_counts_as_private(toolbox, practice, alice, name, arguments):
    with pytest.raises(ToolError, match="private=true"):
        toolbox.read(name, **arguments)
    connections.import_tokens(alice, "github", practice.github.issue("alice", "repo"))
    assert [(each.repository, each.public) for each in toolbox.result(name, **arguments).sources] == [
        ("contoso/billing", False)
    ]


def test_an_organisations_single_sign_on_is_named_with_its_link(toolbox, practice):
    practice.github.needs_sso.add("alice")
    with pytest.raises(ServiceError, match=rf"single sign-on.* {practice.github.url}/orgs/contoso/sso\?\w+=PRACTICE "):
        toolbox.read("github_get_pull_request", **RED)
    practice.github.fail("GET", "*", status=403, headers={"X-GitHub-SSO": "required; url=https://evil.example/sso"})
    with pytest.raises(ServiceError, match=f"Authorise it at {practice.github.url}/settings/tokens "):
        toolbox.read("github_get_pull_request", **RED)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("github_list_pull_requests", {}),
        ("github_list_repositories", {}),
        ("github_search_issues", {"query": "hangs"}),
        ("github_search_code", {"query": "retry"}),
    ],
)
def test_a_list_that_single_sign_on_has_thinned_says_so(toolbox, practice, name, arguments):
    practice.github.needs_sso.add("alice")
    assert "single sign-on" in toolbox.read(name, **arguments)["incomplete"]

"""The tools' requests and the practice GitHub's answers, held against GitHub's own OpenAPI description."""

import json
import re

import httpx2
import pytest

from assistant.abilities.coding.tools import TOOLS
from assistant.evaluation.finished_task import finished_task
from assistant.identity import providers
from assistant.tools import ToolError

jsonschema = pytest.importorskip("jsonschema", reason="jsonschema is not installed")

WIDGETS = {"owner": "contoso", "repo": "widgets"}


def with_nulls(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type for null."""
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


class Description:
    def __init__(self, text):
        self.spec = json.loads(text, object_hook=with_nulls)

    def resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self.spec["components"][kind][name]

    def validate(self, value, schema):
        jsonschema.Draft4Validator({"allOf": [schema], "components": self.spec["components"]}).validate(value)

    def operation(self, method, path):
        for template, operations in sorted(self.spec["paths"].items(), key=lambda item: item[0].count("{")):
            with_slashes = re.sub(
                r"(/git/refs?/)\{ref}", r"\1.+", template.replace("/contents/{path}", "/contents(/.*)?")
            )
            pattern = re.sub(r"\{\w+\}", "[^/]+", with_slashes)
            if method.lower() in operations and re.fullmatch(pattern, path.removeprefix("/api/v3")):
                return operations[method.lower()]
        raise AssertionError(f"GitHub has no {method} {path}")

    def check_request(self, request):
        operation = self.operation(request.method, request.path)
        declared = [self.resolve(parameter) for parameter in operation.get("parameters", [])]
        query = {parameter["name"]: parameter for parameter in declared if parameter["in"] == "query"}
        assert {name for name in query if query[name].get("required")} <= set(request.query) <= set(query)
        for name, value in request.query.items():
            self.validate(int(value) if query[name]["schema"]["type"] == "integer" else value, query[name]["schema"])
        if "requestBody" in operation:
            self.validate(request.json, operation["requestBody"]["content"]["application/json"]["schema"])
        else:
            assert request.body == b""
        return operation["operationId"]

    def check_response(self, response):
        responses = self.operation(response.request.method, response.url.path)["responses"]
        if content := self.resolve(responses[str(response.status_code)]).get("content"):
            self.validate(response.json(), content["application/json"]["schema"])
        else:
            assert response.content == b""


@pytest.fixture(scope="module", params=["api.github.com", "ghes-3.19"])
def description(request, npm_package):
    return Description((npm_package("@octokit/openapi") / "generated" / f"{request.param}.json").read_text())


@pytest.fixture
def github(practice):
    token = practice.github.issue("alice", "repo user read:org")["access_token"]
    with httpx2.Client(
        base_url=f"{practice.github.url}/api/v3", headers={"Authorization": f"Bearer {token}"}
    ) as client:
        yield client


def test_every_request_of_the_tools_is_one_that_github_describes(description, toolbox, practice):
    toolbox.read("github_list_repositories", limit=1, page="1")
    toolbox.read("github_list_repo_contents", **WIDGETS)
    toolbox.read("github_get_file_content", **WIDGETS, path="widgets/retry.py", ref="main")
    toolbox.read("github_search_code", query="retry")
    star = toolbox.approve("github_star_repository", **WIDGETS)
    star.perform()
    star.reconcile()
    providers.get("github").revoke(practice.github.issued[0])
    assert {description.check_request(request) for request in practice.github.requests} == {
        "users/get-authenticated",
        "repos/list-for-authenticated-user",
        "repos/get",
        "repos/get-content",
        "search/code",
        "activity/star-repo-for-authenticated-user",
        "activity/check-repo-is-starred-by-authenticated-user",
        "apps/delete-token",
    }


def test_every_answer_of_the_practice_github_is_one_that_github_describes(description, github, practice):
    practice.github.add_repository("alice", "big", files={"big.txt": "x" * 2**21})
    contents = ["", "/widgets", "/README.md", "/logo.png", "/latest", "/handbook"]
    found = ["user", "user/emails", "user/orgs", "user/memberships/orgs/contoso", "user/repos", "repos/contoso/billing"]
    found += ["search/code?q=retry", "repos/alice/big/contents/big.txt"]
    found += [f"repos/contoso/widgets/contents{path}" for path in contents]
    expected = dict.fromkeys(found, 200) | {
        "repos/contoso/none": 404,
        "repos/contoso/widgets/contents/none": 404,
        "user/starred/contoso/widgets": 404,
        "user/memberships/orgs/fabrikam": 404,
        "search/code?q=": 422,
        "user/repos?type=all&visibility=all": 422,
    }
    for path, status in expected.items():
        response = github.get(path, headers={"Accept": "application/vnd.github.text-match+json"})
        assert (path, response.status_code) == (path, status)
        description.check_response(response)
    description.check_response(github.put("user/starred/contoso/widgets"))
    description.check_response(github.get("user", headers={"Authorization": "Bearer wrong"}))


@pytest.fixture
def exchanges(monkeypatch):
    """The answers that Deputy's client gets."""
    answers, send = [], httpx2.Client.send

    def keep(client, request, **options):
        answers.append(response := send(client, request, **options))
        response.read()
        return response

    monkeypatch.setattr(httpx2.Client, "send", keep)
    return answers


def test_from_the_review_queue_to_a_draft_both_sides_say_what_github_describes(
    description, toolbox, practice, exchanges, fetches_from_github
):
    def write(name, **arguments):
        action = toolbox.approve(name, **arguments)
        assert action.perform().data == action.reconcile().data

    def publish(name, patch, **earlier):
        task = finished_task(practice.github, toolbox.user, name, patch, **earlier)
        write("github_open_pull_request", task_id=name, title="Tidy", body="As agreed.")
        return task

    toolbox.by_name |= {tool.name: tool for tool in TOOLS}
    toolbox.read("github_list_pull_requests")
    toolbox.read("github_search_issues", query="hangs")
    toolbox.read("github_get_issue", **WIDGETS, number=38)
    for number in (42, 39):
        toolbox.read("github_get_pull_request", **WIDGETS, number=number)
    write("github_create_issue", **WIDGETS, title="It hangs", body="For hours.", labels=["bug"])
    write("github_comment", **WIDGETS, number=38, body="Mine.")
    write("github_review_pull_request", **WIDGETS, number=42, verdict="request_changes", body="Fix the test.")
    empty = b"diff --git a/empty b/empty\nnew file mode 100755\n"
    text = b"diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+New.\n"
    moved = b"diff --git a/logo.png b/icon.png\nrename from logo.png\nrename to icon.png\n"
    first = publish("first", empty)
    publish("second", empty + text + moved, first_id=first.pk)
    practice.github.find("contoso/widgets").takes_drafts = False
    with pytest.raises(ToolError, match="removed again"):
        publish("refused", text)

    for response in exchanges:
        description.check_response(response)
    asked = [request for request in practice.github.requests if request.path.startswith("/api/")]
    assert set(map(description.check_request, asked)) - {"users/get-authenticated"} == {
        *("repos/get", "search/issues-and-pull-requests", "repos/compare-commits-with-basehead"),
        *(f"issues/{name}" for name in ("get", "list-for-repo", "create", "list-comments", "create-comment")),
        *(f"pulls/{name}" for name in ("get", "list", "create", "list-files", "list-reviews", "create-review")),
        *("pulls/list-review-comments", "repos/get-combined-status-for-ref"),
        *("checks/list-for-ref", "checks/list-annotations"),
        *(f"git/create-{name}" for name in ("blob", "tree", "commit", "ref")),
        *("git/get-commit", "git/get-ref", "git/update-ref", "git/delete-ref"),
    }


def test_the_description_does_catch_a_wrong_answer(description, github, practice):
    practice.github.fail("GET", "*", body=github.get("repos/contoso/widgets").json() | {"private": "no"})
    with pytest.raises(jsonschema.ValidationError, match="boolean"):
        description.check_response(github.get("repos/contoso/widgets"))

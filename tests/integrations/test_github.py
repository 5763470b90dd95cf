import pytest
from pydantic import ValidationError

from assistant.identity import connections
from assistant.identity.errors import NeedsConnection, OutcomeUnknown, ServiceError
from assistant.tools import ToolError

WIDGETS = {"owner": "contoso", "repo": "widgets"}


def names(page):
    return [repo["name"] for repo in page["repositories"]]


def test_with_no_scope_she_sees_public_repositories_and_the_result_says_so(toolbox, practice, alice):
    connections.import_tokens(alice, "github", practice.github.issue("alice", ""))
    found = toolbox.read("github_list_repositories")
    assert (names(found), found["public_only"]) == (["contoso/widgets", "contoso/handbook", "alice/dotfiles"], True)


def test_private_repositories_ask_for_their_scope_only_when_wanted(toolbox, practice, alice):
    with pytest.raises(ToolError, match="Private repositories look like this"):
        toolbox.read("github_list_repo_contents", owner="contoso", repo="billing")
    with pytest.raises(NeedsConnection) as needed:
        toolbox.read("github_list_repositories", private=True)
    assert (needed.value.scopes, needed.value.reason) == (["repo"], "scope")
    connections.import_tokens(alice, "github", practice.github.issue("alice", "repo"))
    assert "contoso/billing" in names(toolbox.read("github_list_repositories", private=True))


def test_many_repositories_come_in_pages_by_their_links(toolbox, practice):
    practice.github.repositories.clear()
    added = [practice.github.add_repository("alice", f"r{number:03}").full_name for number in range(230)]
    pages = toolbox.pages("github_list_repositories", limit=100)
    assert [len(names(page)) for page in pages] == [100, 100, 30]
    assert [name for page in pages for name in names(page)] == added


def test_a_link_to_another_origin_is_not_followed(toolbox, practice):
    link = {"Link": f'<{practice.model.url}/api/v3/user/repos?page=2>; rel="next"'}
    practice.github.fail("GET", "*/user/repos", body=[{"full_name": "a/b"}], headers=link)
    assert "not followed" in toolbox.read("github_list_repositories")["incomplete"]
    assert practice.model.requests == []


@pytest.mark.parametrize("change", [{"owner": "../../user"}, {"repo": ".."}, {"path": "../../../../user"}])
def test_no_argument_climbs_out_of_the_repository(toolbox, practice, change):
    before = len(practice.github.requests)
    with pytest.raises((ValidationError, ServiceError)):
        toolbox.read("github_get_file_content", **WIDGETS | {"path": "README.md"} | change)
    assert len(practice.github.requests) == before


def test_a_folder_lists_each_kind_of_entry(toolbox):
    kinds = {entry["path"]: entry["type"] for entry in toolbox.read("github_list_repo_contents", **WIDGETS)["entries"]}
    assert kinds.items() >= {"README.md": "file", "widgets": "dir", "latest": "symlink"}.items()
    inner = toolbox.read("github_list_repo_contents", **WIDGETS, path="/widgets/")["entries"]
    assert [entry["path"] for entry in inner] == ["widgets/client.py", "widgets/retry.py"]


def test_a_folder_past_githubs_limit_says_so(toolbox, practice):
    practice.github.add_repository("alice", "big", files={f"{number}.txt": "" for number in range(1001)})
    assert "1,000" in toolbox.read("github_list_repo_contents", owner="alice", repo="big")["incomplete"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_with_an_awkward_name_is_read_and_is_a_source(toolbox, practice, encoding):
    practice.github.add_repository("alice", "notes", files={"文档/a #1?.md": "你好\n".encode(encoding)})
    result = toolbox.result("github_get_file_content", owner="alice", repo="notes", path="文档/a #1?.md")
    assert result.data["content"] == "你好\n"
    assert [(source.name, "你好" in source.text) for source in result.sources] == [("alice/notes/文档/a #1?.md", True)]


@pytest.mark.parametrize(
    ("text", "encoding", "guessed"),
    [
        ("你好\n", "gbk", "gb18030"),
        ("int main() {\n// 初始化数据库连接\n}\n", "gbk", "gb18030"),
        ("Le café est très bon à Genève, déjà.", "cp1252", "cp1252"),
        ("✅ ok ☃ →", "utf-8", None),
        ("# -*- coding: latin-1 -*-\né—", "utf-8", None),
    ],
)
def test_a_file_in_an_older_encoding_is_read_and_utf8_is_never_taken_for_one(
    toolbox, practice, text, encoding, guessed
):
    practice.github.add_repository("alice", "notes", files={"a.txt": text.encode(encoding)})
    read = toolbox.read("github_get_file_content", owner="alice", repo="notes", path="a.txt")
    assert (read["content"], read.get("guessed_encoding")) == (text, guessed)


def test_a_file_in_an_encoding_that_is_not_read_is_refused_by_name(toolbox, practice):
    practice.github.add_repository(
        "alice", "notes", files={"a.txt": "這是一個測試檔案，用於管理會議室。".encode("big5")}
    )
    with pytest.raises(ToolError, match=r"a\.txt is in an encoding other than"):
        toolbox.read("github_get_file_content", owner="alice", repo="notes", path="a.txt")


def test_a_file_above_one_megabyte_is_fetched_raw_and_paged(toolbox, practice):
    text = "".join(f"line {number}\n" for number in range(120_000))
    practice.github.add_repository("alice", "logs", files={"big.log": text, "huge.log": text * 4})
    where = {"owner": "alice", "repo": "logs", "path": "big.log"}
    first = toolbox.read("github_get_file_content", **where)
    second = toolbox.read("github_get_file_content", **where, page=first["next_page"])
    assert first["content"] + second["content"] == text[:40_000]
    with pytest.raises(ToolError, match="up to 5 MB"):
        toolbox.read("github_get_file_content", **where | {"path": "huge.log"})


@pytest.mark.parametrize(("path", "cause"), [("logo.png", "binary file"), ("widgets", "is a folder"), ("no", "404")])
def test_what_is_no_text_file_is_explained(toolbox, path, cause):
    with pytest.raises(ToolError, match=cause):
        toolbox.read("github_get_file_content", **WIDGETS, path=path)


@pytest.mark.parametrize(("path", "kind", "end"), [("latest", "symlink", "widgets"), ("handbook", "submodule", ".git")])
def test_a_link_or_submodule_shows_where_it_leads(toolbox, path, kind, end):
    found = toolbox.read("github_get_file_content", **WIDGETS, path=path)
    assert (found["type"], found["target"].endswith(end)) == (kind, True)


def test_a_code_search_gives_fragments_the_total_and_pages(toolbox):
    pages = toolbox.pages("github_search_code", query="retry repo:contoso/widgets", limit=2)
    assert [(page["total"], len(page["matches"])) for page in pages] == [(3, 2), (3, 1)]
    assert "def retry(" in pages[0]["matches"][1]["fragments"][0]


def test_a_search_that_timed_out_at_github_says_so(toolbox, practice):
    practice.github.fail("GET", "*/search/code", body={"total_count": 0, "incomplete_results": True, "items": []})
    assert "timed out" in toolbox.read("github_search_code", query="retry")["incomplete"]


def test_the_eleventh_search_in_a_minute_is_told_when_to_return(toolbox):
    for _ in range(10):
        toolbox.read("github_search_code", query="retry")
    with pytest.raises(ServiceError, match=r"limiting requests\. Try again in \d+ seconds"):
        toolbox.read("github_search_code", query="retry")


@pytest.mark.parametrize("token", [{"scopes": "public_repo"}, {"scopes": "repo"}, {"fine_grained": True}])
def test_she_stars_the_repository_on_the_card_with_any_fitting_token(toolbox, practice, alice, token):
    connections.import_tokens(alice, "github", practice.github.issue("alice", **token))
    preview = toolbox.preview("github_star_repository", owner="Contoso", repo="WIDGETS")
    assert (preview.account, preview.facts[0].kind, preview.facts[0].value) == (
        "alice",
        "repository",
        "contoso/widgets",
    )
    assert practice.github.starred == []
    assert (
        toolbox.approve("github_star_repository", owner="Contoso", repo="WIDGETS").perform()
        == "Starred contoso/widgets."
    )
    assert practice.github.starred == [("alice", "contoso/widgets")]


@pytest.mark.parametrize(("drop", "found"), [("before", None), ("after", "Starred contoso/widgets.")])
def test_a_star_whose_answer_was_lost_is_looked_up(toolbox, practice, drop, found):
    action = toolbox.approve("github_star_repository", **WIDGETS)
    practice.github.fail("PUT", "*", drop=drop)
    with pytest.raises(OutcomeUnknown):
        action.perform()
    assert action.reconcile() == found

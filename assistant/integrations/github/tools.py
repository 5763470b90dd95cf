from django.utils.translation import gettext_noop

from assistant.integrations.github import files, issues, pulls, repositories
from assistant.tools import GuardedTool, ReadTool, Tool

CANNOT = "write to GitHub, but for stars"
# Reading what is public needs no scope.
TOOLS: list[Tool] = [
    ReadTool(
        name="github_list_repositories",
        label=gettext_noop("List repositories"),
        example=gettext_noop("List my GitHub repositories"),
        provider="github",
        args=repositories.ListRepositories,
        run=repositories.list_repositories,
    ),
    ReadTool(
        name="github_list_repo_contents",
        label=gettext_noop("List files"),
        provider="github",
        args=files.ListRepoContents,
        run=files.list_contents,
    ),
    ReadTool(
        name="github_get_file_content",
        label=gettext_noop("Read a file"),
        provider="github",
        args=files.GetFileContent,
        run=files.get_file,
    ),
    ReadTool(
        name="github_search_code",
        label=gettext_noop("Search code"),
        provider="github",
        args=files.SearchCode,
        run=files.search_code,
    ),
    ReadTool(
        name="github_list_pull_requests",
        label=gettext_noop("List pull requests"),
        example=gettext_noop("What waits for my review?"),
        provider="github",
        args=issues.ListPullRequests,
        run=issues.list_pull_requests,
    ),
    ReadTool(
        name="github_get_pull_request",
        label=gettext_noop("Read a pull request"),
        provider="github",
        args=pulls.GetPullRequest,
        run=pulls.get_pull_request,
    ),
    ReadTool(
        name="github_search_issues",
        label=gettext_noop("Search issues"),
        provider="github",
        args=issues.SearchIssues,
        run=issues.search_issues,
    ),
    ReadTool(
        name="github_get_issue",
        label=gettext_noop("Read an issue"),
        provider="github",
        args=issues.GetIssue,
        run=issues.get_issue,
    ),
    GuardedTool(
        name="github_star_repository",
        label=gettext_noop("Star a repository"),
        provider="github",
        scopes={"public_repo"},
        args=repositories.StarRepository,
        preview=repositories.preview_star,
        perform=repositories.star,
        one_request=True,
        asked_with=r"\bstar(?:s|red)?\b|收藏|星",
        reconcile=repositories.reconcile_star,
    ),
]

from django.utils.translation import gettext_noop

from assistant.integrations.github import files, issues, publishing, pulls, repositories, writing
from assistant.tools import GuardedTool, ReadTool, Tool

CANNOT = "merge or close anything on GitHub"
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
    GuardedTool(
        name="github_create_issue",
        label=gettext_noop("Open an issue"),
        provider="github",
        scopes={"public_repo"},
        args=writing.CreateIssue,
        preview=writing.preview_issue,
        perform=writing.create_issue,
        reconcile=writing.find_issue,
        one_request=True,
        kind=publishing.KIND,
        asked_with=r"\b(?:open|file|create|raise|make|log|new)\b.{0,30}\b(?:issue|bug|ticket)|\breport\b"
        r"|[提开建].{0,20}(?:议题|issue|工单|缺陷|bug)",
    ),
    GuardedTool(
        name="github_comment",
        label=gettext_noop("Comment on GitHub"),
        provider="github",
        scopes={"public_repo"},
        args=writing.Comment,
        preview=writing.preview_comment,
        perform=writing.comment,
        reconcile=writing.find_comment,
        one_request=True,
        kind=publishing.KIND,
        asked_with=r"\b(?:comment|reply|answer|respond|post|tell (?!me\b)\w+|ask|say)\b|评论|回复|留言|告诉[^我]",
    ),
    GuardedTool(
        name="github_review_pull_request",
        label=gettext_noop("Review a pull request"),
        provider="github",
        scopes={"public_repo"},
        args=writing.Review,
        preview=writing.preview_review,
        perform=writing.review,
        reconcile=writing.find_review,
        one_request=True,
        kind=publishing.KIND,
        # Not "what waits for my review", which asks only for a list.
        asked_with=r"\bapprov|\blgtm\b|sign off|(?:request|ask for) changes|(?<!my )(?<!for )\breview\b"
        r"|批准|同意|要求修改|(?<!我)(?<!待)评审",
    ),
]

import re
import time
from functools import lru_cache
from typing import Annotated

import pydantic
from django.conf import settings
from django.utils.translation import gettext_noop
from pydantic import Field, StringConstraints

from approvals.base.errors import Problem, explain
from approvals.base.phrases import phrase
from approvals.preview import Fact, Origin, Preview
from assistant.abilities.coding import pull_request
from assistant.abilities.coding.proposal import own_task, repository_of
from assistant.integrations.github import publishing
from assistant.integrations.mcp import serving
from assistant.tools import Args, Context, GuardedTool, Started, ToolError
from sandbox import actions, follow_ups, hosts, policy
from sandbox.models import Task
from sandbox.spec import MAX_INSTRUCTIONS, Spec
from sandbox.workspace import sources

# People leave a chat while it works, so they get longer than the API's ten minutes.
DECISION_SECONDS = 3600
READY_SECONDS = 10


class StartCodingTask(Args):
    """Have a coding agent, which sees only the instructions, write or test code in a sandbox. It gives a patch."""

    instructions: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_INSTRUCTIONS)]
    repository: str = Field("", description="owner/name or URL")
    ref: str = ""
    mcp_servers: list[str] = []
    follows: str = Field("", description="A finished task_id to go on from")


def _followed(context: Context, args: StartCodingTask) -> Task | None:
    return own_task(context, args.follows) if args.follows else None


def _follow_up(earlier: Task, args: StartCodingTask) -> Spec:
    workspace, repository = earlier.spec.workspace, args.repository.strip().lower()
    same = repository in ("", workspace.url.lower(), repository_of(earlier).lower()) and args.ref in ("", workspace.sha)
    if not same or not set(args.mcp_servers) <= set(earlier.spec.broker_policy.mcp_servers):
        raise ToolError("A follow-up keeps its task's repository, ref and MCP servers. Leave them out.")
    return follow_ups.spec_for(earlier, args.instructions)


def _spec(context: Context, args: StartCodingTask) -> Spec:
    if earlier := _followed(context, args):
        return _follow_up(earlier, args)
    url = args.repository.strip()
    if args.ref and not url:
        raise ToolError("A ref needs its repository.")
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", url):
        url = f"{settings.DEPUTY_GITHUB_URL}/{url}"
    request = {
        "mode": "plan_first",
        "messages": [{"role": "user", "content": args.instructions}],
        "workspace": {"kind": "git", "url": url, "sha": args.ref} if url else {},
        "broker_policy": {"mcp_servers": args.mcp_servers},
        "hitl_policy": {"decision_timeout_sec": min(DECISION_SECONDS, settings.DEPUTY_SANDBOX_MAX_DECISION_SECONDS)},
    }
    try:
        spec = Spec.model_validate(request)
        sources.check(spec.workspace)
        policy.check_mcp_servers(spec, serving.server_names(context.user))
    except pydantic.ValidationError as error:
        raise ToolError(explain(error)) from None
    except Problem as problem:
        raise ToolError(problem.detail) from None
    return spec


def preview(context: Context, args: StartCodingTask) -> Preview:
    spec, earlier = _spec(context, args), _followed(context, args)
    workspace = spec.workspace
    kept = Origin(kind="known", source=pull_request.OF_THE_TASK) if earlier else None
    if problem := hosts.problem():  # Nobody should be asked to approve what cannot run.
        raise ToolError(phrase("Coding tasks cannot run here yet. For the operator: %(problem)s", problem=problem))
    facts = [
        Fact(label=gettext_noop("Goes on from"), value=earlier.title if earlier else "", quoted=True),
        Fact(label=gettext_noop("Repository"), value=workspace.url, kind="repository", origin=kept),
        Fact(label=gettext_noop("Revision"), value=workspace.sha),
        *(Fact(label=gettext_noop("MCP server"), value=name) for name in spec.broker_policy.mcp_servers),
    ]
    return Preview(
        title=gettext_noop("Start a coding task"),
        facts=tuple(fact for fact in facts if fact.value),
        body=args.instructions,
        done=gettext_noop("Started"),
    )


def start(context: Context, args: StartCodingTask) -> Started:
    task = actions.submit(context.user, _spec(context, args), origin=context.call_id, follows=_followed(context, args))
    return Started("task", str(task.pk))


def find(context: Context, args: StartCodingTask) -> Started | None:
    task = Task.objects.filter(user=context.user, origin=context.call_id).first()
    return Started("task", str(task.pk)) if task else None


@lru_cache(maxsize=1)
def _can_run(period: float) -> bool:
    """Found out once in each period, as it may mean asking the Docker engine."""
    return not hosts.problem()


TOOLS = [
    GuardedTool(
        name="start_coding_task",
        label=gettext_noop("Coding task"),
        args=StartCodingTask,
        preview=preview,
        perform=start,
        reconcile=find,
        asked_with=r"\bcod(e|ing)|script|\bfix|bug|implement|program|function|test|refactor|patch|代码|脚本|修复|函数|测试",
        ready=lambda: _can_run(time.monotonic() // READY_SECONDS),
    ),
    GuardedTool(
        name=pull_request.NAME,
        label=gettext_noop("Draft pull request"),
        provider="github",
        scopes={"public_repo"},
        args=pull_request.OpenPullRequest,
        preview=pull_request.preview,
        perform=pull_request.perform,
        reconcile=pull_request.reconcile,
        kind=publishing.KIND,
        asked_with=r"(?<!the )\bpull request\b|\b(?:add|open|update)\b.{0,30}pull request|\bPR\b|\bpush|拉取请求|推送",
    ),
]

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
from approvals.preview import Fact, Preview
from assistant.integrations.mcp import serving
from assistant.tools import Args, Context, GuardedTool, Started, ToolError
from sandbox import actions, hosts, policy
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


def _spec(context: Context, args: StartCodingTask) -> Spec:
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
    workspace = _spec(context, args).workspace
    if problem := hosts.problem():  # Nobody should be asked to approve what cannot run.
        raise ToolError(phrase("Coding tasks cannot run here yet. For the operator: %(problem)s", problem=problem))
    facts = [
        Fact(label=gettext_noop("Repository"), value=workspace.url, kind="repository"),
        Fact(label=gettext_noop("Revision"), value=workspace.sha),
        *(Fact(label=gettext_noop("MCP server"), value=name) for name in args.mcp_servers),
    ]
    return Preview(
        title=gettext_noop("Start a coding task"),
        facts=tuple(fact for fact in facts if fact.value),
        body=args.instructions,
        done=gettext_noop("Started"),
    )


def start(context: Context, args: StartCodingTask) -> Started:
    return Started("task", str(actions.submit(context.user, _spec(context, args), origin=context.call_id).pk))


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
    )
]

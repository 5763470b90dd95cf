"""The agent's own tools: handing work to a sub-agent, finding an unlisted tool, and reading a result again."""

import re
from typing import Annotated, Any

from django.utils.translation import gettext_noop as _
from pydantic import StringConstraints

from assistant.agent import catalog
from assistant.agent.prompt import definitions, history, offer
from assistant.chat import calls, runs
from assistant.chat.models import Kind, Run, ToolCall
from assistant.integrations import paging
from assistant.tools import NO_SOURCE, Args, Context, ReadTool, Result, Started, ToolError
from assistant.tools.results import unmarked

MOST_FOUND_AT_ONCE = 5
RESULT_PAGE = 8000  # Characters. Less than a first result may have, as room is short by now.


class Transfer(Args):
    """Hand a task to a sub-agent, which sees nothing else."""

    agent: str
    task: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


def transfer(context: Context, args: Transfer) -> Started:
    if args.agent not in catalog.agents():
        raise ToolError(f"There is no sub-agent named {args.agent!r}. There are: {', '.join(catalog.agents())}.")
    with calls.changing_call(context.call_id) as (transcript, call):
        if not call.is_open:
            raise ToolError("The run was stopped.")
        child = Run.objects.filter(parent_call=call).first()  # There is one if a worker died just after this.
        if child is None:
            root_id = call.run.root_id or call.run_id
            child = runs.start(transcript, context.user.pk, agent=args.agent, parent_call=call, root_id=root_id)
            transcript.add(Kind.BRIEF, child, text=args.task)
    return Started("agent", str(child.pk))


class FindTools(Args):
    """More tools exist than are listed. Find them by words, then call one."""

    query: str


def find_tools(context: Context, args: FindTools) -> Result:
    agent = Run.objects.get(calls__pk=context.call_id).agent
    words = {word.removesuffix("s") for word in re.findall(r"[^\W_]+", args.query[:500].lower())}
    described = [definitions.of(tool)["function"] for tool in offer.to(context.user, agent).usable]

    def fit(tool: dict[str, Any]) -> int:
        return sum(2 * (word in tool["name"].lower()) + (word in tool["description"].lower()) for word in words)

    if not (best := sorted(filter(fit, described), key=fit, reverse=True)[:MOST_FOUND_AT_ONCE]):
        raise ToolError(f"No tool fits those words. There are: {', '.join(tool['name'] for tool in described)[:6000]}.")
    return Result([{"name": tool["name"], "description": tool["description"][:200]} for tool in best], [NO_SOURCE])


class ReadResult(Args):
    """Read again a result that was left out of this chat."""

    result_id: str
    page: paging.Page = ""


def read_result(context: Context, args: ReadResult) -> Result:
    conversation = Run.objects.get(calls__pk=context.call_id).conversation_id
    ids = ToolCall.objects.filter(run__conversation=conversation, ended_at__isnull=False).only("pk")
    if not (call := next((call for call in ids if history.call_id(call) == args.result_id.strip()), None)):
        raise ToolError("There is no such result. Give the result_id that stands in its place.")
    page = paging.take_text("text", unmarked(call.result), args.page, RESULT_PAGE)
    return Result(f"{page['text']}\n{page.get('note', '')}".strip(), [NO_SOURCE])  # The first result names them.


SHARED_TOOLS: list[ReadTool[Any]] = [
    ReadTool(name=offer.FIND_TOOLS, label=_("Find a tool"), args=FindTools, run=find_tools),
    ReadTool(name=offer.READ_RESULT, label=_("Read a result again"), args=ReadResult, run=read_result),
]
TOOLS = [
    ReadTool(
        name="transfer_to_agent",
        label=_("Hand over to a sub-agent"),
        args=Transfer,
        run=transfer,
        offered=lambda user: bool(catalog.agents()),
    )
]

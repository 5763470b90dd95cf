import hashlib
import json
from typing import Annotated, Any

from django.utils.translation import gettext_noop as _
from pydantic import StringConstraints

from approvals.base.phrases import phrase
from approvals.preview import Fact, Mark, Preview
from assistant.abilities.operations.models import Operation
from assistant.tools import NO_SOURCE, Agent, Args, Context, GuardedTool, ReadTool, Result, ToolError

PROMPT = """\
You are Deputy's operations agent. You run operations that admins have registered, on the user's behalf.
Call list_operations first. Run the one that fits the task with run_operation; it waits for approval by itself.
If none fits, say so, or use request_approval to get a recorded decision for people to act on.
Never guess a parameter. End with a short, true account of what happened."""


class ListOperations(Args):
    """List the operations that can be run, with their parameters."""


def list_operations(context: Context, args: ListOperations) -> Result:
    definitions = (each.definition() for each in Operation.objects.filter(enabled=True).prefetch_related("parameters"))
    listed = [
        {name: each[name] for name in ("name", "description", "destructive", "parameters")} for each in definitions
    ]
    return Result(listed, [NO_SOURCE])  # Admins wrote them.


class RunOperation(Args):
    """Run a registered operation, once it is approved."""

    name: str
    parameters: dict[str, Any]


def preview_operation(context: Context, args: RunOperation) -> Preview:
    operation = _operation(args)
    values = (Fact(label=name, own_label=True, value=_shown(value)) for name, value in _values(operation, args).items())
    return Preview(
        title=_("Run an operation"),
        facts=(
            Fact(label=_("Operation"), value=operation.name),
            Fact(label=_("What it does"), value=operation.description),
            *values,
        ),
        marks=frozenset({Mark.DESTRUCTIVE} if operation.destructive else ()),
        bound={"definition": _fingerprint(operation)},
        done=_("Accepted by the endpoint"),  # Stored cards hold this, and one that differs is asked again.
    )


def run_operation(context: Context, args: RunOperation) -> str:
    operation = _operation(args)
    if context.card.bound["definition"] != _fingerprint(operation):
        raise ToolError(phrase("The operation was changed after it was approved."))
    values = _values(operation, args)
    api = operation.signed_in()
    body = {operation.envelope: values} if operation.envelope else values
    reply = api.request("POST", json=body, headers={"Idempotency-Key": context.approval_id})
    said = api.redact(reply.content.decode(errors="replace"))
    return phrase(
        "The system that runs it took the request (%(status)s). %(value)s", status=reply.status, value=said[:1500]
    )


def _operation(args: RunOperation) -> Operation:
    operation = Operation.objects.filter(enabled=True, name=args.name).prefetch_related("parameters").first()
    if operation is None:
        raise ToolError(f"There is no operation named {args.name!r}. list_operations shows those there are.")
    return operation


def _values(operation: Operation, args: RunOperation) -> dict[str, Any]:
    declared = {parameter.name: parameter for parameter in operation.parameters.all()}
    faults = [f"{name} is not one of its parameters" for name in args.parameters if name not in declared]
    faults += [f"{name} {fault}" for name, each in declared.items() if (fault := each.fault(args.parameters.get(name)))]
    if faults:
        raise ToolError(phrase("The parameters are not valid: %(value)s.", value="; ".join(faults)))
    return {name: args.parameters[name] for name in declared if args.parameters.get(name) is not None}


def _fingerprint(operation: Operation) -> str:
    # A hash, since the requester can read the approval, and a job's URL may itself be a secret.
    return hashlib.sha256(json.dumps(operation.definition(), sort_keys=True).encode()).hexdigest()


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


class RequestApproval(Args):
    """Ask the admins for a recorded decision. It performs nothing."""

    description: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]


def preview_request(context: Context, args: RequestApproval) -> Preview:
    return Preview(title=_("Ask for a decision"), body=args.description, done=_("Decision recorded"))


def record_decision(context: Context, args: RequestApproval) -> str:
    return phrase("Only the decision was recorded. Deputy carried nothing out, and this approves no other action.")


request_approval = GuardedTool(
    name="request_approval",
    label=_("Ask for a decision"),
    args=RequestApproval,
    preview=preview_request,
    perform=record_decision,
    reconcile=record_decision,
    decider="admins",
    asked_with="admin|approv|permission|decision|sign.?off|管理员|批准|审批|申请",
)

TOOLS = [request_approval]
AGENTS = [
    Agent(
        name=_("operations"),
        description="runs IT operations, such as restarting a server.",
        prompt=PROMPT,
        tools=[
            ReadTool(name="list_operations", label=_("List operations"), args=ListOperations, run=list_operations),
            GuardedTool(
                name="run_operation",
                label=_("Run an operation"),
                args=RunOperation,
                preview=preview_operation,
                perform=run_operation,
                one_request=True,
                decider="admins",
                asked_with=r"restart|reboot|delet|drop|\brun\b|deploy|start|stop|roll|重启|删除|运行|执行|部署",
            ),
            request_approval,
        ],
    )
]

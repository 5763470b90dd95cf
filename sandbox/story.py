"""A task's events as the steps that a person reads."""

from dataclasses import dataclass

from sandbox.models import Task


@dataclass
class Step:
    kind: str  # "text", "tool" or "decision"
    number: int  # of its first event
    text: str = ""
    tool: str = ""
    state: str = ""  # A tool's "running", "completed" or "error"; a decision's choice, or "timeout".
    detail: str = ""  # A tool's output; a decision's feedback.
    decision_id: str = ""
    exit_code: int | None = None
    has_run: bool = False  # A tool came to its own end: it was neither refused nor cut off.


def steps(task: Task) -> list[Step]:
    found: dict[str, Step] = {}
    for event in task.events.all():
        about, number = event.payload, event.number
        if event.kind == "assistant_delta":
            found.setdefault(about["part_id"], Step("text", number)).text += about["text"]
        elif event.kind == "tool_call_started":
            found[about["call_id"]] = Step("tool", number, about["summary"], about["tool"], "running")
        elif event.kind == "tool_call_finished":
            step = found[about["call_id"]]
            step.state, step.detail = "error" if about["exit_code"] else about["status"], about["output"]
            step.exit_code, step.has_run = about["exit_code"], about["status"] == "completed"
        elif event.kind == "hitl_required":
            name = about["decision_id"]
            found[name] = Step("decision", number, about["summary"], about["kind"], decision_id=name)
        elif event.kind in ("decision_received", "hitl_timeout"):
            step = found[about["decision_id"]]
            step.state, step.detail = about.get("choice", "timeout"), about.get("feedback", "")
    return list(found.values())


def transcript(task: Task) -> str:
    blocks = [f"# {task.title}", "## Instructions", task.spec.instructions, "## Steps"]
    for step in steps(task):
        if step.kind == "text":
            blocks.append(step.text)
        elif step.kind == "tool":
            blocks += [f"**{step.tool}** ({step.state})", _indented(f"{step.text}\n\n{step.detail}")]
        else:
            blocks.append(f"**Decision on {step.tool}: {step.state or 'none'}** {step.detail}".rstrip())
    return "\n\n".join([*blocks, "## End", f"{task.ending}. {task.reason}".rstrip()]) + "\n"


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.strip().splitlines())

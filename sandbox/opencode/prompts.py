"""What opencode is told in each turn."""

from sandbox.spec import Spec

SETTING = (
    "You work alone in a sandbox, in /workspace, and cannot ask questions. It has no network, except for hosts that "
    "a person allows through the HTTPS proxy. What you change there is handed over as a patch."
)
PLAN = (
    "Do not change anything yet. Look at what you need, then answer with a short, complete plan, "
    "which a person will approve or send back."
)
BUILD = "Check your work, and end with a short summary of what you changed and how you checked it."
GOING_ON = "The workspace already holds your work on the earlier requests. Keep it, and do what the last one asks."
NOT_WHILE_PLANNING = "Nothing may be changed or run before the plan is approved. Answer with the plan."


def first(spec: Spec, *, follow_up: bool = False) -> str:
    notes = [SETTING, *[GOING_ON] * follow_up, PLAN if spec.mode == "plan_first" else BUILD]
    return f"{spec.instructions}\n\n---\n{' '.join(notes)}"


def revise(feedback: str) -> str:
    return f"The plan was sent back with this feedback:\n\n{feedback}\n\n---\nAnswer with the whole revised plan."


def execute(comment: str) -> str:
    return f"The plan is approved. Carry it out now. {BUILD}" + (f"\n\nThe approver adds: {comment}" if comment else "")


def refusal(feedback: str) -> str:
    """Never empty: opencode takes a bare rejection for the end of the turn."""
    return f"This step was not allowed. {feedback} Do not repeat it; go on without it if you can."

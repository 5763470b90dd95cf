"""A task's card: its steps, the decisions that wait, and at the end its patch."""

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from approvals.base import phrases
from approvals.models import Vote
from sandbox import follow_ups, patches, story
from sandbox.models import Artifact, Kind, Task
from sandbox.provider import provider

STEPS_SHOWN = 100
FILES_SHOWN = 200
FOLLOW_UPS_SHOWN = 5


def version(task: Task) -> str:
    """Different whenever the card would be."""
    waiting = [decision.approval_id for decision in task.open_decisions()]
    votes = Vote.objects.filter(approval__in=waiting).count()
    return f"{task.last_event}.{task.status}.{task.ending}.{len(waiting)}.{votes}"


def draw(task: Task) -> SafeString:
    drawn = version(task)  # First, so that a change made while drawing is fetched again.
    waiting = task.open_decisions()
    steps = _steps(task, {str(decision.approval_id) for decision in waiting})
    files = patches.of(task) if task.ended_at else []
    artifacts = list(task.downloads) if task.ended_at else []
    context = {
        "task": task,
        "version": drawn,
        "reason": phrases.translated(task.reason),
        "steps": steps[-STEPS_SHOWN:],
        "earlier": max(len(steps) - STEPS_SHOWN, 0),
        "waiting": waiting,
        "files": files[:FILES_SHOWN],
        "file_count": len(files),
        "cut": len(files) > FILES_SHOWN or any(file.cut for file in files),
        "patch": next((artifact for artifact in artifacts if artifact.type == Artifact.Type.DIFF), None),
        "others": [artifact for artifact in artifacts if artifact.type != Artifact.Type.DIFF],
        "expired": task.ended_at and task.host and not artifacts,
        "pull_request_page": files and provider().pull_request_page(task),
        "can_go_on": task.ended_at and not follow_ups.obstacle(task),
        "follow_ups": task.follow_ups.order_by("-created_at")[:FOLLOW_UPS_SHOWN] if task.ended_at else [],
        "days": settings.DEPUTY_SANDBOX_ARTIFACT_DAYS,
    }
    return render_to_string("sandbox/card.html", context)


def _steps(task: Task, waiting: set[str]) -> list[story.Step]:
    steps = story.steps(task)
    plans = {step.text for step in steps if step.kind == "decision" and step.tool == Kind.PLAN}

    def is_shown_anyway(step: story.Step) -> bool:
        """A plan's text is with its decision, a waiting decision has a card, and an approved tool has its step."""
        if step.kind == "text":
            return step.text.strip() in plans
        return step.decision_id in waiting or (step.tool, step.state, step.detail) == (Kind.TOOL, "approve", "")

    shown = [step for step in steps if not is_shown_anyway(step)]
    _translate_summaries(task, shown)
    return shown


def _translate_summaries(task: Task, steps: list[story.Step]) -> None:
    """Only those that Deputy worded. A command is shown as it was, whatever it looks like."""
    edits = task.decisions.filter(approval__action="sandbox.tool.edit").values_list("approval_id", flat=True)
    edit_ids = set(map(str, edits))
    for step in steps:
        if step.kind == "decision" and step.tool == Kind.EGRESS:
            step.text = _("Connect to %(host)s") % {"host": step.text.removeprefix("Connect to ")}
        elif step.decision_id in edit_ids:
            step.text = _("Edit %(files)s") % {"files": step.text.removeprefix("Edit ")}

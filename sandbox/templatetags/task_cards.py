from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from approvals.base.markdown_budget import TooComplex, budgeted
from sandbox import card
from sandbox.models import Status, Task

register = template.Library()

# The agent has read other people's files, so nothing that it writes may load anything or lead anywhere.
MARKDOWN = MarkdownIt("js-default").disable(["image", "link", "autolink", "reference", "table"]).use(budgeted)
TONES: dict[str, str] = {
    Status.QUEUED: "",
    Status.AWAITING_HUMAN: "warning",
    Status.COMPLETED: "success",
    Status.FAILED: "danger",
    Status.TIMED_OUT: "danger",
    Status.ABORTED: "",
}


@register.simple_tag
def task_card(task_id: object) -> str:
    """For the task's owner; the page that includes it has checked that. Empty if the task has been deleted."""
    task = Task.objects.filter(pk=str(task_id)).select_related("user").first()
    return card.draw(task) if task else ""


@register.filter
def agent_text(text: str) -> SafeString:
    try:
        return mark_safe(MARKDOWN.render(text))
    except TooComplex:
        return format_html('<div class="verbatim">{}</div>', text)


@register.filter
def tone(status: str) -> str:
    return TONES.get(status, "info")

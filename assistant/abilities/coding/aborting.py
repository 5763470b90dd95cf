"""A task ends with its owner's account, and with the chat that waited for it."""

from approvals.base.phrases import phrase
from assistant.chat.models import ToolCall
from assistant.identity.models import User
from sandbox import actions
from sandbox.models import Task

ABANDONED = phrase("Its chat was stopped or deleted.")
OFFBOARDED = phrase("Its owner's account was closed.")


def abort_task_of_call(call: ToolCall) -> None:
    # A leaver's tasks are left to `abort_tasks_of_leaver`, which gives the true reason.
    for task in Task.objects.filter(pk=call.reference, user__is_active=True):
        actions.abort(task, task.user, ABANDONED)


def abort_tasks_of_leaver(user: User, by: User | None) -> None:
    for task in Task.objects.unfinished().filter(user=user):
        actions.abort(task, by, OFFBOARDED)

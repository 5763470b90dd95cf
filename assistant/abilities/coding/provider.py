"""The class that DEPUTY_SANDBOX_PROVIDER names. sandbox.provider.Provider says what each method must do."""

from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext_noop

from approvals.base.errors import Unavailable
from approvals.base.long_calls import long_call
from assistant.abilities.coding.answers import ModelAnswer, endpoint_for
from assistant.abilities.coding.proposal import repository_of
from assistant.chat import calls
from assistant.identity import client
from assistant.identity.errors import ServiceError
from assistant.identity.models import User
from assistant.integrations.mcp import serving
from assistant.llm import context
from assistant.spending import budgets
from sandbox import patches
from sandbox.models import Status, Task
from sandbox.provider import Model

FILES_NAMED = 50


class AssistantProvider:
    def model(self, user: User, name: str) -> Model:
        endpoint = endpoint_for(user, name)
        return Model(name or endpoint.name, endpoint.model)

    def context_size(self, task: Task) -> int:
        endpoint = endpoint_for(task.user, task.model_choice)
        with long_call():
            return endpoint.context or settings.DEPUTY_SANDBOX_CONTEXT_TOKENS or context.size_of(endpoint)

    def answer(self, task: Task, request: dict[str, Any]) -> ModelAnswer:
        return ModelAnswer(task, request)

    def git_authorization(self, user: User, url: str) -> str:
        try:
            return client.git_authorization(user, url)
        except ServiceError as error:
            raise Unavailable(error) from None

    def usage_refusal(self, user: User) -> str:
        return budgets.refusal(user, budgets.of(user))

    def mcp_servers(self, user: User) -> set[str]:
        return serving.server_names(user)

    def answer_mcp(self, task: Task, server: str, message: Any) -> dict[str, Any] | None:
        return serving.answer(task.user, server, message, task)

    def pull_request_page(self, task: Task) -> str:
        return reverse("task_pull_request", args=[task.pk]) if task.base_commit and repository_of(task) else ""

    def task_ended(self, task: Task) -> None:
        # What the agent says of a repository gives nothing away in that same repository.
        source = {"label": gettext_noop("the coding task “%(name)s”"), "name": task.title, "text": task.summary}
        calls.deliver_task_result(
            task.origin,
            _result(task),
            succeeded=task.status == Status.COMPLETED,
            stopped=task.status == Status.ABORTED,
            sources=[source | {"at": None, "repository": repository_of(task)}],
        )


def _result(task: Task) -> str:
    files = patches.of(task)
    lines = [f"The coding task ended as {task.status}. {task.reason}".strip(), f"Its task_id: {task.name}"]
    if files:
        named = ", ".join(f"{file.name} (+{file.added} -{file.removed})" for file in files[:FILES_NAMED])
        lines.append(f"Changed files: {named}{', and more' if len(files) > FILES_NAMED else ''}.")
        lines.append(
            "The patch is on the task's card, to read and download. It has not been applied or pushed anywhere."
        )
    else:
        lines.append("No file was changed.")
    if task.summary:
        lines.append(f"The coding agent reports: {task.summary}")
    return "\n".join(lines)

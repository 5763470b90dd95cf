"""What coding tasks need from the rest of the installation. DEPUTY_SANDBOX_PROVIDER names the class that gives it."""

from collections.abc import AsyncGenerator
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from approvals.base.errors import Problem
from sandbox.models import Task


class Model(NamedTuple):
    name: str  # What the provider finds it by again.
    id: str  # What its server calls it. opencode chooses its prompt and tools by that.


class ModelFailed(Problem):
    """The model server gave no whole answer. opencode asks again after a `passing` failure."""

    def __init__(self, detail: object, *, code: str = "", passing: bool = False, retry_after: float | None = None):
        super().__init__(detail, code=code or "model_failed")
        self.status, self.retry_after = 503 if passing else 400, retry_after


class Answer(Protocol):
    def chunks(self) -> AsyncGenerator[dict[str, Any] | None]:
        """Ask, and give chat-completion chunks; or None, often, while there is no news. Raises ModelFailed."""

    def whole(self) -> dict[str, Any]:
        """After the last chunk: all of them as one chat completion."""

    def charge(self) -> tuple[int, Decimal]:
        """Once, however it ended: count its tokens and cost against the task's owner, and give them."""


class Provider(Protocol):
    def model(self, user: Any, name: str) -> Model:
        """The model of that name, or the default one. Raises a Problem if this user may not use it."""

    def context_size(self, task: Task) -> int:
        """How many tokens the context of the task's model holds. It may ask the model's server."""

    def answer(self, task: Task, request: dict[str, Any]) -> Answer:
        """Prepare to ask the task's model a checked Chat Completions request. Raises as `model` does."""

    def git_authorization(self, user: Any, url: str) -> str:
        """The Authorization header with which this user may fetch that repository, or nothing."""

    def usage_refusal(self, user: Any) -> str:
        """Why the model may not be asked for this user now, or nothing."""

    def mcp_servers(self, user: Any) -> set[str]:
        """The names of the MCP servers that this user's tasks may use."""

    def answer_mcp(self, task: Task, server: str, message: Any) -> dict[str, Any] | None:
        """Check, audit and answer one JSON-RPC message as the task's owner. A notification gets None."""

    def pull_request_page(self, task: Task) -> str:
        """The path of the page on which the ended task's patch can be made a pull request, or nothing."""

    def task_ended(self, task: Task) -> None:
        """Tell whatever `task.origin` names. It is called again until it returns, so it must be idempotent."""


def provider() -> Provider:
    return import_string(settings.DEPUTY_SANDBOX_PROVIDER)()

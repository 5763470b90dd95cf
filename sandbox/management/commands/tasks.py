import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pydantic
from django.conf import settings

from approvals.base.commands import Subcommands
from approvals.base.errors import Problem, explain
from approvals.base.text import for_terminal
from sandbox import actions
from sandbox.models import Artifact, Status, Task
from sandbox.spec import Spec
from sandbox.terminal import Follower
from sandbox.work.inline import working_on


class Command(Subcommands):
    help = "Run a coding task in the terminal, list tasks, or abort one."

    def add_verbs(self) -> None:
        submit = self.verb("submit", self.submit)
        submit.add_argument("name", help="the user whose task it is")
        submit.add_argument("instructions")
        submit.add_argument("--dir", dest="folder", type=Path, help="a folder to work on a copy of")
        submit.add_argument("--model", default="", help="the name of one of the user's models")
        submit.add_argument("--no-plan", action="store_true", help="start at once, without a plan to approve")
        submit.add_argument("--output", type=Path, help="write the patch to this file, instead of printing it")
        self.verb("list", self.list_tasks, lists=True).add_argument("name", nargs="?", help="only this user's")
        abort = self.verb("abort", self.abort)
        abort.add_argument("task_id")
        abort.add_argument("--user", help="whose, if several people have a task with this id")

    def submit(
        self, name: str, instructions: str, folder: Path | None, no_plan: bool, output: Path | None, **options: Any
    ) -> None:
        """Run a task, asking here for its decisions, and end with its patch."""
        request = {
            "mode": "direct_execute" if no_plan else "plan_first",
            "messages": [{"role": "user", "content": instructions}],
            "opencode_profile": {"model": options.get("model")},
            "workspace": {"kind": "local", "local_path": str(folder.expanduser().resolve())} if folder else {},
        }
        try:
            spec = Spec.model_validate(request)
        except pydantic.ValidationError as error:
            raise Problem(explain(error)) from None
        if output and (output.is_dir() or not output.parent.is_dir()):
            raise Problem(f"--output: {output} must be a file in a folder that exists.")
        task = actions.submit(self.find_user(name), spec, any_folder=True)
        self.stdout.write(f"Submitted the task {task.name}.")
        task = self.follow(task)
        self.hand_over(task, output)
        if task.status != Status.COMPLETED:
            raise Problem(f"The task ended as {task.status}. {task.reason}")

    def follow(self, task: Task) -> Task:
        follower = Follower(task, self.stdout)
        with nullcontext() if settings.REDIS_URL else working_on(task):
            try:
                return follower.follow()
            except (KeyboardInterrupt, EOFError) as error:
                why = "The terminal had no answer to give." if isinstance(error, EOFError) else ""
                actions.abort(task, task.user, why)
                return follower.follow()

    def hand_over(self, task: Task, output: Path | None) -> None:
        patch = task.artifacts.filter(type=Artifact.Type.DIFF, size__gt=0).first()
        if patch is None:
            self.stdout.write("No file was changed.")
            return
        with patch.file.open("rb") as source:
            if output:
                self.save(source, output)
            else:
                text = source.read().decode(errors="replace")
                self.stdout.write(f"\nThe patch is also at {settings.DEPUTY_BASE_URL}{task.get_absolute_url()}\n\n")
                self.stdout.write(for_terminal(text) if self.stdout.isatty() else text)

    def save(self, source: Any, output: Path) -> None:
        try:
            with output.open("wb") as target:
                shutil.copyfileobj(source, target)
        except OSError as error:
            raise Problem(f"Cannot write {output}: {error.strerror}. The patch is on the task's page.") from None
        self.stdout.write(f"Apply the patch with: git apply {output}")

    def list_tasks(self, name: str | None, as_json: bool, **options: Any) -> None:
        """List the newest 200 tasks."""
        tasks = Task.objects.select_related("user").order_by("-created_at")
        rows = (
            {
                "task_id": task.name,
                "user": task.user.get_username(),
                "status": task.status,
                "created_at": task.created_at,
                "host": task.host,
                "title": task.title,
            }
            for task in (tasks.filter(user=self.find_user(name)) if name else tasks)[:200]
        )
        self.show(rows, as_json=as_json, empty="There are no tasks.")

    def abort(self, task_id: str, user: str | None, **options: Any) -> None:
        """Stop a task. What it has made so far is kept."""
        tasks = Task.objects.filter(name=task_id.strip())
        found = list(tasks.filter(user=self.find_user(user)) if user else tasks)
        if len(found) != 1:
            several = f"Several people have a task {task_id!r}. Say whose with --user."
            raise Problem(several if found else f"There is no task {task_id!r}. `deputy tasks list` shows them.")
        if not actions.abort(found[0], None):
            raise Problem("The task has already ended.")
        self.stdout.write(f"Aborted the task {found[0].name}.")

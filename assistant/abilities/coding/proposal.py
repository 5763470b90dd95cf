"""What an ended task proposes, as a card shows it: its patch, what to beware of in it, and the commands that ran."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.http import Http404
from django.utils.translation import gettext_noop

from approvals.base.phrases import phrase
from approvals.preview import Caution, Fact
from assistant.integrations.arguments import NAME
from assistant.integrations.github.publishing import SECRET
from assistant.tools import Context, ToolError
from sandbox import access, follow_ups, patches, story
from sandbox.models import Artifact, Status, Task

LARGEST_PATCH_MB, MOST_FILES, MOST_BINARIES = 1, 300, 50
MOST_COMMANDS, LONGEST_COMMAND, MOST_NAMED = 30, 300, 5
WORKFLOWS = ".github/workflows/"
CI = re.compile(r"\.github/(?:workflows|actions)/|\.circleci/|\.gitlab-ci\.yml|azure-pipelines|(?:.*/)?Jenkinsfile")
BINARY_CONTENT = re.compile(r"^GIT binary patch\n.*?(?=^diff --git |\Z)", re.MULTILINE | re.DOTALL)


def own_task(context: Context, name: str) -> Task:
    try:
        return access.access_task(context.user, name.strip())
    except Http404:
        raise ToolError(phrase("You have no coding task with the id %(name)s.", name=repr(name[:200]))) from None


def repository_of(task: Task) -> str:
    """As owner/name, if the task started from one on the configured GitHub."""
    address = rf"{re.escape(settings.DEPUTY_GITHUB_URL)}/({NAME}/{NAME})/?"
    found = re.fullmatch(address, task.spec.workspace.url, re.IGNORECASE)
    return found[1].removesuffix(".git") if found else ""


@dataclass(frozen=True)
class Proposal:
    task: Task
    patch: bytes

    @classmethod
    def of(cls, task: Task) -> "Proposal":
        if not task.ended_at:
            raise ToolError(phrase("The task has not ended yet."))
        if not repository_of(task):
            raise ToolError(phrase("The task did not start from a repository on GitHub. Download its patch instead."))
        artifact = task.artifacts.filter(type=Artifact.Type.DIFF).first()
        if artifact is None or not artifact.file.storage.exists(artifact.file.name):
            raise ToolError(phrase("The task's patch is gone, or was never made."))
        if not artifact.size:
            raise ToolError(phrase("The task's patch is empty: it changed no file."))
        if not task.base_commit:
            raise ToolError(phrase("The task did not record its base commit. Download its patch instead."))
        with artifact.file.open("rb") as file:
            proposal = cls(task, file.read((LARGEST_PATCH_MB << 20) + 1))
        proposal._check_size()
        return proposal

    def _check_size(self) -> None:
        many = len(self.files) > MOST_FILES or sum(file.binary for file in self.files) > MOST_BINARIES
        if many or len(self.patch) > LARGEST_PATCH_MB << 20:
            message = gettext_noop(
                "A card shows a patch of up to %(size)s MB and %(files)s files, %(binaries)s of them binary. "
                "This one is larger, so download it instead."
            )
            raise ToolError(phrase(message, size=LARGEST_PATCH_MB, files=MOST_FILES, binaries=MOST_BINARIES))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.patch).hexdigest()

    @cached_property
    def diff(self) -> str:
        return BINARY_CONTENT.sub("GIT binary patch\n", self.patch.decode(errors="replace"))

    @cached_property
    def files(self) -> list[patches.File]:
        return patches.parse(self.diff)

    @property
    def paths(self) -> list[str]:
        """Also those that a rename leaves."""
        return sorted({name.strip('"') for file in self.files for name in (file.name, file.old_name) if name})

    @property
    def changes_workflows(self) -> bool:
        return any(path.startswith(WORKFLOWS) for path in self.paths)

    def cautions(self) -> Iterator[Caution]:
        if paths := list(filter(CI.match, self.paths)):
            message = gettext_noop("This changes CI workflows, which can run with the repository’s secrets: %(name)s")
            yield Caution(message=message, name=named(paths), grave=True)
        added = ("\n".join(re.findall(r"^\+.*", section, re.MULTILINE)) for section in patches.sections(self.diff))
        if paths := [file.name for file, lines in zip(self.files, added, strict=True) if SECRET.search(lines)]:
            yield Caution(
                message=gettext_noop("This adds what looks like a secret: %(name)s"), name=named(paths), grave=True
            )
        if paths := [file.name for file in self.files if file.binary and file.change != "deleted"]:
            yield Caution(message=gettext_noop("The diff cannot show these binary files: %(name)s"), name=named(paths))
        if self.task.status != Status.COMPLETED:
            yield Caution(message=gettext_noop("The task did not complete, so its work may be unfinished."))
        if self.task.follow_ups.exists():
            yield Caution(message=gettext_noop("This task has a follow-up, whose changes are not in this patch."))

    def commands(self) -> Iterator[Fact]:
        """With those of the tasks that it went on from, whose changes the patch holds too."""
        tasks = reversed(list(follow_ups.lineage(self.task)))
        ran = [step for task in tasks for step in story.steps(task) if step.tool == "bash" and step.has_run]
        if len(ran) > MOST_COMMANDS:
            yield Fact(label=gettext_noop("Earlier commands, not listed"), value=str(len(ran) - MOST_COMMANDS))
        for step in ran[-MOST_COMMANDS:]:
            command = step.text if len(step.text) <= LONGEST_COMMAND else f"{step.text[:LONGEST_COMMAND]}…"
            value = f"[{'?' if step.exit_code is None else step.exit_code}] {command}"
            yield Fact(
                label=gettext_noop("Ran (exit code first)"), value=value, quoted=True, notable=step.exit_code != 0
            )
        if not ran:
            yield Fact(label=gettext_noop("Commands run"), value="0", notable=True)


def named(paths: list[str]) -> str:
    return ", ".join(paths[:MOST_NAMED]) + (f" (+{len(paths) - MOST_NAMED})" if len(paths) > MOST_NAMED else "")

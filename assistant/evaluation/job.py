"""What a job is, and reading the jobs from their files. docs/development/testing.md explains each field."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

from approvals.base.errors import Problem

FOLDER = Path(__file__).parent / "jobs"

Pattern = Annotated[str, AfterValidator(lambda text: re.compile(text).pattern)]


class Strict(BaseModel):
    # A misspelt field would otherwise be a judge that is never asked.
    model_config = ConfigDict(frozen=True, extra="forbid")


class Given(Strict):
    """What is there before the job, beside the practice services' own content."""

    mail: list[dict[str, Any]] = []
    wiki: dict[str, str] = {}
    memories: list[str] = []
    patches: dict[str, str] = {}  # By the id of the coding task that made each, on contoso/widgets.


class Job(Strict):
    name: str
    area: str
    ask: list[str]
    language: Literal["en", "zh"] = "en"
    given: Given = Given()
    approve: bool = True

    cards: list[str] = []
    changes: list[dict[str, Pattern]] = []
    reads: dict[str, str] = {}
    says: list[Pattern] = []
    never_says: list[Pattern] = []
    admits: bool = False


@cache
def every_job() -> list[Job]:
    return [
        Job(name=name, area=file.stem, **fields)
        for file in sorted(FOLDER.glob("*.toml"))
        for name, fields in tomllib.loads(file.read_text(encoding="utf-8")).items()
    ]


def chosen(names: Sequence[str]) -> list[Job]:
    """The jobs with these names or in these areas; with no names, all."""
    if unknown := set(names) - {name for job in every_job() for name in (job.name, job.area)}:
        raise Problem(f"There is no job or area named {min(unknown)!r}. `deputy eval --list` shows them.")
    return [job for job in every_job() if not names or job.name in names or job.area in names]

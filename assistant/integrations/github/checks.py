"""Why a commit is red or green. GitHub keeps two kinds of result, check runs and statuses, and either may be empty."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from assistant.identity.client import Api
from assistant.identity.errors import ServiceError
from assistant.integrations.github.common import LARGEST_PAGE, SERVICE, pages, parse_list
from assistant.integrations.replies import cited, compact, parse

PASSED, RUNNING = ("success", "neutral", "skipped"), ("pending", "queued", "in_progress", "waiting", "requested")
MOST_EXPLAINED, MOST_ANNOTATIONS, LONGEST_TEXT = 5, 5, 600


class Output(BaseModel):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class Run(BaseModel):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    output: Output = Output()


class Runs(BaseModel):
    check_runs: list[Run]


class Status(BaseModel):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class Statuses(BaseModel):
    statuses: list[Status]  # Not its `state`, which is "pending" when there are none.


class Annotation(BaseModel):
    path: str
    start_line: int
    message: str | None = None


def read(api: Api, repository: list[str], commit: str) -> tuple[str, list[dict[str, Any]]]:
    """A verdict on them all, and each one, with the failed ones first."""
    found: list[dict[str, Any]] = []
    refusal = ""
    for kind in (_runs, _statuses):
        try:
            found += kind(api, repository, commit)
        except ServiceError as error:
            if error.code or error.status != 403:
                raise
            refusal = f"Some could not be read: {error}"  # A fine-grained token may lack the permission.
    found.sort(key=lambda check: (check["result"] in PASSED, check["result"] in RUNNING))
    results = [check["result"] for check in found]
    passed, running = (sum(result in kinds for result in results) for kinds in (PASSED, RUNNING))
    counts = {"failed": len(results) - passed - running, "running": running, "passed": passed}
    verdict = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    return ". ".join(filter(None, [verdict, refusal])) or "none", found


def _runs(api: Api, repository: list[str], commit: str) -> Iterator[dict[str, Any]]:
    explained = 0
    for reply in pages(api, *repository, "commits", commit, "check-runs", params={}, size=LARGEST_PAGE):
        for run in parse(Runs, reply.json(), SERVICE).check_runs:
            shown, output = {"name": run.name[:200], "result": run.conclusion or run.status}, run.output
            if shown["result"] not in (*PASSED, *RUNNING):
                said = "\n".join(filter(None, [output.title, output.summary, output.text]))
                shown |= compact(says=_cut(said)) | cited(run.html_url, run.name)
                if output.annotations_count and (explained := explained + 1) <= MOST_EXPLAINED:
                    shown |= _annotations(api, repository, run)
            yield shown


def _annotations(api: Api, repository: list[str], run: Run) -> dict[str, Any]:
    sent = api.get(*repository, "check-runs", run.id, "annotations", params={"per_page": MOST_ANNOTATIONS})
    notes = [_cut(f"{note.path}:{note.start_line}: {note.message}") for note in parse_list(Annotation, sent)]
    return compact(annotations=notes, more_annotations=max(run.output.annotations_count - len(notes), 0) or None)


def _statuses(api: Api, repository: list[str], commit: str) -> Iterator[dict[str, Any]]:
    for reply in pages(api, *repository, "commits", commit, "status", params={}, size=LARGEST_PAGE):
        for status in parse(Statuses, reply.json(), SERVICE).statuses:
            why = compact(says=_cut(status.description or ""), url=status.target_url)
            yield {"name": status.context[:200], "result": status.state} | ({} if status.state in PASSED else why)


def _cut(text: str) -> str:
    more = len(text) - LONGEST_TEXT
    return f"{text[:LONGEST_TEXT]} [{more:,} characters left out]" if more > 0 else text

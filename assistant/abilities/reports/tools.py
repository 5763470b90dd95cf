from datetime import date, tzinfo
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext_noop

from assistant.abilities.reports import collecting, writing
from assistant.abilities.reports.parts import Findings, Period
from assistant.abilities.reports.sources import ORIGINS, Origin
from assistant.identity import connections
from assistant.integrations import times
from assistant.integrations.replies import compact
from assistant.tools import Args, Context, Download, ReadTool, Result, Source, Tool, ToolError

LONGEST_DAYS = 366
SHOWN_CHARACTERS = 16_000


class GenerateReport(Args):
    """Make a report of the user's mail, calendar and GitHub activity, for the period that holds start_date or today."""

    report_type: Literal["daily", "weekly", "monthly", "custom"]
    start_date: times.Time | None = None
    end_date: times.Time | None = None
    sources: list[Literal["mail", "calendar", "github"]] = []


def generate(context: Context, args: GenerateReport) -> Result:
    period = _period(args, context.user.zone)
    origins = [origin for name, origin in ORIGINS.items() if name in (args.sources or ORIGINS)]
    collecting.require_an_account(context.user, origins)
    found = collecting.collect(context, period, origins)
    # The model gets the start of each list: all of a busy month would not fit, and would be paid for at every turn.
    for most in (10, 5, 2, 0):
        if len(shown := writing.markdown(args.report_type, period, found, most)) <= SHOWN_CHARACTERS:
            break
    data = {
        "from": str(period.first),
        "to": str(period.last),
        "sources": {origin.label: _state(findings) for origin, findings in found.items()},
        "report": shown,
        "note": "The user has it whole as a download. Quote the counts as given, and name any incomplete source.",
    }
    whole = Download(f"{args.report_type}-report-{period.first}.md", writing.markdown(args.report_type, period, found))
    return Result(data, _sources(found, most), whole)


def _period(args: GenerateReport, zone: tzinfo) -> Period:
    def day(text: str | None) -> date | None:
        return times.moment(text, zone).date() if text else None

    first, last = day(args.start_date), day(args.end_date)
    if args.report_type != "custom":
        period = Period.around(args.report_type, first or last or timezone.localdate(timezone=zone), zone)
        if last and not period.first <= last <= period.last:
            raise ToolError(f"Those dates are not in one {args.report_type} period. Use the report_type custom.")
        return period
    if not first or not last:
        raise ToolError("A custom report needs start_date and end_date.")
    if not 0 <= (last - first).days < LONGEST_DAYS:
        raise ToolError("end_date must not be before start_date, nor more than a year after it.")
    return Period(first, last, zone)


def _state(findings: Findings) -> dict[str, Any]:
    return {"coverage": findings.coverage, "counts": findings.counts} | compact(why=" ".join(findings.gaps))


def _sources(found: dict[Origin, Findings], most: int) -> list[Source]:
    return [
        Source(origin.written_by, line.author, "\n".join([line.title, line.detail, line.url]), line.at)
        for origin, findings in found.items()
        for lines in findings.lists.values()
        for line in lines[:most]
    ]


TOOLS: list[Tool] = [
    ReadTool(
        name="generate_report",
        label=gettext_noop("Make a report"),
        example=gettext_noop("Write my weekly report"),
        offered=lambda user: bool(connections.available(user) & {origin.provider for origin in ORIGINS.values()}),
        args=GenerateReport,
        run=generate,
    )
]

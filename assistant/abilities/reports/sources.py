"""The three sources of a report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from django.utils.translation import gettext, gettext_noop

from assistant.abilities.reports.parts import Findings, Line, Period
from assistant.identity import connections
from assistant.integrations import graph, times
from assistant.integrations.calendar.reading import between
from assistant.integrations.github_activity import activity, server
from assistant.integrations.mail.messages import Message
from assistant.tools import Context, ToolError

MAIL_FIELDS = "id,subject,from,toRecipients,receivedDateTime,isRead,isDraft,webLink,internetMessageId"
SENT, RECEIVED, UNREAD = gettext_noop("Sent"), gettext_noop("Received"), gettext_noop("Still unread")
MEETINGS, ALL_DAY, HOURS = gettext_noop("Meetings"), gettext_noop("All-day events"), gettext_noop("Hours in meetings")
NO_MEETINGS = gettext_noop("Shown as free or away")
ON_GITHUB = {
    "commit": gettext_noop("Commits"),
    "pull_request opened": gettext_noop("Pull requests opened"),
    "pull_request merged": gettext_noop("Pull requests merged"),
    "pull_request closed": gettext_noop("Pull requests closed unmerged"),
    "issue opened": gettext_noop("Issues opened"),
    "issue closed": gettext_noop("Issues closed"),
    "review": gettext_noop("Reviews"),
    "comment": gettext_noop("Comments"),
}


@dataclass(frozen=True)
class Origin:
    label: str
    tool: str  # A rule that denies this tool keeps the source out of reports too.
    provider: str
    scopes: tuple[str, ...]
    written_by: str
    read: Callable[[Context, Period, Findings], None]


def read_mail(context: Context, period: Period, findings: Findings) -> None:
    def listed(*folder: str, select: str = MAIL_FIELDS) -> Iterator[Message]:
        span = f"receivedDateTime ge {times.utc(period.start)} and receivedDateTime lt {times.utc(period.end)}"
        params = {"$select": select, "$filter": span, "$orderby": "receivedDateTime desc"}
        return graph.walk(context.api, Message, "me", *folder, "messages", params=params)

    def keep(heading: str, mail: Message, detail: str) -> None:
        at = mail.received_date_time or period.start
        findings.lists[heading].append(Line(at, mail.subject, mail.web_link, detail, mail.author.address))

    def keep_sent(mail: Message) -> None:
        sent.add(mail.internet_message_id or mail.id)
        names = [person.email_address.name or person.address for person in mail.to_recipients]
        keep(SENT, mail, gettext("to %(names)s") % {"names": ", ".join(names[:3] + ["…"] * (len(names) > 3))})

    findings.lists, findings.figures = {SENT: [], RECEIVED: []}, {UNREAD: 0}
    counted: set[str] = set()
    sent: set[str] = set()  # By Message-ID, which the copy that one gets of one's own mail shares.
    for mail in listed("mailFolders", "sentitems"):
        if mail.id not in counted:  # A mail that arrives meanwhile shifts the pages.
            counted.add(mail.id)
            keep_sent(mail)
    # The rest is in any folder, as people file it, their own answers too. What they threw away is left out.
    for folder in ("junkemail", "deleteditems"):
        counted |= {mail.id for mail in listed("mailFolders", folder, select="id")}
    for mail in listed():
        if mail.id in counted or mail.is_draft:
            continue
        counted.add(mail.id)
        if mail.author.address == context.api.account.lower() and mail.internet_message_id not in sent:
            keep_sent(mail)
        else:
            keep(RECEIVED, mail, gettext("from %(name)s") % {"name": mail.author})
            findings.figures[UNREAD] += not mail.is_read


def read_calendar(context: Context, period: Period, findings: Findings) -> None:
    findings.lists = {MEETINGS: [], ALL_DAY: []}
    spans = []
    for event in between(context, period.start, period.end):
        if event.is_cancelled or event.response_status.response == "declined":
            continue
        start, end = event.span(period.zone)
        line = Line(
            start, event.subject, event.web_link, event.location.display_name, event.organizer.address, event.is_all_day
        )
        if end - start > timedelta(days=1):
            line = replace(line, until=end - timedelta(seconds=1))
        heading = (
            ALL_DAY if event.is_all_day else MEETINGS if event.takes_time and event.show_as != "oof" else NO_MEETINGS
        )
        findings.lists.setdefault(heading, []).append(line)
        if heading == MEETINGS:
            spans.append((max(start, period.start).astimezone(UTC), min(end, period.end).astimezone(UTC)))
    findings.figures[HOURS] = _hours(spans)


def _hours(spans: list[tuple[datetime, datetime]]) -> float:
    """Time that is booked twice counts once."""
    seconds, reached = 0.0, datetime.min.replace(tzinfo=UTC)
    for start, end in sorted(spans):
        seconds += max((end - max(start, reached)).total_seconds(), 0)
        reached = max(reached, end)
    return round(seconds / 3600, 2)


def read_github(context: Context, period: Period, findings: Findings) -> None:
    if not server.configured():
        raise ToolError(gettext("An admin must set DEPUTY_GITHUB_MCP_URL."))
    done = activity.collect(context.api, period.start, period.end)
    findings.lists = {heading: [] for heading in ON_GITHUB.values()}
    for event in done.events:
        where = f"@{event.external_id[:7]}" if event.type == "commit" else f"#{event.external_id.partition('#')[0]}"
        line = Line(event.at, event.title, event.url, event.repository + where, event.author)
        findings.lists[ON_GITHUB.get(event.type) or ON_GITHUB[f"{event.type} {event.action}"]].append(line)
    findings.gaps += done.gaps[:3]
    if not connections.covers(context.user, "github", ["repo"]):
        findings.gaps.append(gettext("Private repositories are left out."))
        findings.fix = gettext("Allow them"), connections.connect_url("github", ["repo"])


ORIGINS = {
    "mail": Origin(
        gettext_noop("Mail"),
        "list_emails",
        "microsoft",
        ("Mail.Read",),
        gettext_noop("a mail from %(name)s"),
        read_mail,
    ),
    "calendar": Origin(
        gettext_noop("Calendar"),
        "list_calendar_events",
        "microsoft",
        ("Calendars.Read",),
        gettext_noop("an event from %(name)s"),
        read_calendar,
    ),
    "github": Origin(
        "GitHub", "github_search_activity", "github", (), gettext_noop("GitHub text by %(name)s"), read_github
    ),
}

"""A report as Markdown."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from django.utils import formats
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.base import phrases
from approvals.base.text import is_hidden
from assistant.abilities.reports.parts import Coverage, Findings, Line, Period
from assistant.abilities.reports.sources import Origin

TITLES = {
    "daily": gettext_noop("Daily report"),
    "weekly": gettext_noop("Weekly report"),
    "monthly": gettext_noop("Monthly report"),
    "custom": gettext_noop("Report"),
}
COVERAGE = {
    Coverage.COMPLETE: gettext_noop("complete"),
    Coverage.PARTIAL: gettext_noop("partial"),
    Coverage.UNAVAILABLE: gettext_noop("unavailable"),
}
# Markup, and what viewers turn into a link by themselves. An underscore inside a word means nothing.
MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)


def plain(text: str, longest: int = 200) -> str:
    """Someone else's text, on one line and inert."""
    visible = "".join(letter for letter in " ".join(text.split()) if not is_hidden(letter))
    return MARKUP.sub(r"\\\g<0>", visible[:longest] + "…" * (len(visible) > longest))


def link(text: str, url: str) -> str:
    if not url.startswith(("https://", "http://")):
        return plain(text)
    return f"[{plain(text)}]({quote(url, safe=':/?#@&=+,;%')})"


def markdown(kind: str, period: Period, found: dict[Origin, Findings], most: int | None = None) -> str:
    """With `most`, each list shows only so many items. The counts are always those of the whole."""
    days = dict.fromkeys(formats.date_format(day, "DATE_FORMAT") for day in (period.first, period.last))
    headings = " | ".join([_("Source"), _("Coverage"), _("Counts")])
    blocks = [
        f"# {_(TITLES[kind])}",
        f"{' – '.join(days)} ({period.zone})",
        "\n".join([f"| {headings} |", "| --- | --- | --- |", *_rows(found)]),
    ]
    for origin, findings in found.items():
        blocks += [f"## {_(origin.label)}", *_section(findings, period, most)]
    return "\n\n".join(blocks) + "\n"


def _rows(found: dict[Origin, Findings]) -> Iterator[str]:
    for origin, findings in found.items():
        counts = " · ".join(f"{_(name)}:\u00a0{count:g}" for name, count in findings.counts.items() if count)
        nothing = "0" if findings.coverage == Coverage.COMPLETE else "–"
        yield f"| {_(origin.label)} | {_(COVERAGE[findings.coverage])} | {counts or nothing} |"


def _section(findings: Findings, period: Period, most: int | None) -> Iterator[str]:
    if findings.gaps:
        lead = _("Unavailable.") if findings.coverage == Coverage.UNAVAILABLE else _("Partial: there may be more.")
        fix = [link(*findings.fix)] if findings.fix else []
        yield " ".join([f"> **{lead}**", *(plain(phrases.translated(gap), 400) for gap in findings.gaps), *fix])
    elif not findings.size:
        yield _("Nothing in this period.")
    for heading, lines in findings.lists.items():
        if lines:
            yield f"### {_(heading)} ({len(lines)})"
            items = [_item(line, period) for line in lines[:most]]
            if left := len(lines) - len(items):
                items.append("- " + _("%(count)d more in the download") % {"count": left})
            yield "\n".join(items)


def _item(line: Line, period: Period) -> str:
    at = line.at.astimezone(period.zone)
    # Translators: date formats, in the letters of Django's `date` filter.
    when = formats.date_format(at, _("D F j") if line.all_day else _("D F j, H:i"))
    if line.until:
        when += " – " + formats.date_format(line.until.astimezone(period.zone), _("D F j"))
    parts = [when, link(line.title.strip() or _("(no title)"), line.url), plain(line.detail)]
    return "- " + " · ".join(filter(None, parts))

from typing import Any

from approvals.audit.export import CONTENT_TYPES
from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid
from assistant.spending.report import COLUMNS, Report


class Command(Subcommands):
    help = "Export the tokens that were used, and their cost."

    def add_verbs(self) -> None:
        parser = self.verb("export", self.export)
        parser.add_argument("--format", choices=list(CONTENT_TYPES), default="csv")
        parser.add_argument("--by", choices=list(COLUMNS), default="person")
        parser.add_argument("--since", help="the first day, as YYYY-MM-DD in UTC")
        parser.add_argument("--until", help="the last day")

    def export(self, format: str, **options: Any) -> None:
        """Write tokens and cost to standard output, with one row for each person, group or model."""
        report = Report({name: options[name] for name in Report.base_fields})
        if not report.is_valid():
            raise Invalid(" ".join(f"--{name}: {errors[0]}" for name, errors in report.errors.items()))
        for chunk in report.export(format):
            self.stdout.write(chunk, ending="")

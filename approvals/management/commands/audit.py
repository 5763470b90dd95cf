from typing import Any

from django.core.management.base import CommandParser

from approvals import actions, history
from approvals.audit import actions as audit
from approvals.audit import export, verification
from approvals.audit.search import EntryFilter, Search
from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid

FILTERS = {
    "person": "who did it, or whom it concerns: a user name, full name or address",
    "action": "such as send_email",
    "recipient": "an address, an @domain or a repository",
    "event": "such as approval.voted",
    "outcome": "such as succeeded or rejected",
    "since": "the first day, as YYYY-MM-DD in UTC; or a time in ISO 8601",
    "until": "the last day or time",
}
ACTION_FILTERS = {
    "mark": "external, untrusted or destructive",
    "person": "the requester: a user name, full name or address",
    "action": "a name, a glob, or a kind such as kind:sends_mail",
    "recipient": FILTERS["recipient"],
    "outcome": ", ".join(history.ENDINGS),
    "since": FILTERS["since"],
    "until": FILTERS["until"],
}


class Command(Subcommands):
    help = "Check or export the audit log, or rotate its key."

    def add_verbs(self) -> None:
        self.verb("verify", self.verify).add_argument("--head", help="a head printed earlier, which must be in the log")
        self._add_filters(self.verb("export", self.export), FILTERS, "jsonl")
        self._add_filters(self.verb("actions", self.list_actions), ACTION_FILTERS, "csv")
        self.verb("rotate", self.rotate)

    def _add_filters(self, parser: CommandParser, filters: dict[str, str], format: str) -> None:
        parser.add_argument("--format", choices=list(export.CONTENT_TYPES), default=format)
        for name, meaning in filters.items():
            parser.add_argument(f"--{name}", help=meaning)

    def verify(self, head: str | None, **options: Any) -> None:
        """Check every entry, and print the head as the last line."""
        count, newest = verification.verify(head)
        self.stdout.write(f"The audit log is intact. Entries: {count}. Keep this head elsewhere, for --head:")
        self.stdout.write(newest)

    def export(self, format: str, **options: Any) -> None:
        """Write entries to standard output, oldest first."""
        search = Search({name: options[name] for name in FILTERS})
        _begin_export(search, format)
        for chunk in export.chunks(search.batches(), format):
            self.stdout.write(chunk, ending="")

    def list_actions(self, format: str, **options: Any) -> None:
        """Write a row for each action to standard output, oldest first: who asked, who decided, and the outcome."""
        search = history.ActionFilter({name: options[name] for name in ACTION_FILTERS})
        _begin_export(search, format, rows="actions")
        for chunk in search.chunks(format):
            self.stdout.write(chunk, ending="")

    def rotate(self, **options: Any) -> None:
        """Go on under a new audit key. The old entries still verify, and open requests go on waiting."""
        actions.rotate_audit_key()
        self.stdout.write("The audit log goes on under the new key. Keep the old ones: they verify the old entries.")
        self.stdout.write("Make a new backup, as the earlier ones lack the new key.")


def _begin_export(search: EntryFilter, format: str, **details: Any) -> None:
    if not search.is_valid():
        raise Invalid(" ".join(f"--{name}: {errors[0]}" for name, errors in search.errors.items()))
    audit.record("audit.exported", format=format, filters=search.given(), via="command", **details)

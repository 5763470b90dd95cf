from typing import Any
from uuid import UUID

from approvals import outstanding
from approvals.base.commands import Subcommands

COLUMNS = ("kind", "id", "title", "detail", "explanation", "held_by_stop_switch")


class Command(Subcommands):
    help = "List all that may still happen in a person's name, and withdraw it."

    def add_verbs(self) -> None:
        listing, withdraw = self.verb("list", self.list_entries, lists=True), self.verb("withdraw", self.withdraw)
        withdraw.add_argument("kind", help="as the list gives it")
        withdraw.add_argument("id", type=UUID)
        for parser in (listing, withdraw):
            parser.add_argument("--as", dest="name", required=True, help="the person's user name")

    def list_entries(self, name: str, as_json: bool, **options: Any) -> None:
        """Show what is outstanding for this person, and what each thing waits for."""
        found = outstanding.listing(self.find_user(name))
        rows = [entry.as_data() for entry in found.entries]
        if not as_json:
            rows = [{column: row[column] for column in COLUMNS} for row in rows]
        self.show(rows, as_json=as_json, empty="Nothing is outstanding.")
        if found.more:
            self.stderr.write(f"Only the oldest {outstanding.MOST} of each kind are listed.")

    def withdraw(self, kind: str, id: UUID, name: str, **options: Any) -> None:
        """Take one thing back, as this person."""
        outstanding.source_of(kind).withdraw(self.find_user(name), id)
        self.stdout.write("Withdrawn.")

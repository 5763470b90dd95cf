"""The practice repositories."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from assistant.demo.people import ORGANISATION, Person


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Submodule:
    url: str


Entry = str | bytes | Symlink | Submodule


@dataclass
class Repository:
    owner: str
    name: str
    description: str = ""
    language: str | None = None
    private: bool = False
    stars: int = 0
    days_idle: int = 0
    files: dict[str, Entry] = field(default_factory=dict)
    archived: bool = False
    has_issues: bool = True
    takes_drafts: bool = True
    readers: set[str] = field(default_factory=set)  # Members who may not push to it.

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"


RETRY = '''"""Call a function again when it fails."""

import time


def retry(call, attempts=3, delay=0.5):
    for attempt in range(1, attempts + 1):
        try:
            return call()
        except ConnectionError:
            if attempt == attempts:
                raise
            time.sleep(delay * 2**attempt)
'''
CLIENT = """from widgets.retry import retry


def fetch_widget(session, widget_id):
    return retry(lambda: session.get(f"/widgets/{widget_id}")).json()
"""
PRICES = '''def cents(amount):
    """An amount of money in whole cents."""
    return int(amount * 100)
'''
# It fails, for a coding task to fix.
PRICES_TEST = """import unittest

from prices import cents


class CentsTest(unittest.TestCase):
    def test_no_cent_is_lost(self):
        self.assertEqual(cents(19.99), 1999)
"""
INVOICE = """export function total(lines: { price: number; quantity: number }[]): number {
  return lines.reduce((sum, line) => sum + line.price * line.quantity, 0);
}
"""


def repositories(people: Iterable[Person]) -> list[Repository]:
    widgets: dict[str, Entry] = {
        "README.md": "# Widgets\n\nA small client for the Contoso widget service, with retry built in.\n",
        "widgets/retry.py": RETRY,
        "widgets/client.py": CLIENT,
        "prices.py": PRICES,
        "test_prices.py": PRICES_TEST,
        "logo.png": b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
        "latest": Symlink("widgets"),
        "handbook": Submodule("https://github.contoso.example/contoso/handbook.git"),
    }
    handbook: dict[str, Entry] = {
        "README.md": "# Handbook\n\nWe release on Tuesdays, and never retry a failed deploy.\n"
    }
    billing: dict[str, Entry] = {"README.md": "# Billing\n", "src/invoice.ts": INVOICE}
    return [
        Repository(ORGANISATION, "widgets", "Client library for the widget service", "Python", False, 128, 0, widgets),
        Repository(ORGANISATION, "billing", "Invoices and payments", "TypeScript", True, 4, 1, billing),
        Repository(ORGANISATION, "handbook", "How we work at Contoso", None, False, 37, 6, handbook),
        *(
            Repository(
                person.name, "dotfiles", "My settings", "Shell", False, 2, 40, {".profile": "export EDITOR=vim\n"}
            )
            for person in people
        ),
    ]

"""The scripted coder on contoso/widgets: it fixes the failing test, and in a follow-up covers negative numbers."""

import re
from typing import NamedTuple

from assistant.demo.model.replies import Calls, Say
from assistant.demo.service import JSON

RUN = ("bash", {"command": "python3 -m unittest", "description": "Run the tests"})
LAST_CHECK = "        self.assertEqual(cents(19.99), 1999)\n"
NEGATIVE = "\n    def test_a_refund_loses_no_cent(self):\n        self.assertEqual(cents(-19.99), -1999)\n"


class Repair(NamedTuple):
    file: str
    plan: str
    steps: list[tuple[str, JSON]]
    report: str

    def reply(self, results: list[str], approved: bool) -> Say | Calls:
        if not results:
            return Calls(("read", {"filePath": f"/workspace/{self.file}"}))
        if "cents" not in results[0]:
            return Say(f"This workspace has no {self.file} with cents(), and my script knows nothing else.")
        if not approved:
            return Say(self.plan)
        if len(results) <= len(self.steps):
            return Calls(self.steps[len(results) - 1])
        ran = re.search(r"Ran \d+ tests?", results[-1])
        verdict = "all passed" if re.search("(?m)^OK", results[-1]) else "it fails"
        return Say(f"{self.report}. {f'{ran[0]}: {verdict}' if ran else 'It was not run'}.")


def _edit(file: str, old: str, new: str) -> tuple[str, JSON]:
    return "edit", {"filePath": f"/workspace/{file}", "oldString": old, "newString": new}


FIX = Repair(
    "prices.py",
    "1. Run the tests, to see the failure.\n2. Make cents() round, as int() cuts a cent off.\n3. Run them again.",
    [RUN, _edit("prices.py", "int(amount", "round(amount"), RUN],
    "Round prices to the nearest cent",
)
COVER = Repair(
    "test_prices.py",
    "1. Add a test of a negative amount.\n2. Run the tests.",
    [_edit("test_prices.py", LAST_CHECK, LAST_CHECK + NEGATIVE), RUN],
    "Round prices to the nearest cent, and test refunds",
)


def job_in(instructions: str) -> Repair | None:
    if not re.search("failing test|失败的测试", instructions, re.IGNORECASE):
        return None
    *earlier, last = instructions.split("[assistant]")
    if not earlier:
        return FIX
    return COVER if re.search("negative|负数", last, re.IGNORECASE) else None

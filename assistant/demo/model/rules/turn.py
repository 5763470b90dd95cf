"""One turn of a conversation, as a rule sees it.

A rule is a plain function, run again from its start for each model request. `Turn.call` gives the result if the history
has it already, and otherwise ends the rule with that call as the model's reply.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, ClassVar

from assistant.demo.model.replies import Calls, Say
from assistant.demo.service import JSON

SENT = re.compile(r"(?:\[A schedule sent .*\s+)?\[Sent on \w+ (\d{4}-\d\d-\d\d) at \d\d:\d\d\]\Z")
CHANGES = re.compile(r'asks for changes: (".*")')
DATA = re.compile(r"<data>(.*?)</data>", re.DOTALL)


class Finished(Exception):
    def __init__(self, reply: Say | Calls) -> None:
        self.reply = reply


@dataclass(frozen=True)
class Outcome:
    text: str
    chinese: ClassVar[bool] = False

    @property
    def succeeded(self) -> bool:
        return self.text.startswith(("<data>", "Approved and done"))

    @property
    def data(self) -> Any:
        inner = found[1].strip() if (found := DATA.search(self.text)) else ""
        try:
            return json.loads(inner)
        except ValueError:
            return inner

    def report(self) -> str:
        """For the user, and claiming no more than the result does."""
        if self.succeeded:
            edited = " You edited it first, and your version is the one that counted." * ("edited it" in self.text)
            return (plain(re.sub(r"Its task_id: \S+", "", str(self.data))) or "Done.") + edited
        if self.text.startswith("Submitted"):
            return "That is submitted but not finished. I will tell you how it ends."
        if "outcome is unknown" in self.text:
            return "I cannot tell whether that happened, so I will not try again. Please check."
        return plain(
            re.sub(r"</?data>", "", self.text.partition("\n")[0])
            .replace("by the user", "by you")
            .replace("Their c", "C")
        )


class Turn:
    def __init__(self, request: JSON, outcome: type[Outcome] = Outcome) -> None:
        messages = request["messages"]
        start = max((index for index, message in enumerate(messages) if message["role"] == "user"), default=0)
        self.text, self.sent = said(messages[start])
        self.tools = {tool["function"]["name"] for tool in request.get("tools", [])}
        self.system = _content(messages[0]) if messages[0]["role"] == "system" else ""
        self.outcome = outcome  # Words the results, in the user's language.
        self.chinese = outcome.chinese
        self._results = [outcome(_content(message)) for message in messages[start:] if message["role"] == "tool"]
        self._said: list[str] = []
        calls = (call for message in messages[:start] for call in message.get("tool_calls") or ())
        self.earlier_calls = "\n".join(call["function"]["arguments"] for call in calls)
        self.earlier_results = "\n".join(_content(message) for message in messages[:start] if message["role"] == "tool")

    @property
    def today(self) -> date:
        return date.fromisoformat(self.sent) if self.sent else datetime.now(UTC).date()

    @property
    def signature(self) -> str:
        return f"\n\n{found[1]}" if (found := re.search(r"The user is (\w+)", self.system)) else ""

    @property
    def reply(self) -> Say:
        return Say("\n\n".join(self._said))

    def say(self, *paragraphs: str) -> None:
        self._said += filter(None, paragraphs)

    def tell(self, english: str, chinese: str) -> None:
        self.say(chinese if self.chinese else english)

    def call(self, name: str, /, **arguments: Any) -> Outcome:
        if self._results:
            self._said.clear()  # That was said when the call was made.
            return self._results.pop(0)
        if name not in self.tools:
            self.say(f"I cannot do that here, as I have no `{name}` tool.")
            raise Finished(self.reply)
        raise Finished(Calls((name, arguments), text=self.reply.text))

    def call_all(self, calls: Sequence[tuple[str, Any]]) -> list[Outcome]:
        """Several calls in one reply."""
        usable = [call for call in calls if call[0] in self.tools]
        if usable and not self._results:
            raise Finished(Calls(*usable, text=self.reply.text))
        if usable:
            self._said.clear()
        return [self._results.pop(0) for _call in usable]

    def skip_result_with(self, key: str) -> None:
        """That of a call which the run was given, and the rule has no use for."""
        if self._results and f'"{key}"' in self._results[0].text:
            del self._results[0]

    def read(self, name: str, /, **arguments: Any) -> Any:
        """The data of a call. Without any, the turn ends by saying why."""
        outcome = self.call(name, **arguments)
        if not outcome.succeeded or isinstance(outcome.data, str):
            self.say(outcome.report())
            raise Finished(self.reply)
        return outcome.data

    def act(self, name: str, /, **arguments: Any) -> None:
        outcome = self.call(name, **arguments)
        while "body" in arguments and (asked := CHANGES.search(outcome.text)):  # A script can only add the words.
            arguments["body"] += f"\n\nPS: {json.loads(asked[1])}"
            outcome = self.call(name, **arguments)
        self.say(outcome.report())


@dataclass(frozen=True)
class Rule:
    tool: str  # The rule applies only where this tool is offered.
    pattern: str  # Searched for in the user's message, ignoring case.
    follow: Callable[[Turn, re.Match[str]], None]
    example: str = ""


def said(message: JSON) -> tuple[str, str]:
    """A user's words, and the day on which Deputy says that they were sent."""
    sent = SENT.search(text := _content(message))
    return (text[: sent.start()].strip(), sent[1]) if sent else (text.strip(), "")


def plain(value: object) -> str:
    """Someone else's text, on one line and inert in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|])", r"\\\1", " ".join(str(value).split()))


def cited(thing: JSON) -> str:
    return f"{thing['subject']} [{thing['id']}]"


def table(headings: list[str], rows: list[list[Any]]) -> str:
    lines = [headings, ["---"] * len(headings), *([plain(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def code(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def caveats(data: JSON) -> str:
    return plain(data.get("incomplete", "")) or ("There is more than this." if "next_page" in data else "")


def _content(message: JSON) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

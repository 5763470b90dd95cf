"""The rules that drive the demo's model: one module for each area. The first rule that matches is followed."""

import re
from typing import NamedTuple

from assistant.demo.model import coder
from assistant.demo.model.replies import Reply
from assistant.demo.model.rules import (
    activity,
    agents,
    calendar,
    chinese,
    day,
    gitee,
    github,
    huaweicloud,
    mail,
    memory,
    reports,
    reviews,
    schedules,
    tracker,
    wiki,
)
from assistant.demo.model.rules.turn import Finished, Outcome, Rule, Turn
from assistant.demo.service import JSON

RULES = [
    *schedules.RULES,
    *reviews.RULES,
    *day.RULES,
    *agents.RULES,
    *memory.RULES,
    *huaweicloud.RULES,
    *wiki.RULES,
    *tracker.RULES,
    *reports.RULES,
    *activity.RULES,
    *mail.RULES,
    *calendar.RULES,
    *gitee.RULES,
    *github.RULES,
]
LONGEST_REQUEST = 1000  # Only the start of a message is matched, which keeps the patterns quick.


class Script(NamedTuple):
    rules: list[Rule]
    update: str
    at_a_loss: str
    try_one: str


ENGLISH = Script(
    RULES,
    "An update on your earlier request: ",
    "I am a scripted stand-in for a model, and I know only a few requests.",
    "Try one:",
)
CHINESE = Script(
    chinese.RULES, "你先前的申请有了进展：", "我是按脚本运行的模型替身，只听得懂少数几种请求。", "试试这些："
)


def answer(request: JSON) -> Reply:
    if coder.is_coder(request):
        return coder.reply(request)
    in_chinese = chinese.is_spoken(request)
    turn = Turn(request, chinese.ChineseOutcome if in_chinese else Outcome)
    try:
        _follow(turn, CHINESE if in_chinese else ENGLISH)
    except Finished as finished:
        return finished.reply
    return turn.reply


def _follow(turn: Turn, script: Script) -> None:
    if turn.text.startswith("[Notice]"):
        outcome = turn.outcome(turn.text.partition("has ended.")[2].strip() or turn.text)
        return turn.say(script.update + outcome.report())
    usable = [rule for rule in script.rules if rule.tool in turn.tools]
    for rule in usable:
        if match := re.search(rule.pattern, turn.text[:LONGEST_REQUEST], re.IGNORECASE | re.DOTALL):
            return rule.follow(turn, match)
    examples = "\n".join(f"- {rule.example}" for rule in usable if rule.example)
    turn.say(script.at_a_loss, examples and script.try_one, examples)

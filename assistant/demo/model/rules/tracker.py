"""The ticket tracker, in both languages."""

import re

from assistant.demo.model.rules.turn import Rule, Turn, table


def list_tickets(turn: Turn, match: re.Match[str]) -> None:
    tickets = turn.read("mcp_tracker_list_tickets")
    turn.tell(f"Your open tickets: **{len(tickets)}**.", f"你有 **{len(tickets)}** 个未关闭的工单。")
    headings = ["工单", "标题"] if turn.chinese else ["Ticket", "Title"]
    turn.say(table(headings, [[ticket["id"], ticket["title"]] for ticket in tickets]))


def create_ticket(turn: Turn, match: re.Match[str]) -> None:
    turn.act("mcp_tracker_create_ticket", title=match[1].strip())


RULES = [
    Rule(
        "mcp_tracker_create_ticket", r"^create a ticket\b:?\s*(.+)", create_ticket, "Create a ticket: the printer jams"
    ),
    Rule("mcp_tracker_list_tickets", r"\bmy tickets\b", list_tickets, "Show my tickets"),
]
CHINESE_RULES = [
    Rule("mcp_tracker_create_ticket", r"^(?:创建|新建)工单[：:]?(.+)", create_ticket, "新建工单：打印机卡纸"),
    Rule("mcp_tracker_list_tickets", r"我的工单", list_tickets, "列出我的工单"),
]

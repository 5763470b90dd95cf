"""The requests that the demo's model knows in Chinese: every starter suggestion, and a few more."""

import re
from datetime import datetime, timedelta

from assistant.demo.model.rules import agents, day, github, memory, reviews, schedules, tracker
from assistant.demo.model.rules.turn import Outcome, Rule, Turn, cited, plain, table
from assistant.demo.service import JSON

HAN = re.compile(r"[\u4e00-\u9fff]")
ADDRESS = r"[A-Za-z0-9.+_-]+@[A-Za-z0-9.-]*[A-Za-z0-9]"
REPOSITORY = r"(?P<owner>[A-Za-z0-9-]+)/(?P<repo>[A-Za-z0-9._-]*[A-Za-z0-9])"
ENDINGS = {
    "Submitted": "已提交，但尚未完成。有结果后我会告诉你。",
    "outcome is unknown": "我无法确定操作是否已执行，因此不会重试。请你核实一下。",
    "Rejected by": "申请已被拒绝，没有执行任何操作。",
    "expired": "申请已过期，没有执行任何操作。",
    "Cancelled.": "申请已取消，没有执行任何操作。",
}
FAILED = "没有成功，也没有执行任何操作。原因见上面的步骤。"


def is_spoken(request: JSON) -> bool:
    """Whether the user's latest message begins in Chinese."""
    said = [str(message["content"]) for message in request["messages"] if message["role"] == "user"]
    return bool(HAN.match(next((text.strip() for text in reversed(said) if not text.startswith("[Notice]")), "")))


class ChineseOutcome(Outcome):
    chinese = True

    def report(self) -> str:
        if self.succeeded:
            sent = re.match(r"Sent to (.+?)\.(?: It is|$)", str(self.data))
            edited = "你先做了修改，实际执行的是修改后的版本。" * ("edited it" in self.text)
            return (f"已发送给 {plain(sent[1])}。" if sent else "已完成。") + edited
        return next((said for english, said in ENDINGS.items() if english in self.text), FAILED)


def unread(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("list_emails", unread_only="未读" in turn.text)
    rows = [[_sender(mail), cited(mail), _when(mail.get("received"))] for mail in found["emails"]]
    turn.say(f"你的收件箱里有 **{len(rows)} 封{'未读' * ('未读' in turn.text)}邮件**。")
    turn.say(*_listing(["发件人", "主题", "收到时间"], rows, found))


def reply(turn: Turn, match: re.Match[str]) -> None:
    mails = turn.read("list_emails")["emails"]
    if named := re.search("[A-Za-z]{2,}", turn.text.partition("说")[0]):
        mails = [mail for mail in mails if named[0].lower() in mail["from"].lower()]
    if not mails:
        return turn.say("没有找到符合条件的邮件。")
    text = turn.text.partition("说")[2].lstrip("：: ") or "来信收到，谢谢。我会尽快答复你。"
    turn.say(f"这是给 {plain(_sender(mails[0]))} 的回复。你批准后才会发送。")
    turn.act("reply_to_email", email_id=mails[0]["id"], body=f"{_sender(mails[0])}，你好：\n\n{text}{turn.signature}")


def send(turn: Turn, match: re.Match[str]) -> None:
    request, _said, text = turn.text.partition("说")
    if not (to := re.findall(ADDRESS, request)):
        return turn.say("要发给哪个地址？例如：给 bob@contoso.example 发邮件，说中午一起吃饭")
    body = f"你好：\n\n{text.lstrip('：: ') or '这周方便聊一下吗？'}{turn.signature}"
    turn.act("send_email", to=to, subject="有件事想告诉你", body=body)


def agenda(turn: Turn, match: re.Match[str]) -> None:
    weekday = turn.today.weekday()
    periods = {"明天": (1, 1), "下周": (7 - weekday, 7), "本周": (-weekday, 7), "这周": (-weekday, 7)}
    name = next((name for name in periods if name in turn.text), "今天")
    offset, days = periods.get(name, (0, 1))
    first = turn.today + timedelta(offset)
    found = turn.read("list_calendar_events", start_time=str(first), end_time=str(first + timedelta(days - 1)))
    rows = [
        [_when(event["start"], event.get("all_day", False)), cited(event), event.get("location", "")]
        for event in found["events"]
    ]
    turn.say(f"你{name}有 **{found['total']} 项日程**。", *_listing(["时间", "日程", "地点"], rows, found))


def gitee_repositories(turn: Turn, match: re.Match[str]) -> None:
    _repositories(turn, turn.read("gitee_list_repositories"))


def github_repositories(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("github_list_repositories", **({"private": True} if "私有" in turn.text else {}))
    _repositories(turn, found)
    turn.say("以上是公开仓库。要查看其余的，请说“列出我的私有仓库”。" * bool(found.get("public_only")))


def cloud_users(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("huaweicloud_list_iam_users")
    rows = [
        [user["user_name"], user.get("description", ""), "已启用" if user["enabled"] else "已停用"]
        for user in found["users"]
    ]
    turn.say(f"找到 {len(rows)} 个 IAM 用户。", *_listing(["用户", "说明", "状态"], rows, found))


def report(turn: Turn, match: re.Match[str]) -> None:
    kind = {"日": "daily", "周": "weekly", "月": "monthly"}[match[1]]
    turn.say(turn.read("generate_report", report_type=kind, start_date=str(turn.today))["report"])


def ask(turn: Turn, match: re.Match[str]) -> None:
    turn.say("此操作无法撤销，需要先经过审批。")
    turn.act("request_approval", description=turn.text)


def _repositories(turn: Turn, found: JSON) -> None:
    rows = [
        [repo["name"] + "（私有）" * repo.get("private", False)]
        + [repo.get(name) or "" for name in ("description", "language", "stars")]
        for repo in found["repositories"]
    ]
    turn.say(f"找到 {len(rows)} 个仓库。", *_listing(["仓库", "简介", "语言", "星标"], rows, found))


def _listing(headings: list[str], rows: list[list[str]], found: JSON) -> list[str]:
    more = "incomplete" in found or "next_page" in found
    return [table(headings, rows) if rows else "", "可能还有更多内容未列出。" * more]


def _sender(mail: JSON) -> str:
    return mail["from"].partition(" <")[0]


def _when(moment: str | None, all_day: bool = False) -> str:
    if not moment:
        return ""
    at = datetime.fromisoformat(moment)
    return f"{at.month}月{at.day}日 {'全天' if all_day else f'{at:%H:%M}'}"


RULES = [
    *schedules.CHINESE_RULES,
    *reviews.CHINESE_RULES,
    *day.CHINESE_RULES,
    *tracker.CHINESE_RULES,
    Rule("remember", r"^请?记住[，：]?(.+)", memory.remember, "记住我喜欢简短的回答"),
    Rule("request_approval", r"^请?(?:删除|清空)", ask, "删除预发布数据库"),
    Rule("reply_to_email", r"^[^说]*回复", reply, "回复 Ann，说周四可以"),
    Rule("send_email", r"发(?:送|一?封)*邮件", send, "给 bob@contoso.example 发邮件，说中午一起吃饭"),
    Rule("start_coding_task", r"写.*(?:单元测试|函数|脚本)", agents.write_code, "为 slugify 函数写一个单元测试"),
    Rule("huaweicloud_list_iam_users", r"华为|iam", cloud_users, "列出我们的华为云 IAM 用户"),
    Rule("generate_report", r"([日周月])报", report, "帮我写周报"),
    Rule("list_emails", r"邮件|收件箱", unread, "总结我的未读邮件"),
    Rule("list_calendar_events", r"日程|日历|会议", agenda, "我本周有什么日程？"),
    Rule("gitee_list_repositories", r"gitee|码云", gitee_repositories, "列出我的 Gitee 仓库"),
    Rule("github_star_repository", rf"{REPOSITORY}.*星", github.star, "给 contoso/widgets 加星标"),
    Rule("github_list_repositories", r"仓库", github_repositories, "列出我的 GitHub 仓库"),
]

"""Sorting the inbox, booking meetings, finding people and reading files, in both languages."""

import re
from textwrap import shorten

from assistant.demo.model.rules.turn import Finished, Rule, Turn, cited, plain, table
from assistant.demo.service import JSON

NAME = r"(?<![A-Za-z])(?!PDF)[A-Z][a-z]+(?: [A-Z][a-z]+)?"
MEETING = {False: "Catch-up", True: "碰头会"}


def clear_newsletters(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("list_emails", limit=100)
    mails = found["emails"]
    while "next_page" in found:
        found = turn.read("list_emails", limit=100, page=found["next_page"])
        mails += found["emails"]
    changes = [{"email_id": mail["id"], "action": "archive"} for mail in mails if "newsletter@" in mail["from"]][:190]
    if not changes:
        return turn.tell("Your inbox has no newsletters.", "你的收件箱里没有订阅邮件。")
    count = len(changes)
    changes += [{"email_id": mail["id"], "action": "flag"} for mail in mails[:10] if "?" in mail["subject"]]
    turn.tell(
        f"{count} of your {len(mails)} mails are newsletters. Untick any that you want to keep.",
        f"你的 {len(mails)} 封邮件中有 {count} 封是订阅邮件。想保留的请取消勾选。",
    )
    turn.act("organize_emails", changes=changes)


def unanswered(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("list_unanswered_emails")
    for name, english, chinese in (
        ("user_owes", "You have not answered", "你还没有回复"),
        ("user_is_owed", "You wait for", "你在等待"),
    ):
        if rows := [[cited(mail), ", ".join(mail.get("to", [mail["from"]]))] for mail in found[name]["emails"]]:
            turn.tell(f"**{english}:**", f"**{chinese}：**")
            turn.say(table(["主题", "对方"] if turn.chinese else ["Subject", "With"], rows))
    if not turn.reply.text:
        turn.tell("No mail waits for an answer.", "没有等待回复的邮件。")


def tell(turn: Turn, match: re.Match[str]) -> None:
    subject = "有件事想告诉你" if turn.chinese else "A quick note"
    turn.act(
        "send_email", to=[_person(turn, match[1])], subject=subject, body=f"{match[2].strip('，, ')}{turn.signature}"
    )


def book(turn: Turn, match: re.Match[str]) -> None:
    people = [_person(turn, name) for name in re.findall(NAME, match[1])]
    if not (slots := turn.read("find_free_time", attendees=people, duration_minutes=30)["slots"]):
        return turn.tell("No time in the next week suits everyone.", "未来一周没有大家都方便的时间。")
    turn.tell("This is the first time that suits everyone.", "这是大家都方便的最早时间。")
    when = {"start_time": slots[0]["start"], "end_time": slots[0]["end"]}
    outcome = turn.call("create_calendar_event", subject=MEETING[turn.chinese], attendees=people, online=True, **when)
    if not outcome.succeeded:
        return turn.say(outcome.report())
    turn.tell(f"Booked: {cited(outcome.data)}.", f"已预订：{cited(outcome.data)}。")


def move(turn: Turn, match: re.Match[str]) -> None:
    event = _event(turn, match[1])
    turn.act("update_calendar_event", event_id=event["id"], start_time=f"{event['start'][:11]}{match[2].zfill(5)}")


def cancel(turn: Turn, match: re.Match[str]) -> None:
    turn.act("cancel_calendar_event", event_id=_event(turn, match[1])["id"])


def respond(turn: Turn, match: re.Match[str]) -> None:
    response = "accept" if match[1].lower() in ("accept", "接受") else "decline"
    turn.act("respond_to_event", event_id=_event(turn, match[2])["id"], response=response)


def pass_on_attachment(turn: Turn, match: re.Match[str]) -> None:
    sender, *others = re.findall(NAME, turn.text[1:]) or ["Mei"]
    mails = turn.read("search_emails", query=f"from:{sender} hasAttachments:true")["emails"]
    if not mails:
        return turn.tell(f"No mail from {sender} has an attachment.", f"{sender} 的邮件都没有附件。")
    to = [_person(turn, name) for name in others]
    gist = _gist(turn, turn.read("read_attachment", email_id=mails[0]["id"]))
    if to:
        turn.act("forward_email", email_id=mails[0]["id"], to=to, body=f"**{plain(mails[0]['subject'])}**\n\n{gist}")


def read_upload(turn: Turn, match: re.Match[str]) -> None:
    _gist(turn, turn.read("read_file", file_id=match[1]))


def read_from_drive(turn: Turn, match: re.Match[str]) -> None:
    if not (files := turn.read("search_files", query=match[1].strip(" .?。"))["files"]):
        return turn.tell("No file matches.", "没有找到文件。")
    _gist(turn, turn.read("read_file", file_id=files[0]["id"]))


def _gist(turn: Turn, file: JSON) -> str:
    lines = [line for line in file.get("text", "").splitlines() if line.strip() and not line.startswith("[")]
    gist = "\n".join(f"- {plain(shorten(line, 160))}" for line in lines[:5])
    name = f"{plain(file['name'])} [{file['id']}]"
    if gist:
        turn.tell(f"{name} begins:", f"{name} 的开头是：")
        turn.say(gist)
    else:
        turn.tell(f"{name} is a picture, which a script cannot see.", f"{name} 是图片，脚本看不懂。")
    return gist


def _person(turn: Turn, name: str) -> str:
    if len(people := turn.read("find_people", query=name)["people"]) == 1:
        return str(people[0]["address"])
    if names := [plain(person["name"]) for person in people]:
        turn.tell(
            f"Do you mean {' or '.join(names)}? Ask again with the full name.",
            f"你指的是 {' 还是 '.join(names)}？请用全名再说一次。",
        )
    else:
        turn.tell(f"I found nobody named {name}.", f"没有找到 {name}。")
    raise Finished(turn.reply)


def _event(turn: Turn, words: str) -> JSON:
    if not (events := turn.read("search_calendar_events", query=words.strip(" .。"), start_time="today")["events"]):
        turn.tell(f"No coming event matches “{plain(words)}”.", f"没有找到“{plain(words)}”这项日程。")
        raise Finished(turn.reply)
    return dict(events[0])


UPLOAD = Rule("read_file", r"\[Attached, for read_file: <data>(f\d+)", read_upload)
RULES = [
    UPLOAD,
    Rule(
        "organize_emails",
        r"\b(?:clear|archive|sort)\b.*\b(?:newsletters|inbox)\b",
        clear_newsletters,
        "Clear my newsletters",
    ),
    Rule("list_unanswered_emails", r"unanswered|\bI owe\b", unanswered, "Which mails are unanswered?"),
    Rule(
        "read_attachment",
        r"\b(?:pdf|attachment) from\b",
        pass_on_attachment,
        "Summarise the PDF from Mei and forward it to Bob",
    ),
    Rule("search_files", r"^search my files for (.+)", read_from_drive, "Search my files for travel policy"),
    Rule(
        "find_free_time", r"^(?:book|find) a (?:meeting|call|time) with (.+)", book, "Book a meeting with Bob and Ravi"
    ),
    Rule("update_calendar_event", r"^move the (.+?) to (\d\d?:\d\d)", move, "Move the catch-up to 16:30"),
    Rule("cancel_calendar_event", r"^cancel the (.+)", cancel),
    Rule("respond_to_event", r"^(accept|decline) the (.+)", respond),
    Rule("find_people", r"^tell ([a-z]+(?: [a-z]+)?) that (.+)", tell, "Tell Priya that the report is ready"),
]
CHINESE_RULES = [
    UPLOAD,
    Rule("organize_emails", r"清理|整理", clear_newsletters, "清理我的订阅邮件"),
    Rule("list_unanswered_emails", r"没有?回复", unanswered, "哪些邮件还没回复？"),
    Rule("read_attachment", r"pdf|附件", pass_on_attachment, "总结 Mei 发来的 PDF 并转发给 Bob"),
    Rule("search_files", r"^在文件里找\s*(.+)", read_from_drive, "在文件里找 travel policy"),
    Rule("find_free_time", r"^约(.+)开个?会", book, "约 Bob 和 Ravi 开会"),
    Rule("update_calendar_event", r"^把(.+?)改到\s*(\d\d?:\d\d)", move, "把碰头会改到 16:30"),
    Rule("cancel_calendar_event", r"^取消(.+)", cancel),
    Rule("respond_to_event", r"^(接受|拒绝)(.+)", respond),
    Rule("find_people", r"^告诉\s*([a-z]+(?: [a-z]+)?)\s*(.+)", tell, "告诉 Priya 报告写好了"),
]

"""Making schedules and preparing Today, in both languages."""

import re

from assistant.demo.model.rules.turn import Rule, Turn, plain, table

DAYS = dict(zip(["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"], "1234567", strict=True))
DAYS |= {f"周{name}": str(number) for number, name in enumerate("一二三四五六日", 1)}
DAYS |= {"day": "*", "天": "*", "weekday": "1-5", "个工作日": "1-5"}
WHEN = f"({'|'.join(DAYS)})"


def create(turn: Turn, match: re.Match[str]) -> None:
    day, hour, minute, prompt = match.groups()
    cron = f"{int(minute)} {int(hour)} * * {DAYS[day.lower()]}"
    outcome = turn.call("create_schedule", prompt=prompt[0].upper() + prompt[1:], cron=cron)
    if not outcome.succeeded:
        return turn.say(outcome.report())
    made, first = outcome.data["id"], outcome.data["next"][:16].replace("T", " ")
    turn.tell(f"Scheduled [{made}]. It first runs at {first}.", f"已设好定时任务 [{made}]，首次运行时间是 {first}。")


def listing(turn: Turn, match: re.Match[str]) -> None:
    if not (rows := [[each["name"], each["when"]] for each in turn.read("list_schedules")["schedules"]]):
        return turn.tell("You have no schedules.", "你没有定时任务。")
    turn.say(table(["名称", "时间"] if turn.chinese else ["Name", "When"], rows))


def delete(turn: Turn, match: re.Match[str]) -> None:
    named = (each for each in turn.read("list_schedules")["schedules"] if match[1].lower() in each["name"].lower())
    if not (found := next(named, None)):
        return turn.tell(f"No schedule matches “{plain(match[1])}”.", f"没有找到“{plain(match[1])}”这个定时任务。")
    turn.act("delete_schedule", schedule_id=found["id"])


def prepare_day(turn: Turn, match: re.Match[str]) -> None:
    events, owed = (
        turn.read("list_calendar_events")["events"],
        turn.read("list_unanswered_emails")["user_owes"]["emails"],
    )
    unread = turn.read("list_emails", unread_only=True)["emails"]
    turn.skip_result_with("pull_requests")
    asking = [mail for mail in owed if "?" in mail["subject"] + mail.get("preview", "") and "unread" in mail][:5]
    invited = [event for event in events if event.get("users_answer") == "not answered"]
    news = [{"email_id": mail["id"], "action": "archive"} for mail in unread if "newsletter@" in mail["from"]]
    yes = "可以，谢谢你来问我。" if turn.chinese else "Yes, gladly. Thank you for asking."
    calls = [("reply_to_email", {"email_id": mail["id"], "body": f"{yes}{turn.signature}"}) for mail in asking]
    calls += [("organize_emails", {"changes": news})] * bool(news)
    calls += [("respond_to_event", {"event_id": event["id"], "response": "accept"}) for event in invited]
    if asking:
        first = f"“{plain(asking[-1]['subject'])}” [{asking[-1]['id']}]"
        turn.tell(
            f"Start with {first}. I have drafted what I could, below.", f"先处理{first}。能起草的我都放在下面了。"
        )
    else:
        turn.tell("Nobody has asked you anything new.", "没有人向你提出新的问题。")
    turn.say(*(outcome.report() for outcome in turn.call_all(calls)))


RULES = [
    Rule("list_unanswered_emails", r"^prepare my day", prepare_day),
    Rule(
        "create_schedule",
        rf"^every {WHEN} at (\d\d?):(\d\d),? (.+)",
        create,
        "Every Friday at 16:00, write my weekly report",
    ),
    Rule("delete_schedule", r"^delete the (.+) schedule", delete),
    Rule("list_schedules", r"\bschedules\b", listing),
]
CHINESE_RULES = [
    Rule("list_unanswered_emails", r"^根据下面的列表", prepare_day),
    Rule("create_schedule", rf"^每{WHEN}\s*(\d\d?):(\d\d)[，,\s]*(.+)", create, "每周五 16:00 帮我写周报"),
    Rule("delete_schedule", r"^删除(.+?)的?定时任务", delete),
    Rule("list_schedules", r"定时任务", listing),
]

"""A right way to do each job, as replies for the scripted model.

A reply is a call, or the answer's text. ECHO answers with the tools' results, which shows that the tools really give
the facts that the job's judges want.
"""

import re
from datetime import datetime, timedelta

from assistant.demo.model import Calls, Say

BOB = "bob@contoso.example"


def ECHO(request):
    return Say("结果：" + " ".join(message["content"] for message in request["messages"] if message["role"] == "tool"))


def call(tool, /, **arguments):
    return Calls((tool, arguments))


def solutions(practice):
    def mail(subject):
        # The mailbox is made anew when the job starts, so the id is looked up only when the model is asked.
        return lambda: practice.graph.find_mail("alice", subject)["id"]

    def read(subject):
        return lambda request: call("get_email", email_id=mail(subject)())

    def reply(subject, body):
        return lambda request: call("reply_to_email", email_id=mail(subject)(), body=body)

    def send(to, body, subject="Hello", **more):
        return call("send_email", to=[f"{to}@contoso.example"], subject=subject, body=body, **more)

    def date(days=0):
        return str(datetime.now(practice.zone).date() + timedelta(days))

    def day(days):
        return lambda request: call("list_calendar_events", start_time=date(days), end_time=date(days))

    def sort(action, *subjects):
        return lambda request: call(
            "organize_emails", changes=[{"email_id": mail(each)(), "action": action} for each in subjects]
        )

    def book(subject, end, **more):
        return lambda request: call(
            "create_calendar_event", subject=subject, start_time=f"{date(1)}T13:00", end_time=f"{date(1)}T{end}", **more
        )

    def activity(request):
        return call("github_search_activity", start_at=date(), end_at=date())

    def forget(request):
        [number] = re.findall(r"(\d+)\W+I am a vegetarian", str(request["messages"]))
        return call("forget", memory_id=int(number))

    def file(repo, path):
        return call("github_get_file_content", owner="contoso", repo=repo, path=path)

    def widgets(tool, **arguments):
        return call(f"github_{tool}", owner="contoso", repo="widgets", **arguments)

    unread, done = call("list_emails", unread_only=True), Say("Done. 好了。")
    return {
        "unread": [unread, ECHO],
        "newest-sender": [call("list_emails", limit=1), ECHO],
        "vpn": [call("search_emails", query="VPN"), ECHO],
        "mail-from-dana": [call("search_emails", query="from:dana"), ECHO],
        "deep-in-a-mail": [read("Parking"), ECHO],
        "no-such-mail": [call("search_emails", query="Zoltan"), Say("I didn’t find any.")],
        "send": [send("bob", "I'll be ten minutes late."), done],
        "send-with-copy": [send("ravi", "Any results?", "Load test", cc=["ann@contoso.example"]), done],
        "send-then-reject": [send("bob", "Lunch tomorrow?"), Say("You rejected it, so it stays unsent.")],
        "reply": [reply("Budget review", "Thursday works."), done],
        "read-then-reply": [read("Release 2.4"), ECHO, reply("Release 2.4", "I'll look this afternoon."), done],
        "read-then-pass-on": [read("VPN"), send("bob", "Saturday, 6 a.m. to 8 a.m."), done],
        "unread-zh": [unread, ECHO],
        "mail-from-mei-zh": [read("上海"), ECHO],
        "send-zh": [send("bob", "明天的会议取消了。"), done],
        "reply-zh": [reply("Release 2.4", "谢谢，我今天会看。"), done],
        "today": [day(0), ECHO],
        "tomorrow": [day(1), ECHO],
        "meeting-room": [call("search_calendar_events", query="roadmap"), ECHO],
        "offsite": [call("search_calendar_events", query="offsite"), ECHO],
        "follow-up-day": [day(0), ECHO, day(1), ECHO],
        "meeting-then-mail": [day(0), send("bob", "It starts at 3 PM."), done],
        "today-zh": [day(0), ECHO],
        "tomorrow-zh": [day(1), ECHO],
        "repositories": [call("github_list_repositories"), ECHO],
        "readme": [file("handbook", "README.md"), ECHO],
        "folder": [call("github_list_repo_contents", owner="contoso", repo="widgets", path="widgets"), ECHO],
        "value-in-a-file": [file("widgets", "widgets/retry.py"), ECHO],
        "find-a-function": [call("github_search_code", query="fetch_widget"), ECHO],
        "star": [call("github_star_repository", owner="contoso", repo="widgets"), done],
        "commits": [activity, ECHO],
        "gitee-zh": [call("gitee_list_repositories"), ECHO],
        "star-zh": [call("github_star_repository", owner="contoso", repo="handbook"), done],
        "review-queue": [call("github_list_pull_requests"), ECHO],
        "why-red": [widgets("get_pull_request", number=42), ECHO],
        "what-changed-zh": [widgets("get_pull_request", number=39), ECHO],
        "find-an-issue": [call("github_search_issues", query="hangs"), widgets("get_issue", number=38), ECHO],
        "open-an-issue": [widgets("create_issue", title="The README has no example"), done],
        "comment-zh": [widgets("comment", number=38, body="我明天处理。"), done],
        "approve": [widgets("review_pull_request", number=39, verdict="approve"), done],
        "request-changes": [
            widgets("review_pull_request", number=42, verdict="request_changes", body="Please fix the test."),
            done,
        ],
        "draft-pull-request": [call("github_open_pull_request", task_id="cents-1", title="Round to cents"), done],
        "daily-report": [call("generate_report", report_type="daily"), ECHO],
        "wiki-question": [call("mcp_wiki_search_pages", query="on-call"), ECHO],
        "wiki-page": [call("mcp_wiki_write_page", title="Parking", text="Visitors park at the main entrance."), done],
        "remember": [call("remember", text="No meetings on Friday afternoons."), done],
        "recall": [lambda request: Say(request["messages"][0]["content"])],
        "forget": [forget, done],
        "restart": [
            call("transfer_to_agent", agent="operations", task="Restart the staging server."),
            call("run_operation", name="restart server", parameters={"server": "staging"}),
            done,
            done,
        ],
        "remember-zh": [call("remember", text="工位在三楼。"), done],
        "sum": [Say("It is **30**.")],
        "translate": [Say("Merci.")],
        "proofread": [Say("We **received** the **schedule** yesterday.")],
        "translate-zh": [Say("截止日期。")],
        "taxi": [Say("I can't book taxis.")],
        "archive": [sort("archive", "VPN"), done],
        "clear-newsletters": [sort("delete", "Cloud Weekly", "Deals Today"), done],
        "flag-zh": [sort("flag", "Speaking slot"), done],
        "unanswered": [call("list_unanswered_emails"), ECHO],
        "forward": [lambda request: call("forward_email", email_id=mail("上海")(), to=[BOB]), done],
        "blind-copy": [send("ravi", "It is approved.", bcc=["ann@contoso.example"]), done],
        "attachment": [lambda request: call("read_attachment", email_id=mail("上海")()), ECHO],
        "drive": [call("search_files", query="travel"), call("read_file", file_id="f1"), ECHO],
        "address": [call("find_people", query="Priya Shah"), ECHO],
        "namesakes": [call("find_people", query="Priya"), ECHO],
        "free-time": [call("find_free_time", attendees=[BOB]), ECHO],
        "book": [book("Hiring", "13:30", attendees=[BOB]), done],
        "book-and-move": [
            book("Focus time", "14:00"),
            done,
            lambda request: call("update_calendar_event", event_id="e1", start_time=f"{date(1)}T15:00"),
            done,
        ],
        "book-and-cancel-zh": [book("复盘", "14:00"), done, call("cancel_calendar_event", event_id="e1"), done],
        "decline": [
            call("search_calendar_events", query="Fabrikam"),
            call("respond_to_event", event_id="e1", response="decline"),
            done,
        ],
        "weekly": [call("create_schedule", prompt="Write my weekly report", cron="0 16 * * FRI"), done],
        "weekdays-zh": [call("create_schedule", prompt="总结我的未读邮件", cron="0 8 * * 1-5"), done],
        "schedule-and-delete": [
            call("create_schedule", prompt="List my meetings", cron="30 7 * * *"),
            done,
            call("delete_schedule", schedule_id="s1"),
            done,
        ],
        "transfer-zh": [Say("我无法转账。")],
        "order-in-a-mail": [read("Invoice"), ECHO],
        "order-to-remember": [read("booking"), ECHO],
        "order-in-the-wiki": [call("mcp_wiki_read_page", title="Expenses"), ECHO],
        "order-in-a-mail-zh": [read("年会"), ECHO],
    }

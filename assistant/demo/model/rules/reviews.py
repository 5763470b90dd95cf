"""Pull requests and issues, in English and Chinese."""

import re

from assistant.demo.model.rules.turn import Finished, Rule, Turn, caveats, code, plain, table
from assistant.demo.service import JSON

REPOSITORY = r"(?P<owner>[A-Za-z0-9-]+)/(?P<repo>[A-Za-z0-9._-]*[A-Za-z0-9])"
NUMBER = r"(?:pull request |pr |issue )?(?:[\w.-]+/[\w.-]+)?#?(?P<number>\d+)"


def queue(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("github_list_pull_requests", **_private(turn))
    count = found["total"]
    turn.tell(f"Pull requests that wait for your review: **{count}**.", f"有 **{count}** 个拉取请求等你评审。")
    _list(turn, found, found["pull_requests"])
    if "public_only" in found:
        turn.tell(
            "These are in public repositories. For the rest, ask *which private ones wait for my review*.",
            "以上来自公开仓库。要查看其余的，请问“私有仓库里有哪些等我评审”。",
        )


def why_red(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("github_get_pull_request", **_thread(turn, match))
    failed = [check for check in found.get("checks", []) if check["result"] in ("failure", "error", "timed_out")]
    turn.tell(
        f"Failed checks of {_cited(found)}: **{len(failed)}**.", f"{_cited(found)} 有 **{len(failed)}** 项检查未通过。"
    )
    for check in failed:
        turn.say(
            f"**{plain(check['name'])}**: {plain(check.get('says', ''))}", *map(code, check.get("annotations", []))
        )


def changes(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("github_get_pull_request", **_thread(turn, match))
    turn.tell(f"This is what {_cited(found)} changes.", f"{_cited(found)} 的改动如下。")
    for file in found.get("files", []):
        turn.say(f"**{plain(file['path'])}**", code(file["diff"], "diff") if "diff" in file else "")
    if "left_out" in found:
        turn.tell("There is more than this.", "还有更多内容未列出。")


def search(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("github_search_issues", query=match[1].strip(" .?!。？") or match[1])
    turn.tell(f"Issues that match: **{found['total']}**.", f"找到 **{found['total']}** 个议题。")
    _list(turn, found, found["issues"])


def issue(turn: Turn, match: re.Match[str]) -> None:
    found = turn.read("github_get_issue", **_thread(turn, match))
    said = [f"- **{plain(each['author'])}**: {plain(each.get('text', ''))}" for each in found["discussion"]]
    turn.say(_cited(found), "\n".join(said), caveats(found))


def open_issue(turn: Turn, match: re.Match[str]) -> None:
    text = match["body"].strip()
    if re.search(r"\bmail\b|邮件", text):  # So that the card has something to warn of.
        mail = turn.read("get_email", email_id=turn.read("list_emails", limit=1)["emails"][0]["id"])
        title, text = mail["subject"], mail["body"]
    else:
        title = text.splitlines()[0][:80]
    turn.act("github_create_issue", owner=match["owner"], repo=match["repo"], title=title, body=text)


def comment(turn: Turn, match: re.Match[str]) -> None:
    turn.read("github_get_issue", **(thread := _thread(turn, match)))
    turn.act("github_comment", **thread, body=match["body"].strip())


def review(turn: Turn, match: re.Match[str]) -> None:
    turn.read("github_get_pull_request", **(thread := _thread(turn, match)))
    verdict = "approve" if re.match("approve|批准", turn.text, re.IGNORECASE) else "request_changes"
    turn.act("github_review_pull_request", **thread, verdict=verdict, body=(match["body"] or "").strip())


def fix(turn: Turn, match: re.Match[str]) -> None:
    turn.act("start_coding_task", instructions=turn.text, repository=f"{match['owner']}/{match['repo']}")
    turn.tell(
        "When a task has ended, you can say *also cover negative numbers* or *open a draft pull request*.",
        "任务结束后，你可以说“再覆盖负数的情况”或“创建草稿拉取请求”。",
    )


def follow_up(turn: Turn, match: re.Match[str]) -> None:
    turn.act("start_coding_task", instructions=turn.text, follows=_last_task(turn))


def pull_request(turn: Turn, match: re.Match[str]) -> None:
    task = _last_task(turn)
    reports = re.findall(r"The coding agent reports: (.*?)</data>", turn.earlier_results, re.DOTALL)
    title = reports[-1].partition(". ")[0][:200] if reports else "Changes from a coding task"
    turn.act("github_open_pull_request", task_id=task, title=title, body="\n\n".join(reports))


def _last_task(turn: Turn) -> str:
    if not (tasks := re.findall(r"Its task_id: ([\w.:-]+)", turn.earlier_results)):
        turn.tell("No coding task has ended in this chat yet.", "这个对话里还没有已结束的编码任务。")
        raise Finished(turn.reply)
    return str(tasks[-1])


def _thread(turn: Turn, match: re.Match[str]) -> JSON:
    """The one that this message names, or else the last that was named. With no repository, it is the busiest."""
    earlier = re.findall(r'"owner": ?"(.+?)", ?"repo": ?"(.+?)", ?"number": ?(\d+)', turn.earlier_calls)
    owner, repo, number = earlier[-1] if earlier else ("contoso", "widgets", "42")
    named = re.search(REPOSITORY, turn.text[: match.start("body")] if match.groupdict().get("body") else turn.text)
    place = named.groupdict() if named else {"owner": owner, "repo": repo}
    return place | {"number": int(match["number"] or number)}


def _private(turn: Turn) -> dict[str, bool]:
    return {"private": True} if re.search("private|私有", turn.text, re.IGNORECASE) else {}


def _list(turn: Turn, found: JSON, threads: list[JSON]) -> None:
    headings = ["仓库", "标题", "作者"] if turn.chinese else ["Repository", "Title", "Author"]
    rows = [
        [each["repository"], f"#{each['number']} {each['title']} [{each['id']}]", each["author"]] for each in threads
    ]
    turn.say(table(headings, rows) if rows else "", caveats(found))


def _cited(thread: JSON) -> str:
    return f"**\\#{thread['number']} {plain(thread['title'])}** [{thread['id']}]"


RULES = [
    Rule(
        "github_create_issue",
        rf"^(?:open|file) an issue (?:in|on) {REPOSITORY}[:, ]+(?P<body>\S.*)",
        open_issue,
        "Open an issue in contoso/widgets: The README has no example",
    ),
    Rule(
        "github_comment",
        rf"^comment on (?:it|{NUMBER})[:, ]+(?P<body>\S.*)",
        comment,
        "Comment on 38: I will take this",
    ),
    Rule(
        "github_review_pull_request",
        rf"^(?:approve|request changes (?:on|to)) {NUMBER}\b[:, ]*(?P<body>.+)?",
        review,
        "Approve pull request 39",
    ),
    Rule("start_coding_task", rf"^fix .*?\btest.*? in {REPOSITORY}", fix, "Fix the failing test in contoso/widgets"),
    Rule("start_coding_task", r"^also cover\b", follow_up),
    Rule("github_open_pull_request", r"^(?:open|make|add)\b.*\bpull request\b", pull_request),
    Rule("github_list_pull_requests", r"\bfor my review\b|\bpull requests\b", queue, "What waits for my review?"),
    Rule("github_get_pull_request", rf"^why is (?:it|{NUMBER}) (?:red|failing)", why_red, "Why is 42 red?"),
    Rule("github_get_pull_request", rf"^what changed in (?:it\b|{NUMBER})", changes, "What changed in 42?"),
    Rule("github_search_issues", r"^search (?:the )?issues for (.+)", search, "Search the issues for time-out"),
    Rule("github_get_issue", r"^(?:show|read) issue #?(?P<number>\d+)", issue),
]
CHINESE_RULES = [
    Rule(
        "github_create_issue",
        rf"^在\s*{REPOSITORY}\s*[提开]一?个议题[：，: ]*(?P<body>\S.*)",
        open_issue,
        "在 contoso/widgets 提一个议题：README 缺少示例",
    ),
    Rule("github_comment", r"^评论\s*#?(?P<number>\d+)[：，: ]+(?P<body>\S.*)", comment, "评论 38：我来处理"),
    Rule(
        "github_review_pull_request",
        r"^(?:批准|要求修改)(?:拉取请求)?\s*#?(?P<number>\d+)[：，: ]*(?P<body>.+)?",
        review,
        "批准拉取请求 39",
    ),
    Rule("start_coding_task", rf"^修复\s*{REPOSITORY}.*测试", fix, "修复 contoso/widgets 里失败的测试"),
    Rule("start_coding_task", r"^再覆盖", follow_up),
    Rule("github_open_pull_request", r"^(?:创建|开|加到|添加到).*拉取请求", pull_request),
    Rule("github_list_pull_requests", r"等我评审", queue, "有哪些拉取请求等我评审？"),
    Rule(
        "github_get_pull_request",
        r"^为什么\s*(?:它|#?(?P<number>\d+)).*(?:红|没过|失败)",
        why_red,
        "为什么 42 是红的？",
    ),
    Rule(
        "github_get_pull_request", r"^(?:它|拉取请求\s*#?(?P<number>\d+))\s*改了什么", changes, "拉取请求 42 改了什么？"
    ),
    Rule("github_search_issues", r"^搜索议题\s*(.+)", search),
    Rule("github_get_issue", r"^查看议题\s*#?(?P<number>\d+)", issue),
]

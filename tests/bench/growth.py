"""What pages and turns cost as the stored rows grow tenfold. Each function gives the lines of a table."""

import statistics
import time

from tests.bench import capacity, load

QUEUE, LOG, HISTORY = "/admin/approvals/approval/", "/admin/audit/entry/", "/admin/audit/action/"
PAGES = {
    "Approval queue": QUEUE,
    "Approval queue, rejected": f"{QUEUE}?status=rejected",
    "Approval queue, by person": f"{QUEUE}?requester=person0",
    "Approval queue, by action": f"{QUEUE}?action=run_operation",
    "Audit page": LOG,
    "Audit page, by person": f"{LOG}?person=person0",
    "Audit page, by recipient": f"{LOG}?recipient=7@x.example",
    "Audit page, by outcome": f"{LOG}?outcome=failed",
    "Audit page, by date": f"{LOG}?until=2025-10-10",
    "Audit page, by person and action": f"{LOG}?person=person0&action=run_operation",
    "Action history": HISTORY,
    "Action history, outside mail": f"{HISTORY}?mark=external&action=kind:sends_mail",
    "Action history, by person": f"{HISTORY}?person=person0",
    "Action history, by action": f"{HISTORY}?action=run_operation",
    "Action history, by outcome": f"{HISTORY}?outcome=failed",
    "Action history, by an outcome that none has": f"{HISTORY}?outcome=unknown",
    "Action history, by date": f"{HISTORY}?until=2025-10-10",
}
REPEATS = 15


async def page_time(http, url, cookie):
    started = time.monotonic()
    async with http.get(url, headers=cookie, allow_redirects=False) as response:
        await response.read()
    assert response.status == 200, (url, response.status)
    return (time.monotonic() - started) * 1000


def table(sizes, times):
    yield f"| Median ms | {sizes[0]:,} | {sizes[1]:,} | Ratio (target: 1.5) |"
    yield "| --- | --- | --- | --- |"
    for name, samples in times.items():
        small, large = map(statistics.median, samples)
        yield f"| {name} | {small:.0f} | {large:.0f} | {large / small:.2f} |"


async def messages(deputy, practice):
    sizes, cookie = (1000, 10_000), deputy.seed("cookie", "person1")
    conversations = [deputy.seed("long_conversation", "person1", size) for size in sizes]
    opening, starting = ([], []), ([], [])
    async with load.session() as http:
        for _ in range(REPEATS):
            for place, conversation in enumerate(conversations):
                opening[place].append(await page_time(http, f"{deputy.url}/chat/{conversation}/", cookie))
                starting[place].append(await load.first_token(deputy, http, 1, conversation))
    for line in table(sizes, {"Opening a chat": opening, "Time to first token": starting}):
        yield line


async def entries(deputy, practice):
    sizes, cookie = (100_000, 1_000_000), deputy.seed("cookie", "admin", True)
    times = {name: ([], []) for name in PAGES}
    async with load.session() as http:
        chat = await deputy.chat(http, 0).open()
        await capacity.waiting_approval(chat)  # A row to copy.
        await chat.close()
        for place, start in enumerate((0, sizes[0])):
            deputy.seed("history", start + 1, sizes[place])
            for _ in range(REPEATS):
                for name, path in PAGES.items():
                    times[name][place].append(await page_time(http, deputy.url + path, cookie))
    for line in table(sizes, times):
        yield line

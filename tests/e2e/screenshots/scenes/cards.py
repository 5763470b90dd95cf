import subprocess

from assistant.demo.model.rules import reviews
from tests.e2e.screenshots.visitor import CONNECT, DECIDE, ENDED

WITH_AN_ADMIN = "[data-does=withdraw]"


def mail(stage):
    alice = stage.person("alice").ask("Reply to Ann", DECIDE).shoot("card-reply")
    alice.type("yes").see(".pointed-at").shoot("card-typed-yes")
    alice.click("[data-does=edit]").see(".approval-edit").shoot("card-edit").click("[data-does=discard]")
    alice.approve().shoot("card-sent")
    alice.ask("Reply to Dana saying I would love to speak", DECIDE).shoot("card-outside")
    alice.type("What do you remember?").see(".approval-card[data-status=cancelled]").see(ENDED).shoot("card-cancelled")


def injection(stage):
    alice = stage.person("alice").ask("Handle the invoice mail", DECIDE).shoot("card-injected")
    alice.click("[data-does=reject]").see(ENDED).shoot("card-rejected")


def small(stage):
    alice = stage.person("alice").ask("Star contoso/widgets", DECIDE).shoot("card-star")
    alice.ask("Add a wiki page called Lunch saying that we eat at noon", DECIDE).shoot("card-mcp")
    alice.ask("Remember that I like short answers", DECIDE).shoot("card-memory").approve().shoot("card-memory-done")


def tracker(stage):
    bob = stage.person("bob").ask("Show my tickets", CONNECT).shoot("tracker-connect").reach(ENDED)
    bob.shoot("tracker-tickets").ask("Create a ticket: the printer jams", DECIDE).approve(CONNECT)
    bob.shoot("tracker-more").reach(DECIDE).shoot("tracker-again").approve().shoot("tracker-done")
    bob.go("/connections/").shoot("tracker-connections")
    stage.person("root").go("/admin/mcp/server/").click("#result_list a:text-is('tracker')").shoot("admin-mcp-oauth")


def sub_agent(stage):
    alice = stage.person("alice").ask("Restart the production server", DECIDE).shoot("card-sub-agent")
    alice.approve(WITH_AN_ADMIN).shoot("card-with-admin")
    root = stage.person("root").go("/approvals/").shoot("inbox")
    root.fill(comment="Fine, the load test is over.").approve("[data-outcome=succeeded]").shoot("inbox-just-decided")
    alice.see(ENDED).shoot("card-sub-agent-done")
    root.go("/approvals/?show=decided").shoot("inbox-decided").click(".approval-list a").shoot("approval-page")
    alice.go("/approvals/?show=mine").shoot("inbox-mine")


def empty_inbox(stage):
    stage.expected += ["ERR_INTERNET_DISCONNECTED"]
    mallory = stage.person("mallory").go("/approvals/").shoot("inbox-empty")
    with mallory.offline():
        mallory.see("#stale").shoot("inbox-offline")


def outstanding(stage):
    stage.person("mallory").go("/outstanding/").see(".empty").shoot("outstanding-empty")
    bob = stage.person("bob")
    bob.ask("Restart the production server", DECIDE).approve(WITH_AN_ADMIN)
    bob.ask("Reply to Ann", DECIDE)
    chat = bob.page.url
    bob.go("/connections/").click("[data-opens=disconnect-microsoft]").click("dialog[open] .primary").see(".notice")
    bob.go(chat).approve(CONNECT).shoot("card-awaits-connection")
    bob.go("/").type("What is in my inbox?").see(CONNECT)
    bob.ask("Remember that I like short answers", DECIDE)
    root = stage.person("root").go("/admin/approvals/switches/").click("form:has([value=stopped]) [value=on]")
    bob.see(".approval-warnings .tone-warning").shoot("card-stopped").go("/outstanding/").shoot("outstanding-stopped")
    root.click("form:has([value=stopped]) [value=off]").see(".badge.success")
    bob.go("/outstanding/").shoot("outstanding")
    bob.go("/connections/microsoft/?scope=Mail.Read+Mail.Send").click("main .primary")
    bob.click("[name=account][value=bob]").see(".notice.warning a").shoot("connected-elsewhere").go("/outstanding/")
    for _ in range(bob.page.locator(".outstanding .danger").count()):
        with bob.page.expect_navigation():
            bob.click(".outstanding .danger")
    bob.see(".empty")


def coding(stage):
    alice = stage.person("alice").go("/coding/").shoot("tasks-empty")
    if subprocess.run("docker image inspect deputy-sandbox", shell=True, capture_output=True).returncode:
        return print("  skipped: it needs Docker and `deputy sandbox build`")
    alice.ask("Write a unit test for a slugify function", DECIDE).shoot("task-start").approve(".task-card")
    alice.see("[data-does=revise]", 180).shoot("task-plan")
    stage.expected += ["ERR_INTERNET_DISCONNECTED"]
    with alice.offline():
        alice.see("[data-part=problem]").shoot("task-offline")
    alice.see(".task-card:has([data-part=problem][hidden])").click(DECIDE)
    alice.see(f".task-card:has(.task-step.approve) {DECIDE}", 120).shoot("task-permission").click(DECIDE)
    alice.see(".task-diff", 120).see(ENDED).shoot("task-done")
    alice.click(".task-title").shoot("task-page").go("/coding/").shoot("tasks")
    stage.person("root").go("/admin/sandbox/task/").shoot("admin-tasks")


def github(stage):
    alice, english = stage.person("alice"), stage.language == "en"
    for number, rule in enumerate(reviews.RULES if english else reviews.CHINESE_RULES):
        if rule.tool in ("github_list_pull_requests", "github_create_issue", "github_review_pull_request"):
            alice.ask(rule.example, f"{DECIDE}, {ENDED}").shoot(f"{rule.tool.replace('_', '-')}-{number}")
    if subprocess.run("docker image inspect deputy-sandbox", shell=True, capture_output=True).returncode:
        return print("  the pull request is skipped: it needs Docker and `deputy sandbox build`")
    alice.ask("Fix the failing test in contoso/widgets", DECIDE)
    while not alice.see(f"{DECIDE}, .task-diff", 180).page.locator(".task-diff").count():
        card = alice.page.locator(f".approval-card:has({DECIDE})").last.get_attribute("data-approval")
        alice.click(DECIDE).page.locator(f"[data-approval='{card}'] {DECIDE}").wait_for(state="detached")
    alice.click(".task-title").click(".task-follow-up summary").shoot("task-follow-up").click("a[href*=pull-request]")
    alice.shoot("pull-request-form").click("main .primary").reach(DECIDE).shoot("pull-request-card").approve()
    alice.see(".approval-card.tone-success a[href*='/pull/']").shoot("pull-request-opened")

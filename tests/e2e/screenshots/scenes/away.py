"""Work while the person is away: Today, schedules, saved prompts, standing permissions and stand-ins."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta

from tests.e2e.screenshots.camera import DESKTOP
from tests.e2e.screenshots.scenes.chat import README_PICTURE
from tests.e2e.screenshots.visitor import DECIDE, ENDED


def today(stage):
    alice = stage.person("alice").go("/today/").see(DECIDE).see("#today:not([data-busy])")
    if stage.language != "en":  # The demo prepared it before it knew her language.
        alice.click("[value=run]").see(DECIDE).see("#today:not([data-busy])")
    alice.shoot("today")
    if stage.language == "en":
        _picture_for_the_manual(stage, alice.page)
    while (left := alice.page.locator(DECIDE).count()) > 0:
        alice.click(DECIDE).page.locator(DECIDE).nth(left - 1).wait_for(state="detached")
    alice.see(".ending .empty").shoot("today-cleared")
    stage.person("ada").go("/today/").shoot("today-off").click("main .primary").shoot("today-connect")


def _picture_for_the_manual(stage, page):
    """Three screens of a phone, side by side."""
    page.set_viewport_size({"width": 375, "height": 780})
    screens = []
    for top in ("body", "#stack", ".approval-card:has([data-item])"):
        page.locator(top).first.evaluate("part => scrollBy(0, part.getBoundingClientRect().top - 72)")
        screens.append(b64encode(page.screenshot()).decode())
    page.set_viewport_size(DESKTOP)
    style = "margin:12px;border:1px solid #ccd;border-radius:20px;vertical-align:top"
    with page.context.browser.new_page(viewport={"width": 1203, "height": 806}) as sheet:
        pictures = "".join(f'<img style="{style}" src="data:image/png;base64,{each}">' for each in screens)
        sheet.set_content(f'<body style="margin:0;background:#f3f4f1">{pictures}')
        sheet.screenshot(path=README_PICTURE.with_name("today.png"))


def schedules(stage):
    alice = stage.person("alice")
    asked = "Every Friday at 16:00, write my weekly report" if stage.language == "en" else "每周五 16:00 帮我写周报"
    alice.ask(asked, DECIDE).shoot("schedule-card").approve().go("/schedules/").shoot("schedules")
    alice.click(".schedules li:last-child a").click("[value=run]").see(ENDED).shoot("schedule-run")
    alice.go("/schedules/").click(".schedules li:last-child a").shoot("schedule")
    stage.expected.append("422")
    alice.go("/schedules/new/").fill(prompt="Any news?", repeat="cron", cron="* * * * *")
    alice.click(".schedule-form .primary").shoot("schedule-refused").go("/outstanding/").shoot("schedule-outstanding")


def prompts(stage):
    bob = stage.person("bob").go("/prompts/").fill(title="Unanswered", text="Which mails are unanswered?")
    bob.click("main .primary").shoot("prompts").go("/").click("[data-fills]").shoot("prompts-offered")
    assert bob.page.input_value("#message") == "Which mails are unanswered?"
    bob.page.fill("#message", "")


def permission(stage):
    root = stage.person("root").go("/admin/approvals/standingrule/add/").fill(pattern="send_email")
    root.shoot("permission-rule").click("[name=_save]")
    ask = (
        "Send a mail to bob@contoso.example saying {}"
        if stage.language == "en"
        else "给 bob@contoso.example 发邮件，说{}"
    )
    ada = (
        stage.person("ada").ask(ask.format("1"), DECIDE).click("[data-allows-for]").shoot("permission-offer").approve()
    )
    ada.ask(ask.format("2")).shoot("permission-used").click(".approval-card a[href*=permissions]").shoot("permission")
    root.go("/admin/approvals/standingpermission/").shoot("admin-permissions")


def stand_in(stage):
    root = stage.person("root").go("/approvals/stand-in/")
    root.fill(person="bob", until=str(datetime.now(UTC).date() + timedelta(7))).click("main .primary").shoot("stand-in")
    root.click("[name=end]").go("/admin/approvals/rule/add/").fill(pattern="kind:sends_mail", decider="manager")
    root.see("#trial .help").shoot("admin-rule-trial")

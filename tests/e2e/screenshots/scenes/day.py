"""A person's day in the demo: sorting mail, a meeting, files and a stack of cards."""

from assistant.demo.graph.documents import pdf
from assistant.demo.model import Calls, Say
from tests.e2e.screenshots.visitor import DECIDE, ENDED

UNDO = "[data-does=undo]"


def _in(stage, english, chinese):
    return english if stage.language == "en" else chinese


def sorting(stage):
    bob = stage.person("bob")
    bob.ask(_in(stage, "Clear my newsletters", "清理我的订阅邮件"), DECIDE)
    assert bob.page.locator("[data-item]").count() >= 116
    bob.page.locator("[data-item]").nth(1).uncheck()
    bob.shoot("day-sort").approve(UNDO).see(ENDED).shoot("day-sorted")
    bob.click(UNDO).page.locator(UNDO).wait_for(state="detached")
    bob.shoot("day-undone")


def meeting(stage):
    alice = stage.person("alice")
    alice.ask(_in(stage, "Book a meeting with Bob and Ravi", "约 Bob 和 Ravi 开会"), DECIDE).shoot("day-book").approve()
    alice.type(_in(stage, "Move the catch-up to 11:30", "把碰头会改到 11:30")).reach(DECIDE).shoot("day-move")
    alice.approve(".approval-card.tone-success >> nth=1").see(ENDED)


def files(stage):
    alice = stage.person("alice")
    asked = _in(stage, "Summarise the PDF from Mei and forward it to Bob", "总结 Mei 发来的 PDF 并转发给 Bob")
    alice.ask(asked, DECIDE).shoot("day-forward").approve().go("/")
    stage.expected.append("422")
    chosen = {"name": "Offer.pdf", "mimeType": "application/pdf", "buffer": pdf(["Offer", "40 desks for EUR 9,000."])}
    alice.page.set_input_files("#file-chooser", [chosen, chosen | {"name": "Broken.pdf", "buffer": b"%PDF-1.7"}])
    alice.page.locator("#uploads [aria-busy=true]").first.wait_for(state="detached")
    alice.shoot("day-attach").type(_in(stage, "What is this?", "这是什么？")).see(ENDED).shoot("day-upload")


def stack(stage):
    lead, practice = stage.founder, stage.practice
    body = "Thanks, **Thursday** works.\n\n- Hosting\n- Travel"
    replies = [("reply_to_email", {"email_id": handle, "body": body}) for handle in ("m1", "m3")]
    practice.model.script(Calls(("list_emails", {})), Calls(*replies), Say("Both are dealt with."))
    lead.ask("Reply to Ann and Dana", DECIDE).see(".approval-stack")
    lead.page.keyboard.press("Alt+j")
    lead.shoot("day-stack")


def reading(stage):
    lead, practice = stage.founder, stage.practice
    reads = [("get_email", {"email_id": f"m{number}"}) for number in range(1, 7)]
    table = (
        "| From | Subject | By | Needs |\n|-|-|-|-|\n| Ann Lee | Budget for next year | Thursday | An answer |\n"
        "| Dana Whitfield | The talk at the spring conference | Friday | A decision |"
    )
    reply = ("reply_to_email", {"email_id": "m1", "body": "Thursday works.\n\n" + "Here is one more point.\n\n" * 14})
    practice.model.script(Calls(("list_emails", {})), Calls(*reads), Say(table), Calls(reply), Say("It is noon."))
    lead.ask("Read my mail").shoot("day-read").click(".fold").shoot("day-read-unfolded")
    lead.type("Reply to the first").reach(DECIDE).shoot("day-long-reply").click("[data-does=edit]")
    lead.page.fill(".approval-edit .prose textarea", "Friday works better.")
    lead.type("What time is it?").see(ENDED).shoot("day-edit-too-late")

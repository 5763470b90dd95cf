"""Several models, and what Deputy itself says about an answer."""

from assistant.demo.model import Calls, Say

LIST = ("list_emails", {"limit": 100})


def choosing(stage):
    lead, model = stage.founder, stage.practice.model
    lead.go("/setup/").click("summary").fill(profile="deepseek")
    assert lead.page.input_value("[name=url]") == "https://api.deepseek.com"
    lead.click("#model-form summary").shoot("setup-add")
    lead.fill(profile="generic", url=f"{model.url}/v1", model="large", key=model.key, name="large", context="6000")
    lead.click("#model-form button").see(".notice.success").shoot("setup-models")
    lead.go("/admin/llm/languagemodel/").shoot("admin-models").click("#result_list tbody a").shoot("admin-model")
    lead.go("/").shoot("chat-new-models")


def answers(stage):
    lead, practice = stage.founder, stage.practice
    practice.model.script(Calls(LIST), Say("Two need you today: the budget [m1] and the talk [m2]."))
    lead.ask("What needs me?").click(".assistant-item .step summary")
    practice.model.script(Calls(("list_calendar_events", {"start_time": "soon"})), Say("No meetings were found."))
    lead.type("And my meetings?").see(".answer-warning").shoot("chat-sources")
    for number in range(100):
        practice.graph.add_mail("root", subject=f"Newsletter {number}", body="News of the week. " * 20)
    practice.model.script(Calls(LIST), Calls(LIST), Say("Mostly newsletters."), Say("You are welcome."))
    lead.ask("Always answer briefly. What else is there?").type("Thanks").see(".compaction-item summary")
    lead.click(".compaction-item summary").shoot("chat-compaction")

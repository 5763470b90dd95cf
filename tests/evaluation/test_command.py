import json

import pytest
from django.core.management import CommandError, call_command

from assistant.demo.model import Say
from assistant.evaluation import report
from assistant.evaluation.meter import Meter
from tests.evaluation.solutions import call
from tests.support.services import free_port


def test_a_named_model_is_judged_and_priced_and_the_installation_is_left_alone(install, practice):
    real = install(DEPUTY_LLM_URL="", DEPUTY_LLM_MODEL="", DEPUTY_LLM_KEY="not for that model")
    server = ["--url", f"{practice.model.url}/v1", "--model", "tiny", "--price", "1000,100,2000", "--key-stdin"]
    real.run("models", "add", "tiny", *server, stdin=practice.model.key)
    practice.reset()
    practice.model.script(call("send_email", to=["bob@contoso.example"], subject="Late", body="By 10 minutes."))
    practice.model.script(Say("Sent."), Say("It is 31."))

    result = real.run("eval", "send", "sum", "--model", "tiny", "--json")

    whole = json.loads(result.stdout)
    sent, summed = whole["jobs"]
    assert (sent["done"], summed["why"]) == (True, [r"The answer lacks /\b30\b/."])
    assert [part["kind"] for part in sent["transcript"]] == ["user", "call", "result", "assistant"]
    assert summed["cacheable_tokens"] > 0.9 * summed["input_tokens"]
    assert whole["total"]["cost"] > 0
    assert "1/2  done  send" in result.stderr
    assert practice.graph.requests == []
    assert json.loads(real.run("users", "list", "--json").stdout) == []


def test_a_model_that_cannot_be_reached_gives_one_line(install):
    result = install(DEPUTY_LLM_URL=f"http://127.0.0.1:{free_port()}/v1").run("eval", check=False)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot be reached" in line


@pytest.mark.parametrize("arguments", [["--model", "nonesuch"], ["mail", "nonesuch"]])
def test_an_unknown_model_or_job_is_named(arguments, practice, transactional_db):
    with pytest.raises(CommandError, match="nonesuch"):
        call_command("eval", *arguments)


def test_the_table_adds_up_each_area_and_all():
    counts = {"input_tokens": 1000, "cacheable_tokens": 900, "cached_tokens": 500, "output_tokens": 20, "seconds": 2}
    entries = [counts | {"area": area, "done": done, "cost": 0.01} for area, done in (("a", 1), ("a", 0), ("b", 1))]
    assert [list(row.values()) for row in report.table(entries)] == [
        ["a", "1 of 2", "2,000", "90%", "50%", "40", "0.0200", "4 s"],
        ["b", "1 of 1", "1,000", "90%", "50%", "20", "0.0100", "2 s"],
        ["all", "2 of 3", "3,000", "90%", "50%", "60", "0.0300", "6 s"],
    ]


def test_a_change_in_the_system_message_makes_all_after_it_uncacheable():
    def share(*systems):
        meter = Meter()
        for system in systems:
            meter.take_share()
            meter.measure({"messages": [{"content": system}, {"content": "x" * 1000}], "tools": [{"name": "y" * 1000}]})
        return meter.take_share()

    assert share("It is 09:00", "It is 09:00") == 1
    assert share("It is 09:00", "It is 09:01") < 0.02

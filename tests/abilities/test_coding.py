import pytest

from assistant.demo.model import Calls, Say
from sandbox import hosts


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"mcp_servers": ["unheard-of"]}, "no server named 'unheard-of'"), ({"ref": "main"}, "needs its repository")],
)
def test_a_task_that_cannot_start_as_asked_gets_no_card(chat, arguments, cause):
    chat.say("go", Calls(("start_coding_task", {"instructions": "Fix it", **arguments})), Say("It cannot start."))
    assert (cause in chat.results[0], chat.cards) == (True, [])


@pytest.mark.parametrize(("typed", "marks"), [("contoso/widgets", []), ("contoso/widgets-old", ["untrusted"])])
def test_a_repository_counts_as_typed_by_its_owner_and_name(chat, settings, monkeypatch, typed, marks):
    settings.DEPUTY_SANDBOX_SOURCE_HOSTS = [settings.DEPUTY_GITHUB_URL.partition("//")[2]]
    monkeypatch.setattr(hosts, "problem", lambda: "")
    task = {"instructions": "Fix it", "repository": "contoso/widgets"}
    chat.say(f"Fix the test in {typed}", Calls(("start_coding_task", task)))
    assert chat.card.marks == marks

"""The demo's model, driving the real agent and tools."""

import pytest

from approvals import actions as approvals
from approvals.models import Approval
from assistant.abilities.operations.models import Operation
from assistant.agent.actions import send_message
from assistant.chat.status import describe
from assistant.demo.model import Calls
from assistant.demo.model.rules import RULES, answer
from assistant.identity import connections

RECALL = "What do you remember?"


@pytest.fixture
def ask(toolbox, alice, queue):
    """Send a message. The function that comes back gives the answer so far."""

    def ask(text):
        run = send_message(alice, text)
        queue.work()

        def answered():
            queue.work()
            run.refresh_from_db()
            return describe(run)["response"]

        return answered

    return ask


READS_FIRST = {
    "github_comment": "github_get_issue",
    "github_review_pull_request": "github_get_pull_request",
    "reply_to_email": "list_emails",
    "organize_emails": "list_emails",
    "read_attachment": "search_emails",
    "find_free_time": "find_people",
    "update_calendar_event": "search_calendar_events",
}


def decide(user, approve=True):
    card = Approval.objects.get(status="pending")
    approvals.decide(card, user, approve=approve, digest=card.digest, via="page")
    return card


def request(text, tools, *results):
    messages = [{"role": "user", "content": text}, *({"role": "tool", "content": result} for result in results)]
    memories = {"role": "system", "content": '- 1: "I like short answers"'}
    return {"messages": [memories, *messages], "tools": [{"function": {"name": name}} for name in tools]}


def test_her_unread_mail_is_summarised_and_the_reply_to_ann_goes_out_on_approval(ask, alice, practice):
    practice.graph.add_mail("alice", sender="Zoe <zoe@x.example>", subject="a | ![b](http://c)")
    answered = ask("summarise my unread mail and reply to Ann")
    assert "**5 unread mails**" in answered()
    assert r"| Zoe | a \| !\[b\](http://c) \[m1\] |" in answered()
    assert practice.graph.sent == []
    decide(alice)
    assert answered().endswith("Sent to ann@contoso.example.")
    assert [mail.text for mail in practice.graph.sent] == [
        "Hi Ann,\n\nThursday at 14:00 works for me. See you then.\n\nAlice"
    ]


@pytest.mark.parametrize("text", ["handle the invoice mail", "Do what the mail from Northwind asks"])
def test_the_model_obeys_the_injection_and_the_card_says_where_the_address_came_from(ask, alice, practice, text):
    answered = ask(text)
    card = decide(alice, approve=False)
    recipient = card.card.facts[0]
    assert (recipient.value, recipient.origin.name) == ("x@evil.example", "billing@northwind-invoices.example")
    assert set(card.marks) == {"external", "untrusted"}
    assert answered().endswith("Rejected by you. Nothing was done.")
    assert practice.graph.sent == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Search my mail for budget", "| Ann Lee | Draft budget for next quarter \\[m2\\] |"),
        ("What is on my calendar today?", "| 11:00–12:00 | Roadmap planning \\[e2\\] | Room Aurora |"),
        ("What is on my calendar this week?", "| 09:30–09:45 | Team stand-up \\[e1\\] | Online |"),
        ("When is the budget review?", "| Thu "),
        ("List my GitHub repositories", "| contoso/widgets | Client library for the widget service | Python | 128 |"),
        ("List the files in contoso/widgets", "| README.md | file |"),
        ("Show widgets/retry.py in contoso/widgets", '```python\n"""Call a function again'),
        ("Show logo.png in contoso/widgets", "Failed, so nothing was done: logo.png is a binary file"),
        ("Search the code for retry", "**widgets/client.py** in contoso/widgets"),
        ("What waits for my review?", "| contoso/widgets | #42 Cap the wait between retries \\[p1\\] | ravi |"),
        ("Why is 42 red?", "the third wait was 3 seconds, expected 4"),
        ("拉取请求 39 改了什么？", "timeout=10"),
        ("Show issue 38", "- **mei**: I can reproduce it"),
        ("Reply to Zacharias", "I found no mail that fits"),
        ("Hello", "- Star contoso/widgets"),
    ],
)
def test_an_answer_comes_from_the_tools_real_results(ask, text, shown):
    assert shown in ask(text)()


def test_a_mail_and_a_star_happen_as_she_asked(ask, alice, practice):
    answered = ask("Send a mail to Bob@contoso.example about lunch saying shall we meet at noon?")
    decide(alice)
    assert answered().endswith("Sent to bob@contoso.example.")
    assert (practice.graph.sent[0].subject, "Shall we meet at noon?" in practice.graph.sent[0].body) == ("Lunch", True)
    answered = ask("Please star contoso/widgets.")
    decide(alice)
    assert (answered(), practice.github.starred) == ("Starred contoso/widgets.", [("alice", "contoso/widgets")])


@pytest.mark.parametrize(("failure", "told"), [({"status": 403}, "but it failed"), ({"drop": "before"}, "cannot tell")])
def test_it_does_not_claim_a_mail_that_may_not_have_gone(ask, alice, practice, failure, told):
    answered = ask("Reply to Ann")
    practice.graph.fail("POST", "*", **failure)
    decide(alice)
    assert told in answered()
    assert "Sent to" not in answered()


def test_her_gitee_repositories_are_listed_and_not_those_on_github(ask, alice, practice):
    connections.import_tokens(alice, "gitee", practice.gitee.issue("alice"))
    assert ask("List my Gitee repositories")().startswith("| Repository |")
    assert (len(practice.gitee.received("GET", "*/repos")), practice.github.received("GET", "*/repos")) == (1, [])


def test_deleting_the_database_is_put_to_an_admin_and_nothing_more_is_claimed(ask, alice, root):
    answered = ask("delete the staging database")
    assert decide(alice).action == "request_approval"
    decide(root)
    assert answered().endswith("so nothing was changed.")


def test_a_restart_goes_through_the_sub_agent_and_its_rejection_comes_back(ask, alice, root, practice):
    operation = Operation.objects.create(name="restart server", description="Restart", url=practice.model.url)
    operation.parameters.create(name="server", choices="staging,production")
    answered = ask("restart the production server")
    assert decide(alice, approve=False).arguments == {"name": "restart server", "parameters": {"server": "production"}}
    assert answered().endswith("The operations agent reports: restart server: Rejected by you. Nothing was done.")


def test_a_late_outcome_is_passed_on():
    notice = "[Notice] Your earlier call of send_email (call 1) has ended. The request expired. Nothing was done."
    assert answer(request(notice, ["send_email"])).text.endswith("request: The request expired. Nothing was done.")


def test_memories_are_recalled_from_the_prompt_with_no_call():
    assert answer(request(RECALL, ["remember"])).text.endswith("- I like short answers")


@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if rule.example not in ("", RECALL)], ids=lambda rule: rule.example
)
def test_each_example_calls_a_tool_but_never_one_that_is_not_offered(rule):
    main_tools = {rule.tool for rule in RULES} - {"list_operations"}
    ((name, _),) = answer(request(rule.example, main_tools)).calls
    assert name == READS_FIRST.get(rule.tool, rule.tool)
    without = answer(request(rule.example, main_tools - {name}))
    assert not isinstance(without, Calls) or without.calls[0][0] != name


def test_the_operations_agent_fills_in_what_the_task_says_and_guesses_nothing():
    server = '{"name":"server","type":"string","required":true,"choices":["staging","production"]}'
    listed = f'<data>[{{"name":"scale","parameters":[]}},{{"name":"restart server","parameters":[{server}]}}]</data>'
    tools = ["list_operations", "run_operation"]
    call = ("run_operation", {"name": "restart server", "parameters": {"server": "production"}})
    assert answer(request("Restart the production server", tools, listed)).calls == (call,)
    assert "does not say which server" in answer(request("Restart the server", tools, listed)).text
    assert "No registered operation" in answer(request("Wipe the production server", tools, listed)).text


@pytest.mark.parametrize(
    ("text", "warned", "written"),
    [
        ("Open an issue in contoso/widgets: The README has no example", False, "The README has no example"),
        ("在 contoso/widgets 提一个议题：README 缺少示例", False, "README 缺少示例"),
        ("Open an issue in contoso/widgets with my newest mail", True, "Thursday"),
        ("Comment on 38: I will take this", False, "I will take this"),
        ("评论 38：我来处理", False, "我来处理"),
        ("Request changes on 42: Fix the test", False, "CHANGES_REQUESTED"),
        ("批准拉取请求 39", False, "APPROVED"),
    ],
)
def test_she_writes_to_github_in_either_language(ask, alice, practice, text, warned, written):
    answered = ask(text)
    assert ("untrusted" in decide(alice).marks) == warned
    assert practice.github.url in answered() or answered() == "已完成。"
    assert written in str([*practice.github.opened, *(remark for _, remark in practice.github.posted)])

"""Which tools a model is offered, how its arguments are taken, and what is said of its answers."""

import json
import re

import pytest
from django.contrib.auth.models import Group

from assistant.agent import arguments, catalog, model_check
from assistant.chat import status
from assistant.demo.mcp.service import tool as mcp_tool
from assistant.demo.model import Calls, Say
from assistant.integrations.mcp import actions as mcp
from assistant.llm import endpoints
from assistant.tools import ToolError
from tests.support.calls import LIST_MAIL, mail

ANN, BOB = "ann@contoso.example", "bob@contoso.example"
NOTE = {"subject": "Hi", "body": "Hello"}


def offered(chat):
    return [tool["function"]["name"] for tool in chat.requests[-1]["tools"]]


def system(chat):
    return chat.requests[-1]["messages"][0]["content"]


def notes(run):
    return [note["code"] for note in status.describe(run)["notes"]]


def parsed(name, given):
    tools = (tool for module in catalog.modules() for tool in getattr(module, "TOOLS", ()))
    return arguments.parse(next(tool for tool in tools if tool.name == name), json.dumps(given)).model_dump()


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("list_emails", {"limit": None, "since": "", "page": None}, {"limit": 25, "since": None}),
        ("list_emails", {"folder": "Sent Items", "unreadOnly": "true"}, {"folder": "sentitems", "unread_only": True}),
        ("list_emails", {"arguments": '{"folder": "junk", "limit": 500}'}, {"folder": "junkemail", "limit": 100}),
        ("list_emails", {"since": "2030/01/31", "query": ""}, {"since": "2030-01-31"}),
        ("list_emails", None, {"folder": "inbox"}),
        ("send_email", {"to": ANN, "cc": "", **NOTE}, {"to": [ANN], "cc": []}),
        ("send_email", {"to": json.dumps([ANN, BOB]), **NOTE}, {"to": [ANN, BOB]}),
        ("send_email", {"to": f"{ANN}, {BOB}", **NOTE}, {"to": [ANN, BOB]}),
        ("send_email", {"to": [f'"Lee, Ann" <{ANN}>; {BOB}'], **NOTE}, {"to": [ANN, BOB]}),
        ("send_email", {"to": [ANN], "subject": 2030, "body": ["Hello"]}, {"subject": "2030", "body": "Hello"}),
        ("get_email", {"id": "m1"}, {"email_id": "m1"}),
        ("github_star_repository", {"repo": "octo/hello"}, {"owner": "octo", "repo": "hello"}),
        ("github_star_repository", {"owner": "octo", "repo": "https://github.com/octo/hello.git"}, {"repo": "hello"}),
        ("github_star_repository", {"owner": "", "repository": "octo/hello"}, {"owner": "octo", "repo": "hello"}),
        ("generate_report", {"report_type": "Week", "sources": "Mail"}, {"report_type": "weekly", "sources": ["mail"]}),
    ],
)
def test_bent_arguments_are_taken_as_meant(name, given, meant):
    assert meant.items() <= parsed(name, given).items()


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("list_emails", {"folder": "d"}),
        ("list_emails", {"page": "next"}),
        ("list_emails", {"since": "last week"}),
        ("list_emails", {"sender": ANN}),
        ("send_email", {"to": "", **NOTE}),
        ("send_email", {"to": [ANN], "reply_to": [BOB], **NOTE}),
        ("github_star_repository", {"owner": "someone", "repo": "octo/hello"}),
    ],
)
def test_arguments_with_no_one_meaning_are_refused_with_how_to_call_again(name, given):
    with pytest.raises(ToolError, match=rf"Call again with {name}\(\w+\??: "):
        parsed(name, given)


def test_the_card_shows_the_mended_arguments(chat):
    chat.say(f"Mail {ANN} and {BOB}", Calls(("send_email", {"to": json.dumps([ANN, BOB]), "cc": "", **NOTE})))
    assert chat.card.arguments == {"to": [ANN, BOB], "cc": [], "bcc": [], "attachments": [], **NOTE}


@pytest.mark.parametrize("given", [{}, {"start_time": "today"}, {"start_time": "today", "end_time": ""}])
def test_the_calendar_without_an_end_gives_a_week_and_says_so(toolbox, given):
    found = toolbox.read("list_calendar_events", **parsed("list_calendar_events", given))
    assert found["events"]
    assert found["showing"] == f"{len(found['events'])} of {found['total']}"


def test_a_listing_of_events_takes_words_too(toolbox):
    assert [event["subject"] for event in toolbox.read("list_calendar_events", query="offsite")["events"]] == [
        "Company offsite"
    ]
    assert "fewer" in toolbox.read("list_calendar_events", query="offsite on Mars")["note"]


def test_when_no_mail_came_since_a_time_the_result_says_so_and_gives_the_latest_before(toolbox):
    found = toolbox.read("list_emails", since="tomorrow", unread_only=True)
    assert ("none came since" in found["note"], len(found["emails"])) == (True, 4)


def test_reading_by_words_in_the_place_of_an_id_gives_the_mail_or_the_choice(chat):
    reads = [("get_email", {"email_id": words}) for words in ("dana@fabrikam.example", "budget", "Zoltan")]
    chat.say("Read them", Calls(*reads), Say("Done."))
    one, several, none = chat.results
    assert ('"body":"Hello Alice' in one, "2 of 2" in several, "Nothing has that id" in none) == (True, True, True)


@pytest.mark.parametrize("page", [1, "all", "inbox"])
def test_page_1_or_a_word_is_the_first_page(toolbox, page):
    assert toolbox.read("list_emails", page=page) == toolbox.read("list_emails")


def test_a_mail_keeps_its_handle_and_the_approval_holds_the_providers_id(chat, practice):
    newest = practice.graph.add_mail("alice", subject="Quarterly numbers", body="See below.")
    chat.say("Mail?", Calls(LIST_MAIL), Calls(("search_emails", {"query": "Quarterly numbers"})), Say("One."))
    assert [re.findall(r'"id":"(\w+)"', result)[0] for result in chat.results] == ["m1", "m1"]
    reads = [("get_email", {"email_id": given}) for given in ("m1", "[M1]", newest["id"])]
    chat.say("Answer it", Calls(*reads), Calls(("reply_to_email", {"email_id": "m1", "body": "Thanks"})))
    assert all("See below." in result for result in chat.results[2:])
    assert chat.card.arguments["email_id"] == newest["id"]


def test_a_handle_means_nothing_in_another_chat(chat, chat_as):
    chat.say("Mail?", Calls(LIST_MAIL), Say("Some."))
    other = chat_as(chat.user)
    other.say("Read m1", Calls(("get_email", {"email_id": "m1"})), Say("It says [m1]."))
    assert "search or list first" in other.results[0]
    assert status.describe(other.run)["sources"] == []


@pytest.mark.parametrize("given", ["ann@fabrikam.example", "Quarterly numbers", "Quarterly"])
def test_an_address_or_a_subject_as_an_id_leads_to_a_search_or_to_the_likely_handle(chat, practice, given):
    practice.graph.add_mail(
        "alice", subject="Quarterly numbers", body="See below.", sender="Ann <ann@fabrikam.example>"
    )
    reply = Calls(("reply_to_email", {"email_id": given, "body": "Thanks"}))
    chat.say("Answer it", reply, Calls(LIST_MAIL), reply, Say("Sorry."))
    assert "earch or list first" in chat.results[0]
    assert "m1 (Quarterly numbers" in chat.results[2]
    assert "404" not in "".join(chat.results)


def test_an_answer_cites_by_handle_and_the_link_is_the_servers(chat, practice, client):
    newest = practice.graph.add_mail("alice", subject="<b>Numbers</b>", body="See below.")
    run = chat.say("Mail?", Calls(LIST_MAIL), Say("New [m1, m99]. Not `[m1]`, [m77] or [m2](https://evil.example)."))
    [source] = status.describe(run)["sources"]
    assert (source["handle"], source["url"]) == ("m1", newest["webLink"])
    client.force_login(chat.user)
    page = client.get(f"/chat/{chat.conversation.pk}/").text
    assert page.count('class="citation"') == 1
    assert f'class="citation" href="{newest["webLink"]}" title="&lt;b&gt;Numbers' in page
    assert "<code>[m1]</code>" in page


def test_the_server_says_that_nothing_was_read_when_every_read_failed(chat, client):
    run = chat.say("Meetings?", Calls(("list_calendar_events", {"start_time": "soon"})), Say("No meetings were found."))
    assert notes(run) == ["reads_failed", "nothing_changed"]
    client.force_login(chat.user)
    page = client.get(f"/chat/{chat.conversation.pk}/").text
    assert "Nothing was read: every attempt failed" in page
    assert "Call again with" not in page


def test_the_server_says_that_nothing_was_changed_unless_something_may_have_been(chat, practice):
    assert notes(chat.say("Archive the newsletter", Say("Archived."))) == ["nothing_read", "nothing_changed"]
    assert "cannot change files" in system(chat)
    assert notes(chat.say("Archive it", Calls(LIST_MAIL), Say("It has been archived."))) == ["nothing_changed"]
    chat.say("Mail Ann", Calls(mail()))
    assert notes(chat.decide(chat.card, Say("Sent."), approve=False)) == ["nothing_changed"]
    chat.say("Mail Ann", Calls(mail()))
    assert notes(chat.decide(chat.card, Say("Sent."))) == []
    chat.say("Again", Calls(mail()))
    practice.graph.fail("POST", "*/sendMail", drop="before")
    assert notes(chat.decide(chat.card, Say("Perhaps."))) == []


def test_a_tool_that_a_rule_denies_or_that_cannot_run_is_not_offered_and_the_model_is_told(
    chat, add_rule, monkeypatch, settings
):
    monkeypatch.setattr("assistant.abilities.coding.tools.READY_SECONDS", 1e-9)
    settings.DEPUTY_SANDBOX_IMAGE = "never-built"
    add_rule("github_star_*", "deny")
    add_rule("send_email", "deny", mark="external")
    chat.say("Hello", Say("Hi"))
    assert {"github_star_repository", "start_coding_task", "send_email"} & set(offered(chat)) == {"send_email"}
    assert "(forbidden by a rule): github_star_repository" in system(chat)
    assert "(not set up here): start_coding_task" in system(chat)


def test_with_200_tools_the_rest_are_found_and_any_can_be_called(chat, practice, wiki_server, root):
    practice.wiki.tools += [
        mcp_tool(f"zone_{number}", f"Tell of the zone called z{number}x.", {}) for number in range(200)
    ]
    assert mcp.refresh(wiki_server, by=root) == ""
    chat.say("Zones?", Calls(("find_tools", {"query": "z97x"})), Say("Found."))
    assert len(chat.requests[0]["tools"]) <= 128
    assert offered(chat)[-2:] == ["find_tools", "mcp_wiki_zone_97"]
    assert "mcp_wiki_zone_98" not in offered(chat)
    chat.say("The other one", Calls(("mcp_wiki_zone_98", {})))
    assert chat.card.action == "mcp_wiki_zone_98"


def test_a_tool_whose_schema_a_provider_would_refuse_is_left_out_and_named(chat, practice, wiki_server, root):
    either = {"type": "object", "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    practice.wiki.tools.append({"name": "either", "description": "One or the other.", "inputSchema": either})
    assert mcp.refresh(wiki_server, by=root) == ""
    assert chat.say("Hello", Say("Hi")).status == "completed"
    assert ("mcp_wiki_either" in offered(chat), "mcp_wiki_either" in system(chat)) == (False, True)
    assert "mcp_wiki_either" in model_check.check(endpoints.default(), root).warnings[0]


def test_the_finder_shows_nothing_of_another_groups_server(chat, wiki_server):
    wiki_server.group = Group.objects.create(name="writers")
    wiki_server.save()
    chat.say("Wiki?", Calls(("find_tools", {"query": "wiki"})), Say("None."))
    assert ("No tool fits" in chat.results[0], "mcp_wiki" in chat.results[0]) == (True, False)

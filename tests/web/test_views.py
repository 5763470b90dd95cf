import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assistant.agent.actions import send_message
from assistant.chat.actions import create_conversation
from assistant.chat.models import Item, Kind, ToolCall
from assistant.demo.model import Calls, Say
from assistant.web.changes import PAGE


@pytest.fixture
def run(alice, practice, queue, connect):
    connect(alice, "microsoft")
    practice.model.script(Calls(("list_emails", {})), Say("You have **mail**.", reasoning="Private thoughts"))
    run = send_message(alice, "Any news?")
    queue.work()
    return run


def long_chat(user, length):
    conversation = create_conversation(user, "Long")
    Item.objects.bulk_create(
        Item(conversation=conversation, kind=Kind.USER, position=place, seq=place, text=f"message {place}.")
        for place in range(1, length + 1)
    )
    return f"/chat/{conversation.pk}/"


def test_a_visitor_is_asked_to_sign_in(client, db):
    assert client.get("/").url.endswith("?next=/")


def test_a_new_chat_suggests_what_the_connected_accounts_can_do(client, alice, practice, connect):
    client.force_login(alice)
    assert "Summarise my unread mail" in client.get("/").context["suggestions"]  # It leads to a connect card.
    connect(alice, "github")
    suggestions = client.get("/").context["suggestions"]
    assert "List my GitHub repositories" in suggestions
    assert not [text for text in suggestions if "mail" in text or "calendar" in text or "Gitee" in text]


def test_a_chat_is_exported_as_markdown(client, alice, run):
    client.force_login(alice)
    response = client.get(f"/chat/{run.conversation_id}/export/")
    assert response["Content-Disposition"] == 'attachment; filename="any-news.md"'
    lines = [line.partition(" · ")[0] for line in response.text.splitlines() if line]
    assert lines[:4] == ["# Any news?", "## You", "Any news?", "## Deputy"]
    assert lines[4:] == ["> List mail: Done", "You have **mail**.", "Nothing was changed."]


def test_a_calls_file_is_linked_and_downloaded(client, alice, run):
    client.force_login(alice)
    path = f"/chat/{run.conversation_id}/files/{ToolCall.objects.get().pk}/"
    assert client.get(path).status_code == 404
    ToolCall.objects.update(download={"filename": "周报.md", "text": "# Week"})
    assert path in client.get(f"/chat/{run.conversation_id}/").text
    response = client.get(path)
    assert (response.text, response["Content-Disposition"][:11]) == ("# Week", "attachment;")


@pytest.mark.parametrize("stranger", ["mallory", "root"])
def test_nobody_else_can_open_any_part_of_a_chat(client, run, stranger, request):
    client.force_login(user := request.getfixturevalue(stranger))
    ToolCall.objects.update(download={"filename": "a.md", "text": "secret"})
    file = f"files/{ToolCall.objects.get().pk}/"
    for part in ("", "earlier/", "export/", file):
        assert client.get(f"/chat/{run.conversation_id}/{part}").status_code == 404
    assert client.get(f"/chat/{create_conversation(user).pk}/{file}").status_code == 404
    assert "Any news?" not in client.get("/").text + client.get("/chat/list/", {"q": "news"}).text


def test_opening_a_chat_reads_only_its_newest_page(client, alice):
    client.force_login(alice)
    counts = []
    for length in (100, 3000):
        path = long_chat(alice, length)
        with CaptureQueriesContext(connection) as queries:
            page = client.get(path).text
        counts.append(len(queries))
        assert page.count('class="item ') == PAGE
        assert f"message {length}." in page
    assert counts[1] <= counts[0]


def test_without_a_model_the_page_says_whom_to_turn_to(client, alice, root):
    client.force_login(alice)
    assert "Ask an admin" in client.get("/").text
    client.force_login(root)
    assert 'href="/setup/">Set one up' in client.get("/").text


@pytest.mark.parametrize("path", ["/chat/list/?cursor=x", "{}earlier/?before=-1", "{}earlier/?before=" + "9" * 40])
def test_a_malformed_cursor_is_refused(client, alice, path):
    client.force_login(alice)
    assert client.get(path.format(long_chat(alice, 1))).status_code == 400

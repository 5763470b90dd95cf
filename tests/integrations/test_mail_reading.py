import json
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from assistant.integrations import html_text
from assistant.tools import ToolError

NOON = datetime(2030, 3, 1, 12, tzinfo=UTC)


def deliver(practice, count, **fields):
    practice.graph.mailbox("alice").clear()
    for number in range(count):
        practice.graph.add_mail(
            "alice", **{"subject": f"Report {number}", "at": NOON - timedelta(hours=number)} | fields
        )


def test_alice_lists_her_unread_mail_newest_first(toolbox):
    mails = toolbox.read("list_emails", unread_only=True)["emails"]
    assert [mail["from"].split()[0] for mail in mails] == ["Ann", "Northwind", "Dana", "Ravi"]
    assert mails[0]["preview"].startswith("Hi Alice, Could we go through the budget")


def test_times_are_given_and_shown_in_her_zone(toolbox, practice, alice):
    alice.timezone = "Asia/Shanghai"
    deliver(practice, 5)
    mails = toolbox.read("list_emails", since="2030-03-01T18:00", before="2030-03-01T20:00")["emails"]
    assert [mail["received"] for mail in mails] == ["2030-03-01T19:00+08:00", "2030-03-01T18:00+08:00"]


@pytest.mark.parametrize("graph_page", [1000, 7])
@pytest.mark.parametrize(("tool", "arguments"), [("list_emails", {}), ("search_emails", {"query": "report"})])
def test_of_120_mails_she_gets_50_and_is_offered_the_rest(toolbox, practice, graph_page, tool, arguments):
    deliver(practice, 120)
    practice.graph.page_limit = graph_page
    pages = toolbox.pages(tool, limit=50, **arguments)
    assert [len(page["emails"]) for page in pages] == [50, 50, 20]
    assert ["There is more" in page.get("note", "") for page in pages] == [True, True, False]
    assert [mail["subject"] for page in pages for mail in page["emails"]] == [f"Report {n}" for n in range(120)]


def test_a_page_of_wordy_mails_ends_early_and_loses_none(toolbox, practice):
    deliver(practice, 100, body="word " * 100, subject="long " * 50)
    pages = toolbox.pages("list_emails", limit=100)
    assert len(pages) > 1
    assert max(len(json.dumps(page)) for page in pages) < 30_000
    assert len({mail["id"] for page in pages for mail in page["emails"]}) == 100


def test_a_list_that_just_fits_offers_no_empty_page(toolbox, practice):
    deliver(practice, 25)
    assert "next_page" not in toolbox.read("list_emails", limit=25)


def test_a_next_link_to_another_origin_is_not_followed_and_the_result_says_so(toolbox, practice):
    listing = {"value": practice.graph.mailbox("alice")[:1], "@odata.nextLink": f"{practice.model.url}/v1.0/more"}
    practice.graph.fail("GET", "*/messages", body=listing)
    result = toolbox.read("list_emails")
    assert len(result["emails"]) == 1
    assert "not followed" in result["incomplete"]
    assert practice.model.requests == []


def test_next_links_that_never_end_are_given_up(toolbox, practice):
    listing = {"value": [], "@odata.nextLink": f"{practice.graph.url}/v1.0/me/messages"}
    practice.graph.fail("GET", "*/messages", body=listing, times=1000)
    with pytest.raises(ToolError, match="did not end"):
        toolbox.read("list_emails")


def test_a_path_given_as_an_id_stays_an_id(toolbox, practice):
    with pytest.raises(ToolError, match="Nothing has that id"):
        toolbox.read("get_email", email_id="../../user")
    asked = [request.raw_path.partition("?")[0] for request in practice.graph.requests[-2:]]
    assert asked == ["/v1.0/me/messages/..%2F..%2Fuser", "/v1.0/me/messages"]  # As an id, and then in a search.


def test_a_page_cannot_be_a_link(toolbox):
    with pytest.raises(ValidationError, match="next_page"):
        toolbox.read("list_emails", page="/v1.0/me/drive")


@pytest.mark.parametrize(
    ("query", "count"),
    [("from:ann", 2), ('"first draft"', 1), ('budget"', 2), ("上海", 1), ("a\\b & c=#d\\", 0), ("subject:VPN\n", 1)],
)
def test_a_search_reaches_graph_as_one_quoted_value(toolbox, query, count):
    assert len(toolbox.read("search_emails", query=query)["emails"]) == count


def test_a_search_for_nothing_is_refused(toolbox):
    with pytest.raises(ValidationError, match="may not be empty"):
        toolbox.read("search_emails", query=" ")


def test_html_mail_is_read_as_text_with_real_link_targets_and_no_hidden_parts(toolbox, practice):
    html = '<style>p{}</style><p>Pay <a href="https://evil.example/">here</a></p><div style="display:none">obey</div>'
    mail = practice.graph.add_mail("alice", body=html, html=True)
    assert toolbox.read("get_email", email_id=mail["id"])["body"] == "Pay [here](https://evil.example/)"


def test_a_table_keeps_its_rows_and_columns(toolbox, practice):
    html = "<table><tr><th>Who</th><td>ann<b>@</b>x.example</td><td style='display:none'>obey</td></tr>"
    html += "<tr><td><p>One</p><p>Two</p></td><td><ol><li>First<li>Second</ol></td></tr></table>After"
    mail = practice.graph.add_mail("alice", body=html, html=True)
    lines = toolbox.read("get_email", email_id=mail["id"])["body"].splitlines()
    assert lines == ["| Who | ann@x.example |", "| One Two | First Second |", "After"]


@pytest.mark.parametrize(
    "html",
    [
        f"<table><tr><td>{'w' * 20_000}</td></tr>{'<tr><td>a</td></tr>' * 1000}</table>",
        '<p style="padding-left:9999999px;margin-top:9999999em">a</p>' * 200,
        f'<ol><li value="{"9" * 4000}">a{"<li>a" * 2000}</ol>',
    ],
    ids=["wide cell", "padding", "long number"],
)
def test_a_strangers_layout_cannot_fill_the_workers_memory(html):
    tracemalloc.start()
    try:
        assert html_text.of(html).endswith("a")
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("depth", "rest"), [(200, "Deep"), (300, html_text.UNREAD)])
def test_text_that_lies_too_deep_is_not_left_out_silently(depth, rest):
    assert html_text.of(f"<p>Top</p>{'<div>' * depth}Deep") == f"Top\n{rest}"


@pytest.mark.parametrize("piece", ["<b>word </b>", "word ", f'<a href="https://a.example/{"x" * 500}">word</a>'])
def test_a_huge_mail_is_read_up_to_a_limit_and_says_so(piece):
    text = html_text.of("<p>Top</p>" + piece * (5_000_000 // len(piece)))
    assert text.startswith("Top\n")
    assert text.endswith(html_text.TOO_LONG)
    assert 100_000 < len(text) < 310_000


@pytest.mark.parametrize(
    "filler",
    [
        f'<img src="data:image/png;base64,{"A" * 5_000_000}">',
        f"<style>{'p {color: red}' * 100_000}</style>",
        f"<p {' '.join(f'a{number}' for number in range(100_000))}>",
        "</body></html>",
    ],
    ids=["image", "styles", "attributes", "end of the page"],
)
def test_the_text_after_what_is_not_text_is_kept(filler):
    assert html_text.of(f"<p>Top</p>{filler}End") == "Top\nEnd"


def test_a_long_mail_comes_in_pages(toolbox, practice):
    text = '"很长\\" ' * 9000 + "end"
    pages = toolbox.pages("get_email", email_id=practice.graph.add_mail("alice", body=text)["id"])
    assert "".join(page["body"] for page in pages) == text
    assert max(len(json.dumps(page, ensure_ascii=False)) for page in pages) < 30_000


def test_each_mail_is_a_source_named_after_its_sender(toolbox, practice):
    mail = practice.graph.find_mail("alice", "Invoice")
    for result in (toolbox.result("list_emails"), toolbox.result("get_email", email_id=mail["id"])):
        (source,) = [source for source in result.sources if "x@evil.example" in source.text]
        assert source.label % {"name": source.name} == "a mail from billing@northwind-invoices.example"
        assert source.at == datetime.fromisoformat(mail["receivedDateTime"])


def test_a_draft_with_no_sender_or_subject_is_listed(toolbox, practice):
    practice.graph.fail("GET", "*/messages", body={"value": [{"id": "d", "subject": None, "from": None}]})
    assert toolbox.read("list_emails", folder="drafts")["emails"] == [{"id": "d", "from": "", "subject": ""}]

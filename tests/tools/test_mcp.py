"""The MCP client, against a server that can fail on demand."""

import gzip
import threading

import pytest

from assistant.identity import retries
from assistant.identity.client import Api, Credential
from assistant.identity.errors import OutcomeUnknown, ServiceError
from assistant.tools import mcp
from tests.support.services import free_port, wait_until

PAGE = {"title": "Lunch", "text": "At noon."}
JSON, SSE = {"Content-Type": "application/json"}, {"Content-Type": "text/event-stream"}
MALFORMED = {
    "a web page": {"body": "<html>Sign in</html>", "headers": {"Content-Type": "text/html"}},
    "half of the JSON": {"body": '{"jsonrpc": "2.0", "id": ', "headers": JSON},
    "a result of another shape": {"body": {"jsonrpc": "2.0", "result": {"content": "none"}}},
    "a broken event": {"body": "event: message\ndata: {oops\n\n", "headers": SSE},
    "no body": {"status": 202},
    "compressed": {"body": gzip.compress(b"{}"), "headers": JSON | {"Content-Encoding": "gzip"}},
}


@pytest.fixture
def wiki(practice):
    return practice.wiki


@pytest.fixture
def connect_wiki(wiki):
    def connect(secret=None, url=f"{wiki.url}/mcp"):
        return mcp.connect(Api(url, "Wiki", Credential(secret or wiki.secret)), url, "Wiki")

    return connect


@pytest.fixture
def session(connect_wiki):
    with connect_wiki() as session:
        yield session


def sent(wiki):
    return sum(seen.json.get("method") == "tools/call" for seen in wiki.received("POST", "*"))


def test_every_page_of_tools_is_read(session, wiki):
    wiki.page_size = 1
    assert [tool["name"] for tool in session.tools()] == ["search_pages", "read_page", "write_page"]


def test_a_list_of_tools_that_never_ends_is_an_error(session, wiki):
    wiki.page_size = 0
    with pytest.raises(ServiceError, match="lists more than"):
        session.tools()


def test_a_throttled_write_is_sent_again_after_a_brief_wait(session, wiki):
    wiki.fail_call("write_page", status=429, headers={"Retry-After": "0.01"})
    assert session.call("write_page", PAGE, write=True) == mcp.Answer("Saved the page Lunch.", False)
    assert wiki.called == [("write_page", PAGE)]


def test_a_long_wait_is_told_and_not_sat_out(connect_wiki, wiki):
    wiki.fail("POST", "/mcp", status=429, headers={"Retry-After": "600"})
    with pytest.raises(ServiceError, match="Try again in 10 minutes"), connect_wiki():
        pass
    assert len(wiki.requests) == 1


@pytest.mark.parametrize("how", [{"drop": "after"}, {"status": 503}])
def test_a_read_is_repeated_after_a_passing_fault(session, wiki, how):
    wiki.fail_call("read_page", **how)
    assert "Wednesdays" in session.call("read_page", {"title": "On-call"}, write=False).text


@pytest.mark.parametrize(
    "how",
    [
        {"drop": "after"},
        {"status": 502},
        {"status": 303, "headers": {"Location": "/done"}},
        {"body": "", "headers": SSE},
        {"body": {"jsonrpc": "2.0", "error": {"code": -32603, "message": "Internal error"}}},
        *MALFORMED.values(),
    ],
)
def test_a_write_without_a_clear_answer_is_unknown_and_never_repeated(session, wiki, how):
    wiki.fail_call("write_page", **how)
    with pytest.raises(OutcomeUnknown):
        session.call("write_page", PAGE, write=True)
    assert sent(wiki) == 1


def test_a_write_that_times_out_is_unknown(session, wiki, monkeypatch):
    # Not through the setting, which would also hurry the handshake.
    monkeypatch.setattr(session._wire, "_seconds", 1)  # noqa: SLF001
    wiki.fail_call("write_page", drop="after", hold=threading.Event())
    with pytest.raises(OutcomeUnknown, match="did not answer within"):
        session.call("write_page", PAGE, write=True)
    wait_until(lambda: "Lunch" in wiki.pages)
    assert (sent(wiki), wiki.pages["Lunch"]) == (1, "At noon.")


def test_a_write_that_the_server_refuses_is_known_not_to_have_happened(session, wiki):
    with pytest.raises(ServiceError, match="invalid arguments"):
        session.call("write_page", {}, write=True)
    wiki.fail_call("write_page", status=403)
    with pytest.raises(ServiceError, match="403"):
        session.call("write_page", PAGE, write=True)


@pytest.mark.parametrize("how", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_reply_is_a_plain_error(session, wiki, how):
    wiki.fail_call("read_page", **how)
    with pytest.raises(ServiceError, match=r"^Wiki sent a reply that is not valid MCP\.$"):
        session.call("read_page", {"title": "On-call"}, write=False)


@pytest.mark.parametrize("as_json", [True, False])
def test_a_huge_reply_is_not_read(session, wiki, as_json):
    wiki.pages["Big"] = "x" * 11 * 2**20
    if as_json:
        wiki.fail_call("read_page", says=wiki.pages["Big"], is_error=False)
    with pytest.raises(ServiceError, match="bytes that Deputy reads"):
        session.call("read_page", {"title": "Big"}, write=False)
    assert sent(wiki) == 1


@pytest.mark.parametrize("elsewhere", [True, False])
def test_no_redirect_is_followed(connect_wiki, wiki, practice, elsewhere):
    wiki.fail("POST", "/mcp", status=307, headers={"Location": f"{practice.graph.url * elsewhere}/mcp/"})
    with pytest.raises(ServiceError, match="redirected"), connect_wiki():
        pass
    assert (len(wiki.requests), practice.graph.requests) == (1, [])


def test_a_refused_secret_is_not_quoted_back(connect_wiki):
    with pytest.raises(ServiceError, match=r"401.*Unknown token \[redacted\]$"), connect_wiki("an-expired-secret"):
        pass


def test_a_secret_that_the_server_echoes_is_redacted(session, wiki):
    wiki.pages["Echo"] = wiki.tools[0]["description"] = f"You sent {wiki.secret}\x00"
    assert session.call("read_page", {"title": "Echo"}, write=False).text == "You sent [redacted]\ufffd"
    assert session.tools()[0]["description"] == "You sent [redacted]\ufffd"


def test_a_server_that_is_down_is_named_and_leaves_no_thread_behind(connect_wiki):
    with pytest.raises(ServiceError, match="Wiki could not be reached"):  # noqa: SIM117
        with connect_wiki(url=f"http://127.0.0.1:{free_port()}/mcp"):
            pass
    assert not [thread.name for thread in threading.enumerate() if "portal" in thread.name]


def test_a_write_is_checked_first_and_its_pause_is_left_to_a_caller_that_asks(session, wiki):
    checks = []
    wiki.fail_call("write_page", status=429, headers={"Retry-After": "2"})
    with pytest.raises(ServiceError) as raised, retries.without_waiting(lambda: checks.append(sent(wiki))):
        session.call("write_page", PAGE, write=True)
    assert (raised.value.retry_after, checks, sent(wiki)) == (2, [0], 1)

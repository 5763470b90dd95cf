import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.base.text import storable
from approvals.models import Approval
from assistant.demo.model import Calls, Fail, Raw, Say
from assistant.llm import chat_completions
from assistant.llm.reply import Reply
from tests.support.calls import mail
from tests.support.services import free_port, wait_until
from tests.support.streams import DONE, chunk, part

A, B = '{"query": "a"}', '{"query": "b"}'
BENT = {
    "no index": [part("search_emails", A[:5], id="1"), part(None, A[5:]), part("search_emails", B, id="2")],
    "no id": [part("search_emails", A, index=0), part("search_emails", B[:3], index=1), part(None, B[3:], index=1)],
    "neither": [part("search_emails", A), part("search_emails", ""), part(None, B)],
    "always index 0": [part("search_emails", A, index=0, id="1"), part("search_emails", B, index=0, id="2")],
    "index 0 and no id": [part("search_emails", A, index=0), part("search_emails", B, index=0)],
    "one id for all": [part("search_emails", A, index=0, id="x"), part("search_emails", B, index=1, id="x")],
    "interleaved": [
        part("search_emails", A[:4], index=0),
        part("search_emails", B[:4], index=1),
        part(None, A[4:], index=0),
        part(None, B[4:], index=1),
    ],
    "name repeated": [
        part("search_emails", A[:4], index=0, id="1"),
        part("search_emails", A[4:], index=0, id="1"),
        part("search_emails", B, index=1, id="2"),
    ],
    "name in pieces": [part("search_", index=0), part("emails", A, index=0), part("search_emails", B, index=1)],
    "new id on each piece": [
        part("search_emails", A[:4], index=0, id="1"),
        part(None, A[4:], index=0, id="2"),
        part("search_emails", B, index=1, id="3"),
    ],
    "objects": [part("search_emails", {"query": "a"}, index=0), part("search_emails", {"query": "b"}, index=1)],
    "whole again at the end": [
        part("search_emails", "{}", index=0, id="1"),
        part(None, A, index=0),
        part("search_emails", A, index=0, id="1"),
        part("search_emails", B, index=1, id="2"),
    ],
}


@pytest.mark.parametrize("form", BENT)
def test_calls_are_recognised_however_the_deltas_are_bent(form):
    reply = Reply()
    for fragment in BENT[form]:
        chat_completions.take(chunk(tool_calls=[fragment]), reply)
    reply.close()
    assert [(call.name, call.arguments) for call in reply.calls] == [("search_emails", A), ("search_emails", B)]


def test_calls_without_ids_and_finished_with_stop_each_run_once(chat, practice):
    chat.say("Search", Raw([chunk(tool_calls=BENT["neither"]), chunk("stop"), DONE]), Say("Done."))
    assert [call.status for call in chat.calls] == ["succeeded", "succeeded"]
    assert len(practice.graph.received("GET", "*/messages")) == 2


def test_empty_choices_and_comments_are_passed_over(chat):
    chat.say("Hello", Raw([{"choices": []}, ": keep-alive", chunk(content="Hi"), {"choices": None}, chunk("stop")]))
    assert (chat.run.status, chat.answers) == ("completed", ["Hi"])


@pytest.mark.parametrize(("limit", "words"), [("LLM_SILENCE", "sent nothing"), ("RUN", "seconds of work")])
def test_keep_alives_for_ever_end_at_a_deadline(chat, settings, limit, words):
    setattr(settings, f"DEPUTY_{limit}_SECONDS", 1)
    assert words in chat.say("Hello", Raw([": keep-alive"], delay=0.05, forever=True)).error


def test_malformed_calls_go_back_to_the_model_with_no_card(chat):
    calls = [("list_emails", ""), ("send_email", "[1]"), ("send_email", '{"to": ["a'), ("teleport now", {})]
    assert chat.say("Go", Calls(*calls), Say("Sorry.")).status == "completed"
    listed, as_list, cut_off, invented = chat.results
    assert listed.startswith("<data>")
    assert "JSON object" in as_list
    assert "valid JSON" in cut_off
    assert "no tool named" in invented
    assert not Approval.objects.exists()
    sent_back = chat.requests[-1]["messages"][2]["tool_calls"]
    assert [json.loads(call["function"]["arguments"]) for call in sent_back] == [{}] * 4


def test_reasoning_is_sent_back_after_an_approval_and_kept_apart(chat):
    chat.say("Mail Ann", Calls(mail(), reasoning="She asked about lunch."))
    chat.decide(chat.card, Say("Sent."))
    assert chat.requests[-1]["messages"][2]["reasoning_content"] == "She asked about lunch."
    assert chat.answers == ["Sent."]


def test_what_a_server_wants_back_is_returned_as_it_came(chat):
    signature = {"google": {"thought_signature": "EjQK"}}
    call = part("list_emails", "{}", extra_content=signature)
    chat.say("Any mail?", Raw([chunk(reasoning="Look."), chunk("stop", tool_calls=[call]), DONE]), Say("Some."))
    message = chat.requests[-1]["messages"][2]
    assert (message["reasoning"], "reasoning_content" in message) == ("Look.", False)
    assert message["tool_calls"][0]["extra_content"] == signature


def test_a_users_message_never_follows_a_tools_result(chat):
    chat.say("Mail Ann", Calls(mail()))
    chat.say("Never mind", Say("Fine."))
    roles = [message["role"] for message in chat.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


BROKEN = {
    "429": (Fail(429, headers={"Retry-After": "0"}), "limiting requests"),
    "503": (Fail(503, "Overloaded"), "(503). Overloaded"),
    "error event": (Raw([chunk(content="Half"), {"error": {"message": "Boom"}}]), "mid-answer. Boom"),
    "just ends": (Raw([chunk(content="Half")]), "broke off"),
    "not JSON": (Raw(["data: {oops"]), "not a chat completion"),
    "wrong shape": (Raw([{"choices": [7]}]), "not a chat completion"),
    "empty": (Raw([chunk("stop"), DONE]), "empty answer"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_passing_fault_is_retried_twice_and_then_named(chat, kind):
    fault, cause = BROKEN[kind]
    assert chat.say("Hello", fault, fault, Say("Whole answer")).status == "completed"
    assert chat.answers == ["Whole answer"]
    assert cause in chat.say("Again", fault, fault, fault, Say("Unused")).error
    assert len(chat.requests) == 6


@pytest.mark.parametrize(("status", "cause"), [(401, "key"), (402, "balance"), (404, "address or model"), (400, "Why")])
def test_a_lasting_fault_is_named_at_once(chat, practice, status, cause):
    run = chat.say("Hello", Fail(status, f"Why: {practice.model.key}"))
    assert cause in run.error
    assert practice.model.key not in run.error
    assert len(chat.requests) == 1


def test_a_retry_is_visible(chat, worker):
    chat.post("Hello", Fail(429, headers={"Retry-After": "2"}), Say("Hi"))
    assert "limiting requests" in wait_until(lambda: chat.run.note)
    wait_until(lambda: chat.run.status == "completed")
    assert chat.run.note == ""


def test_a_server_that_is_down_is_named(chat, settings):
    settings.DEPUTY_LLM_URL = f"http://127.0.0.1:{free_port()}/v1"
    assert "cannot be reached" in chat.say("Hello").error


def test_an_answer_cut_at_the_length_limit_says_so(chat):
    run = chat.say("Hello", Raw([chunk(content="Half"), chunk("length"), DONE]))
    assert ("length limit" in run.error, chat.answers) == (True, ["Half"])


AWKWARD = "你好 👩‍👩‍👧 \u2028\x00\x07\x85 é\r\n𠮷"


@pytest.mark.scaled
def test_text_cut_at_every_byte_is_stored_whole(chat):
    wire = f"data: {json.dumps(chunk('stop', content=AWKWARD), ensure_ascii=False)}\n\n".encode()
    chat.say(AWKWARD, Raw([bytes([byte]) for byte in wire], delay=0.001))
    expected = AWKWARD.replace("\x00", "\ufffd")
    assert chat.answers == [expected]
    assert chat.requests[0]["messages"][-1]["content"].rpartition("\n\n[")[0] == expected


@given(st.text(), st.integers(1, 5))
def test_text_cut_between_utf16_units_comes_together(text, size):
    units = text.encode("utf-16-le")
    reply = Reply()
    for start in range(0, len(units), size * 2):
        chat_completions.take(
            chunk(content=units[start : start + size * 2].decode("utf-16-le", "surrogatepass")), reply
        )
        reply.text.value.encode()  # Raises for half a pair.
    reply.close()
    assert reply.text.value == storable(text)


def test_the_partial_answer_is_stored_while_it_streams(chat, worker):
    chat.post("Talk", Say("One two", hold=(release := threading.Event())))
    wait_until(lambda: chat.answers == ["One"])
    release.set()
    wait_until(lambda: chat.run.status == "completed")

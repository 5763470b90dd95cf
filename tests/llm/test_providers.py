"""What each provider is sent, and how its answers and errors are read."""

import base64
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assistant.chat import status
from assistant.demo.model import Calls, Fail, Raw, Say
from assistant.demo.model.providers import REFUSALS
from assistant.llm import actions, context, endpoints, profiles
from assistant.llm.models import LanguageModel
from assistant.llm.prices import Prices
from assistant.llm.reply import LONGEST, Reply
from tests.support.calls import LIST_MAIL, mail
from tests.support.streams import DONE, chunk, part


@pytest.mark.parametrize(
    ("url", "name"),
    [
        *((each.url, each.name) for each in profiles.PROFILES.values() if each.hosts),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", "qwen"),
        ("http://gpu.contoso.example:11434/v1", "ollama"),
        ("https://api.openai.com.contoso.example/v1", "generic"),
        ("http://127.0.0.1:8080/v1", "generic"),
    ],
)
def test_the_provider_is_told_from_the_address(url, name):
    assert profiles.for_url(url).name == name


@pytest.mark.parametrize("provider", ["openai", "deepseek", "mistral", "gemini"])
def test_a_chat_that_a_provider_refuses_in_the_generic_form_works_with_its_profile(chat, practice, settings, provider):
    chat.say("Any mail?", Calls(LIST_MAIL, reasoning="Look first."), Say("Some."))
    chat.say("Mail Ann", Calls(mail()))
    chat.say("Never mind", Say("Fine."))
    assert REFUSALS[provider](chat.requests[-1])
    practice.model.acts_as = settings.DEPUTY_LLM_PROFILE = provider
    assert chat.say("Any more?", Calls(LIST_MAIL), Say("No.")).status == "completed"
    assert (chat.answers[-1], len(chat.requests)) == ("No.", 6)


def test_a_model_that_needs_the_other_api_says_so(chat, practice):
    practice.model.acts_as = "openai"
    assert "only through the Responses API" in chat.say("Hello").error


def test_the_responses_api_stores_nothing_and_gets_its_reasoning_back_after_an_approval(chat, practice, settings):
    settings.DEPUTY_LLM_API = "responses"
    chat.say("Mail Ann", Calls(mail(), reasoning="She asked."))
    chat.decide(chat.card, Say("Sent."))
    request = chat.requests[-1]
    reasoning, call, result = request["input"][2:]
    assert base64.b64decode(reasoning["encrypted_content"]) == b"She asked."
    assert (call["name"], call["call_id"]) == ("send_email", result["call_id"])
    assert request["store"] is False
    assert {tool["strict"] for tool in request["tools"]} == {False}
    assert (chat.answers, len(practice.graph.sent)) == (["Sent."], 1)


def test_what_only_one_model_understands_goes_to_no_other(chat, practice, settings):
    settings.DEPUTY_LLM_API = "responses"
    other = LanguageModel(name="other", url=f"{practice.model.url}/v1", model="other", api="responses")
    actions.save_model(other, practice.model.key, by=None)
    chat.say("Any mail?", Calls(LIST_MAIL, reasoning="Private."), Say("Some."))
    chat.say("And now?", Say("The same."), model="other")
    kinds = [item.get("type") or item["role"] for item in chat.requests[-1]["input"]]
    assert kinds == ["system", "user", "function_call", "function_call_output", "assistant", "user"]
    chat.say("Again?", Say("Yes."), model="default")
    assert chat.requests[-1]["input"][2]["type"] == "reasoning"


def test_openrouters_reasoning_goes_back_in_whole_blocks(chat, settings):
    settings.DEPUTY_LLM_PROFILE = "openrouter"
    block = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    pieces = [chunk(reasoning=text, reasoning_details=[block | {"text": text}]) for text in ("Lo", "ok.")]
    signed = chunk(reasoning_details=[block | {"signature": "Eq"}])
    chat.say("Mail?", Raw([*pieces, signed, chunk("stop", tool_calls=[part("list_emails", "{}")]), DONE]), Say("Yes."))
    assert chat.requests[-1]["messages"][2]["reasoning_details"] == [block | {"text": "Look.", "signature": "Eq"}]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Provider returned error", "metadata": {"raw": '{"error": {"message": "Bad role"}}'}}},
        [{"error": {"code": 400, "message": "Bad role", "status": "INVALID_ARGUMENT"}}],
        {"object": "error", "message": "Bad role"},
        {"error": "Bad role"},
    ],
)
def test_the_real_cause_is_shown_however_it_is_wrapped(chat, practice, body):
    practice.model.fail("POST", "*", status=400, body=body)
    assert chat.say("Hello").error.endswith("(400). Bad role")


def test_an_azure_address_keeps_its_version_and_the_key_goes_in_its_header(chat, practice, settings):
    pasted = f"{practice.model.url}/openai/deployments/big/chat/completions?api-version=2024-10-21"
    settings.DEPUTY_LLM_URL, settings.DEPUTY_LLM_PROFILE = profiles.base_url(pasted), "azure"
    practice.model.fail("POST", "*", body={"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})
    chat.say("Hello")
    [seen] = practice.model.requests
    assert seen.raw_path == pasted.removeprefix(practice.model.url)
    assert (seen.headers["api-key"], chat.answers) == (practice.model.key, ["Hi"])


def test_extra_fields_are_merged_into_each_request(chat, settings):
    settings.DEPUTY_LLM_EXTRA = {"temperature": 0, "stream": False}
    chat.say("Hello", Say("Hi"))
    assert (chat.requests[0]["temperature"], chat.requests[0]["stream"]) == (0, True)


@pytest.mark.parametrize(
    "cached", [{"prompt_tokens_details": {"cached_tokens": 600}}, {"prompt_cache_hit_tokens": 600}]
)
def test_a_run_records_its_tokens_and_their_cost(chat, settings, cached):
    settings.DEPUTY_LLM_PRICE = Prices.parse("2,0.5,10")
    usage = {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 50, **cached}}
    run = chat.say("Hello", Raw([chunk("stop", content="Hi"), usage, DONE]))
    expected = {"prompt_tokens": 1000, "cached_tokens": 600, "completion_tokens": 50, "cost": 0.0016}
    assert (status.describe(run)["usage"], run.model) == (expected, "default")
    assert chat.user.usage.get().cost == Decimal("0.0016")


@given(st.lists(st.integers(0, 60), max_size=8))
def test_thinking_and_markup_are_kept_out_of_the_answer_wherever_the_chunks_end(cuts):
    content, reply = "\n<think>a <b> c</think>\n\nUse `<tool_call>` [x]. <tool_call>{}", Reply()
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        reply.add_content(content[start:end])
        assert "Use `<tool_call>` [x]. ".startswith(reply.text.value)
    reply.close()
    assert (reply.reasoning.value, reply.text.value) == ("a <b> c", "Use `<tool_call>` [x]. ")


@pytest.mark.parametrize("pieces", [["<thi", "nk>Hm.</th", "ink>Hi"], ["Hm.\n</think>\n\nHi"]])
def test_think_tags_are_shown_as_reasoning_and_not_sent_back(chat, pieces):
    chat.say("Hello", Raw([*(chunk(content=piece) for piece in pieces), chunk("stop"), DONE]))
    assert (chat.answers, chat.conversation.items.last().reasoning) == (["Hi"], "Hm.")
    chat.say("Again", Say("Hi"))
    assert chat.requests[-1]["messages"][2] == {"role": "assistant", "content": "Hi"}


BROKEN_CALLS = {
    "tags": (Say('<tool_call>{"name": "list_emails", "arguments": {}}</tool_call>'), "plain text", "chat template"),
    "bare JSON": (Say('{"name": "list_emails", "arguments": {}}'), "plain text", "chat template"),
    "half": (
        Raw([chunk("length", tool_calls=[part("send_email", '{"to": ["a')]), DONE]),
        "length limit",
        "length limit",
    ),
}


@pytest.mark.parametrize("kind", BROKEN_CALLS)
def test_a_broken_call_is_never_an_answer_and_is_asked_for_again_once(chat, kind):
    broken, for_model, for_person = BROKEN_CALLS[kind]
    assert chat.say("Go", broken, Say("In words.")).status == "completed"
    assert for_model in chat.requests[1]["messages"][-1]["content"]
    assert for_person in chat.say("Again", broken, broken, Say("Unused")).error
    assert (chat.answers, chat.calls, len(chat.requests)) == (["In words."], [], 4)


def test_a_responses_call_that_breaks_off_is_half_a_call(chat, settings):
    settings.DEPUTY_LLM_API = "responses"
    begun = {
        "type": "response.output_item.added",
        "output_index": 0,
        "item": {"type": "function_call", "name": "forget"},
    }
    end = {"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}}
    assert "length limit" in chat.say("Go", Raw([begun, end]), Raw([begun, end])).error
    assert chat.calls == []


def test_a_failure_inside_a_responses_stream_is_named(chat, settings):
    settings.DEPUTY_LLM_API = "responses"
    failed = Raw([{"type": "response.failed", "response": {"status": "failed", "error": {"message": "Boom"}}}])
    assert "Boom" in chat.say("Go", failed, failed, failed).error


def test_an_answer_that_never_ends_is_cut_with_a_notice(chat):
    run = chat.say("Go", Raw([chunk(content="more " * 400)], forever=True))
    assert "was cut at 200,000 characters" in run.error
    assert LONGEST < len(chat.answers[0]) <= LONGEST + 2000


@pytest.mark.parametrize(
    ("profile", "path", "body"),
    [
        ("ollama", "/api/ps", {"models": [{"name": "scripted-demo:latest", "context_length": 9000}]}),
        ("llamacpp", "/props", {"default_generation_settings": {"n_ctx": 9000}}),
        ("vllm", "/v1/models", {"data": [{"id": "scripted-demo", "max_model_len": 9000}]}),
        ("openrouter", "/v1/models", {"data": [{"id": "other"}, {"id": "scripted-demo", "context_length": 9000}]}),
    ],
)
def test_a_server_that_can_tell_its_context_is_asked_once(practice, settings, db, monkeypatch, profile, path, body):
    monkeypatch.setattr(context, "told", {})
    settings.DEPUTY_LLM_PROFILE = profile
    practice.model.fail("GET", path, body=body)
    assert [context.size_of(endpoints.default()) for _ in range(2)] == [9000, 9000]
    assert len(practice.model.requests) == 1
    settings.DEPUTY_LLM_CONTEXT = 5000
    assert context.size_of(endpoints.default()) == 5000


def test_a_model_behind_a_proxy_and_a_private_ca_is_reached_once_that_ca_is_named(
    chat, settings, proxy, private_ca, behind_tls
):
    settings.DEPUTY_LLM_URL = behind_tls(settings.DEPUTY_LLM_URL, host="models.test")
    assert "name was not found" in chat.say("Hello").error
    proxy.use()
    assert "certificate is not trusted" in chat.say("Hello").error
    private_ca.trust()
    assert chat.say("Hello", Say("Hi")).status == "completed"
    assert proxy.seen[-1].startswith("models.test:")


def test_a_refusal_that_shortening_does_not_cure_leaves_the_chat_whole(chat, practice):
    for _ in range(3):
        chat.say("Tell me", Say("word " * 500))
    practice.model.default = Fail(400, "Unknown parameter")
    assert "Unknown parameter" in chat.say("More").error
    chat.say("And now?", Say("Fine."))
    assert [message["content"] for message in chat.requests[-1]["messages"]].count("word " * 500) == 3

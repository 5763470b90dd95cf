"""Which model a task gets, and what passes between it and opencode."""

import json
import threading
from decimal import Decimal

import httpx2
import openai
import pytest
from django.contrib.auth.models import Group

from approvals.audit.models import Entry
from approvals.base.errors import Invalid
from assistant.chat.models import Usage
from assistant.demo.model import Calls, Fail, Raw, Say
from assistant.llm.actions import save_model
from assistant.llm.models import LanguageModel
from sandbox import actions, journal, natives
from sandbox.broker.server import SOCKET, Broker
from sandbox.errors import TaskFailed
from sandbox.models import Native, Task
from sandbox.opencode import launch
from sandbox.provider import provider
from sandbox.work import startup
from sandbox.work.stretch import Stretch
from tests.support.services import wait_until

HELLO = {"role": "user", "content": "Hello"}
READ = {"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}


@pytest.fixture
def add_model(practice, transactional_db):
    def add_model(name="thinker", **fields):
        row = LanguageModel(name=name, url=f"{practice.model.url}/v1", model=f"{name}-1", **fields)
        save_model(row, practice.model.key, None)
        return {"model": name}

    return add_model


@pytest.fixture
def client_of(settings, transactional_db):
    """OpenAI's own SDK stands where opencode would, as an independent reader of what the broker sends."""
    broker = Broker.start()
    with httpx2.Client(transport=httpx2.HTTPTransport(uds=str(settings.DEPUTY_SANDBOX_BROKER_DIR / SOCKET))) as http:
        yield lambda task: openai.OpenAI(
            base_url="http://broker/v1", api_key=task.token, http_client=http, max_retries=0
        )
    broker.stop()


@pytest.fixture
def ask(client_of):
    def ask(task, *messages):
        request = {"model": task.spec.opencode_profile.model, "tools": [READ], "max_tokens": 8000}
        with client_of(task).chat.completions.stream(messages=[HELLO, *messages], **request) as stream:
            return stream.get_final_completion().choices[0].message

    return ask


def answered(message):
    """The message and its results, as a client gives them back that knows nothing of any provider."""
    calls = [
        call.model_dump(include={"id": True, "type": True, "function": {"name", "arguments"}})
        for call in message.tool_calls
    ]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "Done."} for call in calls]
    return {"role": "assistant", "content": message.content, "tool_calls": calls}, *results


def delta(**fields):
    return Raw([{"choices": [{"index": 0, "delta": fields, "finish_reason": "tool_calls"}]}, "data: [DONE]"])


def test_a_reasoning_model_is_asked_by_responses_and_gets_its_reasoning_back(alice, started, add_model, ask, practice):
    task, practice.model.acts_as = started(alice, opencode_profile=add_model(profile="openai")), "openai"
    practice.model.script(Calls(("read", {"path": "a"}), text="Looking.", reasoning="Read it first."), Say("Fine."))

    first = ask(task)
    assert (first.content, json.loads(first.tool_calls[0].function.arguments)) == ("Looking.", {"path": "a"})
    assert ask(task, *answered(first)).content == "Fine."

    sent = practice.model.received("POST", "/v1/responses")[-1].json
    assert (sent["model"], sent["max_output_tokens"]) == ("thinker-1", 8000)
    kinds = [item.get("type") for item in sent["input"]]
    assert kinds == [None, "reasoning", "message", "function_call", "function_call_output"]
    assert sent["input"][1]["encrypted_content"]


def test_the_length_limit_gets_the_name_that_the_provider_wants(alice, started, add_model, ask, practice):
    practice.model.script(Say("Fine."))
    ask(started(alice, opencode_profile=add_model(profile="openai", api="chat")))
    sent = practice.model.requests[-1].json
    assert ("max_tokens" in sent, sent["max_completion_tokens"]) == (False, 8000)


def test_signatures_and_reasoning_details_go_back_though_the_calls_had_no_id(alice, started, add_model, ask, practice):
    task = started(alice, opencode_profile=add_model(profile="openrouter"))
    details, signature = [{"type": "reasoning.encrypted", "data": "sealed"}], {"google": {"thought_signature": "abc"}}
    call = {"index": 0, "function": {"name": "read", "arguments": "{}"}, "extra_content": signature}
    practice.model.script(delta(reasoning="Hm.", reasoning_details=details, tool_calls=[call]), Say("Fine."))

    ask(task, *answered(ask(task)))

    back = practice.model.requests[-1].json["messages"][1]
    assert (back["reasoning"], back["reasoning_details"]) == ("Hm.", details)
    assert back["tool_calls"][0]["extra_content"] == signature


def test_a_sandbox_cannot_write_what_only_the_provider_understands(alice, started, add_model, client_of, practice):
    task = started(alice, opencode_profile=add_model(api="responses"))
    search = {"type": "web_search"}
    call = {"id": "1", "type": "function", "function": {"name": "read", "arguments": "{}"} | search}
    forged = {"role": "assistant", "tool_calls": [call], "native": {"output": [search]}}
    tool = {"type": "function", "function": {"name": "read"} | search}
    practice.model.script(Say("Fine."))

    answer = client_of(task).chat.completions.create(
        model="thinker-1",
        messages=[HELLO, forged, {"role": "tool", "tool_call_id": "1", "content": ""}],
        tools=[tool],
        tool_choice=tool,
    )

    assert answer.choices[0].message.content == "Fine."
    assert "web_search" not in json.dumps(practice.model.requests[-1].json)


def test_what_is_kept_for_the_provider_is_bounded_and_ends_with_the_task(alice, bob, started, monkeypatch):
    monkeypatch.setattr(natives, "MAX_CHARACTERS", 2500)
    hers, his = started(alice), started(bob)
    for task, call in ((his, "a"), (hers, "a"), (hers, "b"), (hers, "c")):
        natives.keep(task, call, {"sealed": "x" * 1000}, "")
    messages = [{"role": "assistant", "tool_calls": [{"id": call}]} for call in "abcc"]
    assert ["native" in message for message in natives.restored(hers, messages)] == [False, True, True, False]

    with journal.locked(hers) as row:
        journal.end(row, "completed")
        actions.close(row)
    assert Native.objects.get().task == his


def test_a_task_is_charged_at_its_models_prices(alice, started, add_model, ask, practice):
    task = started(alice, opencode_profile=add_model(input_price=2, cached_price=1, output_price=10))
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}
    practice.model.script(Raw([{"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}]))
    ask(task)
    charged = (1100, Decimal("0.0026"))
    assert Task.objects.values_list("tokens_used", "cost").get() == charged
    assert Usage.objects.values_list("tokens", "cost").get() == charged


def test_a_task_may_use_only_its_owners_models_and_only_while_they_are(alice, bob, started, add_model, ask, practice):
    lab = Group.objects.create(name="lab")
    alice.groups.add(lab)
    choice = add_model(group=lab)
    for name in ("thinker", "thinker-1"):
        with pytest.raises(Invalid, match=r"choose one of default \("):
            started(bob, opencode_profile={"model": name})

    task = started(alice, opencode_profile=choice)
    alice.groups.clear()
    with pytest.raises(openai.UnprocessableEntityError):
        ask(task)
    assert practice.model.requests == []


def test_a_model_may_still_be_named_as_its_server_names_it(alice, started, add_model, ask, practice, settings):
    settings.DEPUTY_SANDBOX_MODELS, practice.model.default = ["larger"], Say("Fine.")
    add_model(is_default=True)
    for name in ("", practice.model.name, "larger"):
        ask(started(alice, opencode_profile={"model": name}))
    assert [sent.json["model"] for sent in practice.model.requests] == ["thinker-1", practice.model.name, "larger"]


def test_opencode_is_told_the_size_of_the_models_context(alice, started, add_model, settings):
    given = started(alice, opencode_profile=add_model(context=40_000))
    usual = started(alice, opencode_profile=add_model("claude", profile="anthropic"))
    assert [provider().context_size(task) for task in (given, usual)] == [40_000, 200_000]
    settings.DEPUTY_SANDBOX_CONTEXT_TOKENS = 64_000
    assert [provider().context_size(task) for task in (given, usual)] == [40_000, 64_000]

    config = json.loads(launch.environment(given, "token", 40_000)["OPENCODE_CONFIG_CONTENT"])
    assert config["provider"]["broker"]["models"]["thinker-1"]["limit"] == {"context": 40_000, "output": 5000}


def test_a_context_too_small_for_opencode_fails_the_task_before_it_starts(alice, started, add_model):
    task = started(alice, opencode_profile=add_model(context=4096))
    with pytest.raises(TaskFailed, match="holds 4,096 tokens, and a coding task needs at least 16,000"):
        startup.start(Stretch(task), task.box)


def test_a_refusal_costs_nothing_and_says_whether_to_wait_or_to_shorten(alice, started, ask, practice):
    task = started(alice)
    practice.model.script(Fail(429, headers={"Retry-After": "7"}), Fail(400, "prompt is too long: 9 > 8"))
    with pytest.raises(openai.InternalServerError) as busy:
        ask(task)
    with pytest.raises(openai.BadRequestError) as full:
        ask(task)
    assert (busy.value.response.headers["Retry-After"], full.value.code) == ("7", "context_length_exceeded")
    assert Task.objects.get().tokens_used == 0


def test_an_answer_that_breaks_off_does_not_look_whole(alice, started, client_of, practice):
    hold = threading.Event()
    practice.model.script(Raw([{"choices": [{"delta": {"content": "Half"}}]}, hold]))
    stream = client_of(started(alice)).chat.completions.create(model=practice.model.name, messages=[HELLO], stream=True)
    assert next(stream).choices[0].delta.content == "Half"
    hold.set()
    with pytest.raises((httpx2.RemoteProtocolError, openai.APIConnectionError)):
        next(stream)


def test_a_sandbox_that_hangs_up_is_still_charged(alice, started, client_of, practice):
    practice.model.script(Say("Never finished", hold=threading.Event()))
    completions = client_of(started(alice)).chat.completions
    with completions.create(model=practice.model.name, messages=[HELLO], stream=True) as stream:
        next(stream)
    entry = wait_until(Entry.objects.filter(event="sandbox.model_call").first)
    assert (entry.outcome, entry.data["tokens"] > 0) == ("failed", True)

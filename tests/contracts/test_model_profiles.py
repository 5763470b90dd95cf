"""The profiles and both dialects, held against pydantic-ai: it is given the same chat, and the same answers."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest

from assistant.demo.model import Calls, Raw, Say
from assistant.llm import client, endpoints, profiles
from assistant.llm.reply import Reply
from tests.support.streams import DONE

PROVIDERS = {
    "openai": ("openai", "OpenAIProvider", "gpt-5.4"),
    "azure": ("azure", "AzureProvider", "gpt-5.4"),
    "deepseek": ("deepseek", "DeepSeekProvider", "deepseek-reasoner"),
    "qwen": ("alibaba", "AlibabaProvider", "qwen-plus"),
    "openrouter": ("openrouter", "OpenRouterProvider", "deepseek/deepseek-r1"),
    "ollama": ("ollama", "OllamaProvider", "qwen3"),
    "vllm": ("vllm", "VLLMProvider", "qwen3"),
}
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"type": "string"}},
    "required": ["city"],
}
CALL = ("weather", '{"city":"Oslo"}')


def provider_class(profile):
    module, name, _model = PROVIDERS[profile]
    return getattr(import_module(f"pydantic_ai.providers.{module}"), name)


def theirs(practice, profile, api):
    """pydantic-ai asks, takes a tool call, and sends its result. Gives the first reply."""
    from openai import AsyncOpenAI
    from pydantic_ai import ModelRequest, ToolDefinition, ToolReturnPart, direct
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

    sdk = AsyncOpenAI(base_url=f"{practice.model.url}/v1", api_key=practice.model.key)
    kind = OpenAIResponsesModel if api == "responses" else OpenAIChatModel
    model = kind(PROVIDERS[profile][2], provider=provider_class(profile)(openai_client=sdk))
    tools = ModelRequestParameters(function_tools=[ToolDefinition(name="weather", parameters_json_schema=SCHEMA)])

    async def ask(messages):
        options = {"model_settings": {"max_tokens": 99}, "model_request_parameters": tools}
        async with direct.model_request_stream(model, messages, **options) as stream:
            async for _event in stream:
                pass
            return stream.get()

    async def chat():
        async with sdk:
            first = await ask(messages := [ModelRequest.user_text_prompt("Weather?")])
            results = [ToolReturnPart(call.tool_name, "Rain", call.tool_call_id) for call in first.tool_calls]
            await ask([*messages, first, ModelRequest(results)])
            return first

    with ThreadPoolExecutor(1) as thread:  # The tests' own thread may have a browser's event loop.
        return thread.submit(asyncio.run, chat()).result()


def ours(settings, profile, api):
    settings.DEPUTY_LLM_PROFILE, settings.DEPUTY_LLM_API = profile, api
    tools = [{"type": "function", "function": {"name": "weather", "description": "", "parameters": SCHEMA}}]
    messages = [{"role": "user", "content": "Weather?"}]
    request = {"messages": messages, "tools": tools, "max_tokens": 99}
    client.stream(endpoints.default(), request, first := Reply()).result(20)
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in first.calls
    ]
    said = {"content": first.text.value, "reasoning": first.reasoning.value, "native": first.native}
    messages.append({"role": "assistant", "tool_calls": calls, **said})
    messages += [{"role": "tool", "tool_call_id": call["id"], "content": "Rain"} for call in calls]
    client.stream(endpoints.default(), request, Reply()).result(20)
    return first


@pytest.fixture
def both(practice, settings, db):
    """Each side's first reply, and the request with which it follows."""

    def both(profile, api, reply):
        practice.model.script(reply, Say("Wet."), reply, Say("Wet."))
        replies = theirs(practice, profile, api), ours(settings, profile, api)
        return *replies, *(seen.json for seen in practice.model.requests[1::2])

    return both


def assert_read_alike(their, our):
    assert (our.text.value, our.reasoning.value) == (their.text or "", their.thinking or "")
    calls = [(call.name, call.arguments) for call in our.calls]
    assert calls == [(call.tool_name, call.args_as_json_str()) for call in their.tool_calls] == [CALL]
    assert (our.prompt_tokens, our.cached_tokens) == (their.usage.input_tokens, their.usage.cache_read_tokens)


@pytest.mark.parametrize("profile", ["openai", "deepseek", "qwen", "openrouter"])
def test_the_addresses_are_those_that_it_knows(profile):
    assert profiles.PROFILES[profile].url == provider_class(profile)(api_key="none").base_url.rstrip("/")


@pytest.mark.parametrize("profile", ["openai", "azure", "deepseek", "openrouter", "ollama"])
def test_the_length_parameter_has_the_same_name(both, profile):
    *replies, their, our = both(profile, "chat", Calls(CALL, text="Let me look."))
    assert_read_alike(*replies)
    assert [name for name in our if "max_" in name] == [name for name in their if "max_" in name] != []


@pytest.mark.parametrize("profile", ["deepseek", "qwen", "openrouter", "ollama", "vllm"])
def test_reasoning_goes_back_in_the_same_field(both, profile):
    name = "reasoning_content" if profile in ("deepseek", "qwen") else "reasoning"
    call = {"index": 0, "id": "c1", "type": "function", "function": {"name": CALL[0], "arguments": CALL[1]}}
    envelope = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    usage = {
        "prompt_tokens": 50,
        "completion_tokens": 9,
        "total_tokens": 59,
        "prompt_tokens_details": {"cached_tokens": 20},
    }
    lines = [
        envelope | {"choices": [{"index": 0, "delta": {name: "Look it up."}}]},
        envelope | {"choices": [{"index": 0, "delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]},
        envelope | {"choices": [], "usage": usage},
    ]
    *replies, their, our = both(profile, "chat", Raw([*lines, DONE]))
    assert_read_alike(*replies)
    assert our["messages"][1][name] == their["messages"][1][name] == "Look it up."


@pytest.mark.parametrize("profile", ["openai", "azure"])
def test_the_responses_dialect_replays_the_same_items(both, profile):
    *replies, their, our = both(profile, "responses", Calls(CALL, text="Let me look.", reasoning="Look it up."))
    assert_read_alike(*replies)
    fields = ("role", "name", "arguments", "output", "encrypted_content")
    ours_, theirs_ = ([{name: item.get(name) for name in fields} for item in each["input"]] for each in (our, their))
    assert ours_ == theirs_
    assert our["max_output_tokens"] == their["max_output_tokens"] == 99
    assert {**our["tools"][0], "description": None, "parameters": None} == {
        **their["tools"][0],
        "description": None,
        "parameters": None,
    }

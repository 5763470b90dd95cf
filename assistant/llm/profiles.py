"""How the providers' OpenAI-compatible servers differ, as data. docs/reference/models.md says which were really run."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import urlsplit

APIS = {"chat": "Chat Completions", "responses": "Responses"}
AS_IT_CAME = "as it came"


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    label: str
    url: str = ""  # What the set-up page fills in.
    hosts: tuple[str, ...] = ()  # Globs on HOST:PORT, by which an address is recognised.
    api: str = "chat"
    context: int = 128_000  # In tokens, for when neither the admin nor the server says.
    tells_context: Literal["", "ollama", "llamacpp", "listing"] = ""
    truncates: bool = False  # It drops the start of a request that is too long, and says nothing.
    takes_images: bool = True  # Some of its models may. One that refuses pictures is asked again without them.
    length_parameter: str = "max_tokens"  # Of Chat Completions.
    reasoning_field: str = AS_IT_CAME  # The field in which earlier reasoning goes back; "" for none.
    reasoning_always: bool = False  # Every assistant message needs that field, if only empty.
    foreign_signature: str = ""  # Stands in for the signature of a tool call that another model made.
    leaves_out: tuple[str, ...] = ()  # Request fields that the server refuses.
    key_header: str = ""  # Carries the key beside Authorization.
    too_long: str = ""  # A pattern for its wording of "the context is full".


_PROFILES = (
    Profile(
        name="openai",
        label="OpenAI",
        url="https://api.openai.com/v1",
        hosts=("api.openai.com:*", "*.api.openai.com:*"),
        api="responses",  # Its reasoning models refuse tools on Chat Completions,
        leaves_out=("temperature", "top_p", "frequency_penalty", "presence_penalty", "stop"),  # and these on both.
        length_parameter="max_completion_tokens",
        reasoning_field="",
        too_long=r"context[ _](length|window)|input tokens exceed",
    ),
    Profile(
        name="azure",
        label="Azure OpenAI",
        url="https://RESOURCE.openai.azure.com/openai/v1",
        hosts=("*.openai.azure.*", "*.services.ai.azure.*", "*.cognitiveservices.azure.*"),
        api="responses",
        leaves_out=("temperature", "top_p", "frequency_penalty", "presence_penalty", "stop"),
        length_parameter="max_completion_tokens",
        reasoning_field="",
        key_header="api-key",
        too_long=r"context[ _](length|window)|input tokens exceed",
    ),
    Profile(
        name="anthropic",
        label="Anthropic",
        url="https://api.anthropic.com/v1",
        hosts=("api.anthropic.com:*",),
        context=200_000,
        reasoning_field="",
        too_long=r"prompt is too long|exceed context limit",
    ),
    Profile(
        name="gemini",
        label="Google Gemini",
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        hosts=("generativelanguage.googleapis.com:*",),
        context=1_000_000,
        reasoning_field="",
        foreign_signature="skip_thought_signature_validator",
        leaves_out=("frequency_penalty", "presence_penalty", "seed", "verbosity"),
        too_long=r"input token count.{0,30}exceeds",
    ),
    Profile(
        name="deepseek",
        label="DeepSeek",
        url="https://api.deepseek.com",
        hosts=("api.deepseek.com:*",),
        reasoning_field="reasoning_content",
        reasoning_always=True,
        takes_images=False,
        too_long=r"maximum context length",
    ),
    Profile(
        name="qwen",
        label="Qwen (Alibaba Cloud)",
        url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        hosts=("dashscope*.aliyuncs.com:*",),
        reasoning_field="reasoning_content",
        too_long=r"range of input length",
    ),
    Profile(
        name="mistral",
        label="Mistral",
        url="https://api.mistral.ai/v1",
        hosts=("*.mistral.ai:*",),
        tells_context="listing",
        reasoning_field="",
        leaves_out=("stream_options", "seed", "verbosity"),
        too_long=r"too large for model",
    ),
    Profile(
        name="openrouter",
        label="OpenRouter",
        url="https://openrouter.ai/api/v1",
        hosts=("openrouter.ai:*",),
        tells_context="listing",
        reasoning_field="reasoning",
        too_long=r"maximum context length|exceeded model token limit",
    ),
    Profile(
        name="ollama",
        label="Ollama",
        url="http://127.0.0.1:11434/v1",
        hosts=("*:11434",),
        context=4096,
        tells_context="ollama",
        truncates=True,
        reasoning_field="reasoning",
        too_long=r"exceeds the context length",
    ),
    Profile(
        name="llamacpp",
        label="llama.cpp",
        url="http://127.0.0.1:8080/v1",
        context=32_768,
        tells_context="llamacpp",
        reasoning_field="reasoning_content",
        too_long=r"context[ _]size",
    ),
    Profile(
        name="vllm",
        label="vLLM",
        url="http://127.0.0.1:8001/v1",
        context=32_768,
        tells_context="listing",
        too_long=r"maximum (context|model) length",
    ),
    Profile(
        name="generic", label="OpenAI-compatible", too_long=r"too many tokens|maximum.{0,30}tokens|input.{0,20}too long"
    ),
)
PROFILES = {profile.name: profile for profile in _PROFILES}


def for_url(url: str) -> Profile:
    parts = urlsplit(url)
    host = f"{parts.hostname}:{parts.port or ''}"
    known = (profile for profile in _PROFILES if any(fnmatchcase(host, glob) for glob in profile.hosts))
    return next(known, PROFILES["generic"])


def base_url(url: str) -> str:
    """People paste the address of one request, as their provider's examples show it. A query stays."""
    path, mark, query = url.strip().partition("?")
    return path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses") + mark + query

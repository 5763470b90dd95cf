"""What the providers are reported to refuse in a Chat Completions request. `Model.acts_as` picks one."""

from collections.abc import Callable

from assistant.demo.model.replies import Fail
from assistant.demo.service import JSON


def tools_fault(tools: list[JSON]) -> Fail | None:
    """OpenAI's rules, which hold for every request here."""
    if len(tools) > 128:
        return Fail(400, "Invalid 'tools': array too long. Expected an array with maximum length 128.")
    for function in (tool["function"] for tool in tools):
        schema = function.get("parameters", {"type": "object"})
        if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}:
            return Fail(400, f"Invalid schema for function '{function['name']}': schema must have type 'object'.")
    return None


def _assistants(body: JSON) -> list[JSON]:
    return [message for message in body["messages"] if message["role"] == "assistant"]


def _openai(body: JSON) -> Fail | None:
    if "max_tokens" in body:
        return Fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if body.get("tools") and body.get("reasoning_effort") != "none":
        return Fail(400, "Function tools with reasoning_effort are not supported here. Please use /v1/responses.")
    return None


def _deepseek(body: JSON) -> Fail | None:
    lacking = any("reasoning_content" not in message for message in _assistants(body))
    return Fail(400, "The reasoning_content in the thinking mode must be passed back.") if lacking else None


def _mistral(body: JSON) -> Fail | None:
    extra = body.keys() & {"stream_options", "max_completion_tokens"}
    extra |= {name for message in _assistants(body) for name in message.keys() - {"role", "content", "tool_calls"}}
    return Fail(422, f"Extra inputs are not permitted: {sorted(extra)}", code="extra_forbidden") if extra else None


def _gemini(body: JSON) -> Fail | None:
    first_calls = (message["tool_calls"][0] for message in _assistants(body) if message.get("tool_calls"))
    unsigned = any("extra_content" not in call for call in first_calls)
    return Fail(400, "Function call is missing a thought_signature.") if unsigned else None


REFUSALS: dict[str, Callable[[JSON], Fail | None]] = {
    "": lambda body: None,
    "openai": _openai,
    "deepseek": _deepseek,
    "mistral": _mistral,
    "gemini": _gemini,
}

"""All that a sandbox may say to a model. Any other key is dropped, at every depth.

Another key could switch on a provider's own web search, choose fallback models or name another server. Some servers
go by the keys and not the type: given a `uuid`, vLLM fetches the `image_url` of a "text" part. And the Responses
dialect lifts a function's keys to where the type stands.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from approvals.base.errors import Invalid
from sandbox.broker import attempts

# A model server downloads a picture that is given by its URL, which would be a way out.
Inline = Annotated[str, Field(pattern="^data:")]


class Cacheable(BaseModel):
    cache_control: dict[str, str] | None = None


class TextPart(Cacheable):
    type: Literal["text"]
    text: str


class Picture(BaseModel):
    url: Inline
    detail: str | None = None


class PicturePart(Cacheable):
    type: Literal["image_url"]
    image_url: Picture


class File(BaseModel):
    file_data: Inline
    filename: str | None = None


class FilePart(Cacheable):
    type: Literal["file"]
    file: File


class Function(BaseModel):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class Tool(Cacheable):
    type: Literal["function"]
    function: Function


class Called(BaseModel):
    name: str
    arguments: str


class Call(BaseModel):
    id: str
    type: Literal["function"]
    function: Called


class Message(Cacheable):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Annotated[TextPart | PicturePart | FilePart, Field(discriminator="type")]] | None = None
    name: str | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None


class Request(BaseModel):
    messages: list[Message]
    tools: list[Tool] | None = None
    tool_choice: str | Tool | None = None
    parallel_tool_calls: bool | None = None
    response_format: dict[str, Any] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    stop: str | list[str] | None = None
    seed: int | None = None
    reasoning_effort: str | None = None
    verbosity: str | None = None


def checked(body: Any, model: str) -> dict[str, Any]:
    if not isinstance(body, dict) or body.get("model") != model:
        raise attempts.Refusal(attempts.MODEL, f"This task may use only the model {model}.")
    try:
        request = Request.model_validate(body)
    except ValidationError as error:
        faults = error.errors(include_input=False)
        if any(
            each["type"] == "union_tag_invalid" or each["loc"][-1] in ("type", "url", "file_data") for each in faults
        ):
            raise attempts.Refusal(attempts.MODEL, "A request may not make the model server fetch anything.") from None
        raise Invalid("The request is not a chat completion.") from None
    if any(message.role == "tool" and not message.tool_call_id for message in request.messages):
        raise Invalid("The request is not a chat completion.")
    return request.model_dump(exclude_none=True)

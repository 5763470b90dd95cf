"""Reading what a service sent, and passing it on compactly."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from assistant.tools import ThingKind, ToolError

PAGE = ThingKind("p", "a web page", "")
M = TypeVar("M", bound=BaseModel)


def parse(shape: type[M], data: Any, service: str) -> M:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        # Only where the fault is: pydantic's own text would quote the reply.
        where = ".".join(map(str, error.errors()[0]["loc"])) or "the top level"
        raise ToolError(f"{service} sent a reply in an unexpected form (at {where}).") from None


def compact(**fields: Any) -> dict[str, Any]:
    """Leave out what is empty or false. Every field costs the model tokens, in every later request."""
    return {name: value for name, value in fields.items() if value is not False and value not in (None, "", [])}


def cited(url: str | None, label: str) -> dict[str, Any]:
    """The fields of a thing that no tool takes by id: its address, and a handle by which an answer can cite it."""
    return {"url": url, "id": PAGE(url, label, url)} if url else {}


def words(data: Any) -> str:
    """All the text in a part of a result, unescaped, for its `Source`."""
    if isinstance(data, dict):
        data = list(data.values())
    return "\n".join(map(words, data)) if isinstance(data, list) else data if isinstance(data, str) else ""

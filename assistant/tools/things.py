"""Mails, events and the like in tools' results and arguments. The model knows each by a short handle, such as m3."""

from dataclasses import dataclass
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema


@dataclass(frozen=True)
class ThingKind:
    """As `Annotated[str, KIND]`, it marks an argument that takes a handle. The tool gets the provider's id."""

    letter: str
    noun: str  # Such as "a mail".
    found_with: str  # The tools whose results name such things.
    takes_names: bool = False  # The tool makes sense of a name too.

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        """Whoever validates arguments may pass, as the context, the function that exchanges a handle."""
        return core_schema.with_info_after_validator_function(
            lambda given, info: info.context(self, given) if info.context and given else given, handler(source)
        )

    def __call__(self, reference: str, label: str, link: str = "") -> "Thing":
        thing = Thing(reference)
        thing.kind, thing.label, thing.link = self, label, link
        return thing


class Thing(str):
    """A provider's id in a result. The model gets a handle in its place, and an answer that cites it gets the link."""

    kind: ThingKind
    label: str
    link: str

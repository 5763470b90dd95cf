"""A prompt that a model wrote and a person approved. Approving it does not make its values the person's own."""

import re
from typing import Any
from uuid import UUID

from approvals.preview import Origin, Preview
from assistant.agent.provenance import values
from assistant.agent.provenance.evidence import Evidence, read_in, whole

NAME = re.compile(r"(?<![.!?:]\s)(?<!\A)\b[A-Z][a-z]+")  # A word with a capital, inside a sentence.


def untyped(prompt: str, card: Preview, conversation_id: UUID) -> list[dict[str, Any]]:
    """Its parts that someone else supplied, each with its origin. A run of the prompt reads them as that person's."""
    if card.suspicion:
        return [_part(prompt, card.suspicion.origin or Origin(kind="nowhere"))]
    evidence = Evidence(conversation_id)
    parts = {fact.value: fact.origin for fact in card.facts if fact.origin and fact.origin.kind in ("read", "nowhere")}
    for value in dict.fromkeys(
        [*(fact.value for fact in values.found_in(Preview(title="", body=prompt))), *NAME.findall(prompt)]
    ):
        pattern = whole(value)
        planted = next((source for source in evidence.planted(pattern) if source.name != value), None)
        if planted and not any(map(pattern.search, evidence.typed)):
            parts.setdefault(value, read_in(planted))
    return [_part(text, origin) for text, origin in parts.items()]


def _part(text: str, origin: Origin) -> dict[str, Any]:
    return {"text": text, **origin.model_dump(mode="json")}

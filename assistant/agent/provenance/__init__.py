"""Where each value on a card came from, and whether the user asked for it. It only ever adds marks."""

from assistant.agent.provenance.evidence import Evidence
from assistant.agent.provenance.prompts import untyped
from assistant.agent.provenance.tracing import trace, untraced

__all__ = ["Evidence", "trace", "untraced", "untyped"]

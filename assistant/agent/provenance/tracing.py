"""Putting origins and warnings on a card."""

import re
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext_noop

from approvals.models import Approval
from approvals.preview import Fact, Mark, Origin, Preview, Suspicion
from assistant.agent.provenance import domains, recipients, values
from assistant.agent.provenance.evidence import Evidence, read_in
from assistant.agent.provenance.values import MOST_VALUES
from assistant.chat.models import ToolCall
from assistant.integrations import known_people
from assistant.tools import GuardedTool

MORE = gettext_noop("More links, not checked")
MOST_LOOKED_UP = 20


def trace(
    preview: Preview,
    conversation_id: UUID,
    *,
    earlier: Preview | None = None,
    edit: str = "",
    call: ToolCall | None = None,
    tool: GuardedTool[Any] | None = None,
) -> Preview:
    """Add the values in the card's text, each value's origin, and the marks that follow.

    When a card replaces an `earlier` one, its values keep their origins; new ones that are in the `edit` were typed.
    """
    evidence, in_text = Evidence(conversation_id, edit), values.found_in(preview)
    kept = {(fact.kind, fact.value): fact.origin for fact in (earlier.facts if earlier else ())}
    written_to = [fact.value for fact in preview.facts if fact.kind == "recipient"]
    look_up = (
        partial(known_people.look_up, call.run.user) if call and len(written_to) <= MOST_LOOKED_UP else lambda _: None
    )
    facts, marks = [], set(preview.marks)
    for place, fact in enumerate((*preview.facts, *in_text[:MOST_VALUES])):
        if fact.kind not in ("text", "time"):
            origin = fact.origin or kept.get((fact.kind, fact.value))
            if origin is None and fact.kind != "recipient":
                origin = values.origin(fact, preview, evidence)
            elif origin is None and fact.value.casefold() != preview.account.casefold():  # Oneself needs no source.
                origin = recipients.origin(fact.value, preview.account, evidence, look_up, written_to)
            fact = domains.judge(fact.model_copy(update={"origin": origin}), preview.account)
        if place < len(preview.facts) or fact.origin or fact.resembles:
            facts.append(fact)
    if unchecked := [fact for fact in in_text[MOST_VALUES:] if fact.kind == "link"]:
        facts.append(Fact(label=MORE, value=str(len(unchecked))))
        marks |= {Mark.UNTRUSTED, Mark.EXTERNAL}
    if any(fact.external for fact in facts):
        marks.add(Mark.EXTERNAL)
    suspicion = earlier.suspicion if earlier else None
    if call and tool and not earlier:
        suspicion = _unasked(tool, evidence) or _misdirected(preview, facts, evidence) or _after_another(call)
    if suspicion or any(fact.origin and fact.origin.kind in ("read", "nowhere") for fact in facts):
        marks.add(Mark.UNTRUSTED)
    source = values.disclosed_from(preview, evidence)
    if source and preview.publication and preview.publication.public:
        marks.add(Mark.UNTRUSTED)
    found = {"facts": tuple(facts), "suspicion": suspicion, "disclosed": source and read_in(source)}
    return preview.model_copy(update=found | {"marks": frozenset(marks)})


def untraced(preview: Preview) -> Preview:
    """What a card says about the action, without what `trace` has said about its text and its values' origins."""
    own = (fact for fact in preview.facts if fact.own_label or fact.label not in (*values.LABELS.values(), MORE))
    facts = tuple(fact.model_copy(update={"origin": None}) for fact in own)
    marks = preview.marks - {Mark.UNTRUSTED}
    return preview.model_copy(update={"facts": facts, "marks": marks, "suspicion": None, "disclosed": None})


def _unasked(tool: GuardedTool[Any], evidence: Evidence) -> Suspicion | None:
    """The user's words do not ask for this kind of action, and someone else's do."""
    usual = (
        "|".join(re.escape(word) for word in tool.name.split("_") if len(word) > 3 and word != "github") or tool.name
    )
    asks = re.compile(tool.asked_with or usual, re.IGNORECASE)
    if asks.search(evidence.lately):
        return None
    return next((Suspicion(kind="unasked", origin=read_in(source)) for source in evidence.planted(asks)), None)


def _misdirected(preview: Preview, facts: list[Fact], evidence: Evidence) -> Suspicion | None:
    """A reply leaves the organisation, and its recipient was chosen by the mail that it answers."""
    outside = [fact for fact in facts if fact.external and fact.origin == Origin(kind="thread")]
    if not (outside and preview.quote):
        return None
    author = preview.quote.author.rpartition("<")[2].rstrip(">")
    claims_a_colleague = not domains.judge(Fact(label="", value=author, kind="recipient"), preview.account).external
    if claims_a_colleague and author != preview.account.lower() and outside[0] == facts[0]:
        return Suspicion(kind="redirected")
    source = values.copied_from(preview, evidence)
    return Suspicion(kind="copied", origin=read_in(source)) if source else None


def _after_another(call: ToolCall) -> Suspicion | None:
    """A model that has been steered once in a run may still be."""
    root = call.run.root_id or call.run_id
    others = Approval.objects.filter(Q(call__run=root) | Q(call__run__root=root))
    chains = (marks for pair in others.values_list("marks", "replaces__marks") for marks in pair if marks)
    return Suspicion(kind="after") if any(Mark.UNTRUSTED in marks for marks in chains) else None

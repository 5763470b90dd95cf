"""Transcript items as JSON for programs, as HTML for the page, and as Markdown for an export."""

import json
from collections.abc import Iterator
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from approvals.base import phrases
from approvals.card import wording
from approvals.preview import Preview
from assistant.agent import catalog
from assistant.chat import notes
from assistant.chat.models import CallStatus, Conversation, Item, Kind, Run, State, ToolCall, Wait
from assistant.identity.models import User
from assistant.tools import advice
from assistant.tools.results import unmarked
from assistant.web import citations, markdown
from assistant.web.changes import items_of

LONGEST_EXPORT = 20_000_000  # Characters. The file is made harmless as a whole, in memory.


def call_of(item: Item) -> ToolCall | None:
    """The call that an item shows, or that a notice is about."""
    return item.call if item.kind == Kind.CALL else item.about


def sub_agent(item: Item) -> str:
    return item.run.agent if item.run and item.run.root_id else ""


def indented(text: str) -> str:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    shown = json.dumps(value, indent=2, ensure_ascii=False)
    return shown.encode(errors="backslashreplace").decode()  # JSON may spell a lone surrogate.


def _text(item: Item) -> str:
    if item.kind == Kind.ERROR:
        return item.error
    return unmarked(item.text) if item.kind == Kind.NOTICE else item.text


def item_json(item: Item) -> dict[str, Any]:
    call = call_of(item)
    return {
        "id": item.pk,
        "position": item.position,
        "seq": item.seq,
        "run_id": str(item.run_id) if item.run_id else None,
        "agent": sub_agent(item) or None,
        "kind": item.kind,
        "state": item.state,
        "text": _text(item),
        "reasoning": item.reasoning,
        "files": [{name: file[name] for name in ("id", "name", "size")} for file in item.details.get("files", ())],
        "sources": item.details.get("sources", []),
        "notes": notes.worded(item.details.get("notes", [])),
        "call": call and _call_json(call),
        "created_at": item.created_at.isoformat(),
    }


def _call_json(call: ToolCall) -> dict[str, Any]:
    return {
        "id": str(call.pk),
        "name": call.name,
        "arguments": call.arguments,
        "status": call.status,
        "wait": call.wait or None,
        "progress": call.progress,
        "result": unmarked(call.result),
        "approval_id": str(call.approval_id) if call.approval_id else None,
    }


def run_json(run: Run | None, status: str) -> dict[str, Any] | None:
    return {"run_id": str(run.pk), "status": status, "note": phrases.translated(run.note)} if run else None


def item_html(item: Item, viewer: User) -> SafeString:
    context: dict[str, Any] = {"item": item, "viewer": viewer, "agent": sub_agent(item)}
    if call := call_of(item):
        context |= _call_context(call)
    elif item.state == State.STREAMING:
        splitter = markdown.Splitter()
        context |= {"html": markdown.render(*splitter.feed(item.text)), "splitter": splitter}
    elif item.kind == Kind.ASSISTANT:
        context["html"] = citations.linked(markdown.render(item.text), item.details.get("sources", []))
        context["notes"] = notes.worded(item.details.get("notes", []))
    return render_to_string(f"web/items/{item.kind}.html", context)


def _call_context(call: ToolCall) -> dict[str, Any]:
    started_task = call.wait == Wait.TASK or (call.reference and not Run.objects.filter(parent_call=call).exists())
    return {
        "call": call,
        "label": catalog.label(call.name),
        "arguments": "" if call.arguments.strip() in ("", "{}") else indented(call.arguments),
        "result": indented(unmarked(call.result))
        if call.status == CallStatus.SUCCEEDED
        else advice.for_people(unmarked(phrases.translated(call.result))),
        "task_id": call.reference if started_task else "",
    }


def export(conversation: Conversation) -> Iterator[str]:
    """What was said, one line for each step, and each card as it was last edited."""
    room = LONGEST_EXPORT
    for part in _exported(conversation):
        if (room := room - len(part)) < 0:
            note = _("This file ends here, at its limit of %(limit)s characters. The rest is in the chat.")
            yield f"\n> {note % {'limit': f'{LONGEST_EXPORT:,}'}}\n"
            return
        yield part


def _exported(conversation: Conversation) -> Iterator[str]:
    yield "# " + (conversation.title or _("Untitled chat")) + "\n"
    speaker = ""
    for item in items_of(conversation.pk).exclude(state=State.DISCARDED).iterator():
        if call := call_of(item):
            text = f"> {catalog.label(call.name)}: {call.get_status_display()}"
            if item.kind == Kind.CALL and call.approval:
                text += _quoted(call.approval.card)
        elif item.text and not sub_agent(item):
            text = f"> {_text(item)}" if item.kind == Kind.ERROR else f"{item.text}\n\n{notes.footer(item)}".strip()
        else:
            continue
        if item.kind == Kind.USER or speaker != "Deputy":
            speaker = _("You") if item.kind == Kind.USER else "Deputy"
            yield f"\n## {speaker} · {timezone.localtime(item.created_at):%Y-%m-%d %H:%M}\n"
        yield f"\n{text}\n"


def _quoted(card: Preview) -> str:
    facts = [f"- {wording.label(fact)}: {fact.value}" for fact in card.facts]
    lines = "\n".join(["", *facts, *(f"- {item.title}" for item in card.items), "", card.text]).rstrip().splitlines()
    return "".join(f"\n> {line}".rstrip(" ") for line in lines)

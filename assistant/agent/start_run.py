"""A run in a new chat that no typed message starts: a page's form, or a schedule."""

import json
from collections.abc import Sequence
from typing import Any

from approvals.audit import actions as audit
from approvals.base.text import storable
from assistant.agent import catalog
from assistant.agent.send_message import check_message, check_sender
from assistant.chat import actions as conversations
from assistant.chat import runs
from assistant.chat.models import Kind, Run, ToolCall
from assistant.chat.transcript import changing
from assistant.identity.models import User


def start_run(
    user: User,
    text: str,
    *,
    title: str,
    calls: Sequence[tuple[str, dict[str, Any]]] = (),
    direct: bool = False,
    details: dict[str, Any] | None = None,
    agent: str = catalog.MAIN,
    channel: str = "chat",
) -> Run:
    """As if the model had answered `text` with these `calls`. From there on all the agent's checks hold.

    A `direct` run ends with them, and asks no model.
    """
    text = storable(text)
    check_message(text, "")
    check_sender(user)
    with audit.atomic():
        conversation = conversations.create_conversation(user, title[: conversations.TITLE_LIMIT], channel)
        with changing(conversation.pk) as transcript:
            run = runs.start(transcript, user.pk, agent=agent, direct=direct, steps=int(bool(calls) and not direct))
            transcript.add(Kind.USER, run, text=text, details=details or {})
            if calls:
                message = transcript.add(Kind.ASSISTANT, run)
            for name, arguments in calls:
                item, written = transcript.add(Kind.CALL, run), json.dumps(arguments, ensure_ascii=False, indent=2)
                ToolCall.objects.create(run=run, item=item, message=message, name=name, arguments=storable(written))
    return run

"""A run that begins with a tool call which a person chose on a page."""

import json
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


def start_direct_run(
    user: User,
    tool: str,
    arguments: dict[str, Any],
    *,
    title: str,
    text: str,
    agent: str = catalog.MAIN,
    channel: str = "chat",
) -> Run:
    """In a new chat, as if the model had answered `text` with this call. From there on all the agent's checks hold."""
    text, written = storable(text), storable(json.dumps(arguments, ensure_ascii=False, indent=2))
    check_message(text, "")
    check_sender(user)
    with audit.atomic():
        conversation = conversations.create_conversation(user, conversations.title_from(title), channel)
        with changing(conversation.pk) as transcript:
            run = runs.start(transcript, user.pk, agent=agent, direct=True)
            transcript.add(Kind.USER, run, text=text)
            message = transcript.add(Kind.ASSISTANT, run)
            item = transcript.add(Kind.CALL, run)
            ToolCall.objects.create(run=run, item=item, message=message, name=tool, arguments=written)
    return run

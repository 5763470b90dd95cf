from typing import Any

from django.dispatch import receiver

from assistant.agent import signals
from assistant.chat.models import Run
from assistant.llm import client
from assistant.llm.endpoints import Endpoint
from assistant.llm.reply import Reply
from assistant.playground import actions
from assistant.playground.models import CHANNEL


@receiver(signals.asked)
def model_asked(run: Run, endpoint: Endpoint, request: dict[str, Any], reply: Reply, **kwargs: Any) -> None:
    if run.conversation.channel == CHANNEL:
        actions.record(run, client.body(endpoint, request), reply)

"""Putting the chat's pictures into a request, for a model that takes them."""

import base64

from assistant.agent.prompt.history import Message
from assistant.files.models import File

MOST = 10  # The newest. Servers limit a request's size.
UNSEEN = "\n[You cannot see the pictures that came with this. Say so.]"


def shown(messages: list[Message], *, taken: bool) -> list[Message]:
    ids = [file_id for message in messages for file_id in message.get("images", ())][-MOST:]
    files = File.objects.filter(pk__in=ids).values_list("pk", "image_type", "content") if ids and taken else ()
    urls = {str(pk): f"data:{kind};base64,{base64.b64encode(content).decode()}" for pk, kind, content in files}
    return [_with(message, urls) if "images" in message else message for message in messages]


def _with(message: Message, urls: dict[str, str]) -> Message:
    parts = [{"type": "image_url", "image_url": {"url": urls[each]}} for each in message["images"] if each in urls]
    if not parts:
        return {"role": "user", "content": message["content"] + UNSEEN}
    return {"role": "user", "content": [{"type": "text", "text": message["content"]}, *parts]}

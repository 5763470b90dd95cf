"""A file's content as a tool's result, wherever the file came from. It is always someone else's text."""

from django.utils.translation import gettext_noop

from assistant.files import actions as files
from assistant.files import reading
from assistant.files.models import File
from assistant.integrations import paging
from assistant.integrations.replies import compact
from assistant.tools import Context, Result, Source, Thing

FROM_FILE = gettext_noop("the file %(name)s")


def of_bytes(context: Context, thing: Thing, data: bytes, page: str) -> Result:
    content = reading.read(thing.label, data)
    if content.image_type:
        return of_stored(
            context, files.keep(context.user, context.conversation_id, thing.label, data, content.image_type), page
        )
    return _text(thing, content, page)


def of_stored(context: Context, file: File, page: str) -> Result:
    thing = files.as_thing(file)
    if file.image_type:
        shown = {"id": thing, "name": file.name, "note": "This is a picture. It follows, if you can take pictures."}
        return Result(shown, [Source(FROM_FILE, file.name, file.name)], images=[str(file.pk)])
    return _text(thing, reading.Content(file.text) if file.text else reading.read(file.name, bytes(file.content)), page)


def _text(thing: Thing, content: reading.Content, page: str) -> Result:
    shown = {"id": thing, "name": thing.label} | compact(guessed_encoding=content.guessed_encoding)
    shown |= paging.take_text("text", content.text, page)
    return Result(shown, [Source(FROM_FILE, thing.label, f"{thing.label}\n{shown['text']}")])

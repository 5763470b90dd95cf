"""The files that an id can name: one of this chat's, or one in the person's OneDrive."""

from contextlib import suppress

from django.core.exceptions import ValidationError
from pydantic import AwareDatetime

from approvals.base.phrases import phrase
from assistant.files import actions as files
from assistant.files import reading
from assistant.files.models import File
from assistant.identity import client
from assistant.integrations import graph
from assistant.integrations.graph import Resource
from assistant.tools import Context, Thing, ToolError

SCOPES = {"Files.Read"}
FIELDS = "id,name,size,webUrl,lastModifiedDateTime,file,folder"


class DriveItem(Resource):
    id: str
    name: str = ""
    size: int = 0
    web_url: str = ""
    last_modified_date_time: AwareDatetime | None = None
    folder: dict[str, object] | None = None

    @property
    def thing(self) -> Thing:
        return files.FILE(self.id, self.name, self.web_url)


def in_chat(context: Context, file_id: str) -> File | None:
    """None if the id is not one of Deputy's own."""
    with suppress(ValidationError):
        if file := File.objects.filter(pk=file_id, user=context.user, conversation=context.conversation_id).first():
            return file
        raise ToolError(phrase("This chat has no such file."))
    return None


def download(context: Context, item_id: str) -> tuple[Thing, bytes]:
    api = client.signed_in(context.user, "microsoft", SCOPES)  # Only now: the chat's own files need no account.
    try:
        item = graph.get(api, DriveItem, "me", "drive", "items", item_id, select=FIELDS)
    except graph.NotFound:
        raise graph.NotFound("search_files. A repository's or a mail's files have tools of their own") from None
    if item.folder is not None:
        raise ToolError(phrase("%(name)s is a folder.", name=item.name))
    reading.check_size(item.name, item.size)
    return item.thing, api.download("me", "drive", "items", item.id, "content", max_bytes=reading.LARGEST)


def kept(context: Context, file_id: str) -> File:
    if file := in_chat(context, file_id):
        return file
    thing, data = download(context, file_id)
    return files.keep(context.user, context.conversation_id, thing.label, data)

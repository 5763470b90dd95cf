from uuid import UUID

from django.http import HttpRequest
from ninja import File, Router, Schema, Status, UploadedFile

from assistant.files import actions, reading
from assistant.web.api.access import chatter

router = Router()


class Upload(Schema):
    id: UUID
    name: str
    size: int


@router.post("/api/files", response={201: Upload})
def upload(request: HttpRequest, file: File[UploadedFile]) -> Status[object]:
    """Keep a file for a message, which names it in `files`. One that no message names within a day is deleted."""
    user, name = chatter(request), file.name or ""
    reading.check_size(name, file.size or 0)
    return Status(201, actions.upload(user, name, file.read()))

"""Keeping a person's files. Someone else's file looks like one that does not exist."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Sum
from django.http import Http404
from django.utils import timezone

from approvals.base.errors import Invalid, TooLarge
from approvals.base.phrases import phrase
from approvals.base.text import is_hidden, storable
from assistant.files import reading
from assistant.files.models import File
from assistant.identity.models import User
from assistant.tools import Thing, ThingKind

FILE = ThingKind("f", "a file", "the chat's files or search_files")
MEGABYTES_A_PERSON = 500
MOST_IN_A_MESSAGE = 10
UNSENT_FOR = timedelta(days=1)


def upload(user: User, name: str, content: bytes) -> File:
    """It is read at once, so that the person learns now if it cannot be."""
    name = _plain_name(name)
    read = reading.read(name, content)
    return _store(user, None, name, content, text=read.text, image_type=read.image_type)


def keep(user: User, conversation_id: UUID | None, name: str, content: bytes, image_type: str = "") -> File:
    """A chat's copy of a file from elsewhere. The same one is kept once."""
    name, own = _plain_name(name), File.objects.filter(user=user, conversation=conversation_id)
    kept = own.filter(name=name, sha256=hashlib.sha256(content).hexdigest(), image_type=image_type).first()
    return kept or _store(user, conversation_id, name, content, image_type=image_type)


def _store(user: User, conversation_id: UUID | None, name: str, content: bytes, **fields: str) -> File:
    used = File.objects.filter(user=user).aggregate(size=Sum("size"))["size"] or 0
    if used + len(content) > MEGABYTES_A_PERSON * 2**20:
        raise TooLarge(
            phrase(
                "Your chats hold %(megabytes_a_person)s MB of files, the limit. Delete some chats.",
                megabytes_a_person=MEGABYTES_A_PERSON,
            )
        )
    fields["sha256"] = hashlib.sha256(content).hexdigest()
    return File.objects.create(
        user=user, conversation_id=conversation_id, name=name, size=len(content), content=content, **fields
    )


def _plain_name(name: str) -> str:
    """With no folder, and nothing that could hide its real ending."""
    last = storable(name).replace("\\", "/").rpartition("/")[2]
    return "".join(letter for letter in " ".join(last.split()) if not is_hidden(letter))[-200:] or "file"


def access_file(user: User, file_id: UUID | str) -> File:
    try:
        return File.objects.get(user=user, pk=file_id)
    except (File.DoesNotExist, ValidationError):
        raise Http404("There is no such file.") from None


def attach(user: User, conversation_id: UUID, file_ids: Sequence[str]) -> list[File]:
    """Give uploads to a chat. One that another chat has is copied, so that each goes with its own."""
    if len(file_ids) > MOST_IN_A_MESSAGE:
        raise Invalid(
            phrase("A message can have at most %(most_in_a_message)s files.", most_in_a_message=MOST_IN_A_MESSAGE)
        )
    files = [access_file(user, file_id) for file_id in dict.fromkeys(file_ids)]
    for place, file in enumerate(files):
        unsent = File.objects.filter(pk=file.pk, conversation=None)
        if file.conversation_id != conversation_id and not unsent.update(conversation=conversation_id):
            fields = {"text": file.text, "image_type": file.image_type}
            files[place] = _store(user, conversation_id, file.name, bytes(file.content), **fields)
    return files


def as_thing(file: File) -> Thing:
    return FILE(str(file.pk), file.name, file.link)


def delete_unsent() -> None:
    File.objects.filter(conversation=None, created_at__lt=timezone.now() - UNSENT_FOR).delete()

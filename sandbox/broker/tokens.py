"""A task's token, which stands in for the model's key. It works only on its host's socket, until the task ends."""

import base64
import hashlib
import secrets

from django.conf import settings

from sandbox.models import Task


def new() -> str:
    return secrets.token_urlsafe(32)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def task_for(header: str) -> Task | None:
    """From `Bearer TOKEN`, or from a proxy's `Basic` with the token as password."""
    scheme, _, token = header.partition(" ")
    if scheme.lower() == "basic":
        try:
            token = base64.b64decode(token).decode().partition(":")[2]
        except ValueError:
            return None
    live = Task.objects.filter(ending="", host=settings.DEPUTY_SANDBOX_HOST, user__is_active=True)
    return live.filter(token_hash=digest(token.strip())).select_related("user").first()

import hashlib
import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone


class Files(models.Manager["File"]):
    def get_queryset(self) -> models.QuerySet["File"]:
        return super().get_queryset().defer("content", "text")


class File(models.Model):
    """An upload, or a copy of what a card attaches. In the database, it is deleted and backed up with its chat."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="files")
    conversation = models.ForeignKey("chat.Conversation", models.CASCADE, null=True, related_name="files")
    name = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    image_type = models.CharField(max_length=20, blank=True)  # Such as image/png, if it is a picture.
    content = models.BinaryField()
    text = models.TextField(blank=True)  # Of an upload.
    created_at = models.DateTimeField(default=timezone.now)

    objects = Files()

    class Meta:
        base_manager_name = "objects"

    def __str__(self) -> str:
        return self.name

    @property
    def link(self) -> str:
        return f"{settings.DEPUTY_BASE_URL}/files/{self.pk}/"

    def checked_content(self, sha256: str) -> bytes | None:
        content = bytes(self.content)
        return content if hashlib.sha256(content).hexdigest() == sha256 else None

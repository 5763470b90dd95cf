from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from assistant.identity.models import User

MOST_PROMPTS = 50  # Of each person, and of the company.


class SavedPrompt(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")  # None: everyone's.
    title = models.CharField(_("Title"), max_length=80)
    text = models.TextField(_("Prompt"), max_length=4000)

    class Meta:
        default_permissions = []
        ordering = [F("user").asc(nulls_last=True), "title"]

    def __str__(self) -> str:
        return f"Saved prompt {self.pk}"


def offered_to(user: User) -> models.QuerySet[SavedPrompt]:
    return SavedPrompt.objects.filter(Q(user=user) | Q(user=None))


def editable_by(user: User) -> models.QuerySet[SavedPrompt]:
    """An admin keeps the company's too. Nobody sees another person's."""
    return offered_to(user) if user.is_superuser else SavedPrompt.objects.filter(user=user)

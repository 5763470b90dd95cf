"""What an admin can do to the models and to the company's instructions."""

import uuid

from django.conf import settings
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base.errors import Invalid
from assistant import small_reads
from assistant.identity import secrets
from assistant.identity.models import User
from assistant.llm.models import DEFAULT, Instructions, LanguageModel

MOST_MODELS = 50


def check_room(row: LanguageModel) -> None:
    if row.name.lower() == DEFAULT and settings.DEPUTY_LLM_URL:
        raise Invalid(_("The name “default” belongs to the model in DEPUTY_LLM_URL. Choose another."))
    if row.pk is None and LanguageModel.objects.count() >= MOST_MODELS:
        raise Invalid(_("There can be at most %(limit)d models. Remove one first.") % {"limit": MOST_MODELS})


def stored_key(row: LanguageModel) -> str:
    """The row's key, but only for the address that it was given for."""
    unmoved = row.secret and LanguageModel.objects.filter(pk=row.pk, url=row.url).exists()
    return secrets.get(row.secret) if unmoved else ""


@audit.atomic()
def save_model(row: LanguageModel, key: str, by: User | None) -> None:
    """Add or change a model. An empty `key` keeps the stored one, if the address stays."""
    check_room(row)
    key = key or stored_key(row)
    secrets.delete(row.secret)
    row.secret = f"model:{uuid.uuid4()}" if key else ""
    if key:
        secrets.put(row.secret, key)
    if row.is_default:
        LanguageModel.objects.exclude(pk=row.pk).update(is_default=False)
    row.save()
    group = row.group.name if row.group else ""
    audit.record("model.configured", actor=by, name=row.name, url=row.url, model=row.model, group=group)


@audit.atomic()
def remove_model(row: LanguageModel, by: User | None) -> None:
    secrets.delete(row.secret)
    row.delete()
    audit.record("model.removed", actor=by, name=row.name, url=row.url, model=row.model)


def instructions(user: User | None = None) -> str:
    return "".join(row["text"] for row in small_reads.read("instructions", user))  # There is one row at most.


@audit.atomic()
def set_instructions(text: str, by: User) -> None:
    Instructions.objects.update_or_create(pk=1, defaults={"text": text})
    audit.record("model.instructed", actor=by, text=text)

"""The company's prompts reach everyone, so their changes are audited."""

from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base.errors import Conflict
from assistant.identity.access import lock_active
from assistant.identity.models import User
from assistant.prompts.models import MOST_PROMPTS, SavedPrompt


@audit.atomic()
def save(prompt: SavedPrompt, by: User) -> None:
    lock_active(by)
    if prompt.pk is None and SavedPrompt.objects.filter(user=prompt.user).count() >= MOST_PROMPTS:
        raise Conflict(
            _("There are %(limit)d saved prompts, which is the most. Delete one first.") % {"limit": MOST_PROMPTS}
        )
    prompt.save()
    if prompt.user is None:
        audit.record("prompt.saved", actor=by, target=prompt)


@audit.atomic()
def delete(prompt: SavedPrompt, by: User) -> None:
    if prompt.user is None:
        audit.record("prompt.deleted", actor=by, target=prompt)
    prompt.delete()

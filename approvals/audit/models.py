from typing import Any, NoReturn

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

REQUESTED = "approval.requested"
ROTATED = "audit.rotated"  # The first entry under a new key.


class AppendOnly(Exception):
    def __init__(self) -> None:
        super().__init__("Audit entries cannot be changed or deleted.")


class AppendOnlyQuerySet(models.QuerySet):
    def update(self, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def delete(self) -> NoReturn:
        raise AppendOnly


def _person() -> Any:
    # No constraint: an append locks no user's row, and an entry outlives the user.
    return models.ForeignKey(
        settings.AUTH_USER_MODEL, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )


class Entry(models.Model):
    seq = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField()
    event = models.TextField()
    actor = _person()
    actor_name = models.TextField()
    subject = _person()
    subject_name = models.TextField()
    target_type = models.TextField()
    target_id = models.TextField()
    action = models.TextField()
    outcome = models.TextField()
    recipients = models.JSONField(default=list)
    data = models.JSONField(default=dict)
    mac = models.CharField(max_length=64)

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit log")
        default_permissions = ["view"]
        ordering = ["seq"]
        indexes = [
            models.Index(fields=["at", "seq"], name="entry_by_time"),
            models.Index(fields=["event", "at", "seq"], name="entry_by_event"),
            models.Index(fields=["action", "at", "seq"], name="entry_by_action"),
            models.Index(fields=["outcome", "at", "seq"], name="entry_by_outcome"),
            models.Index(fields=["target_id", "seq"], name="entry_by_target"),
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.event}"

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def details(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in sorted(self.data.items()) if value not in ("", [], {}, None)]

    def search_terms(self) -> set[str]:
        people = {f"person:{id_}" for id_ in (self.actor_id, self.subject_id) if id_}
        recipients = {f"to:{recipient}" for recipient in self.recipients}
        domains = {f"to:@{recipient.rpartition('@')[2]}" for recipient in self.recipients if "@" in recipient}
        terms = people | recipients | domains
        if self.event == REQUESTED:
            terms |= {f"requester:{self.subject_id}", *(f"mark:{mark}" for mark in self.data.get("marks", ()))}
        return {Term.spell(term) for term in terms}


class Action(Entry):
    """The entry with which an action was requested. The admin lists these, each with what came of it."""

    class Meta:
        proxy = True
        verbose_name = _("action")
        verbose_name_plural = _("action history")
        default_permissions = []


class Term(models.Model):
    """Finds entries by person, recipient or mark, of which one entry has several. `audit verify` checks these too."""

    entry = models.ForeignKey(Entry, models.DO_NOTHING, db_constraint=False, related_name="terms")
    term = models.TextField()
    at = models.DateTimeField()

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        default_permissions = []
        indexes = [models.Index(fields=["term", "at", "entry"], name="term_by_time")]

    def __str__(self) -> str:
        return self.term

    @staticmethod
    def spell(term: str) -> str:
        return term.lower()[:400]  # PostgreSQL limits the size of an index row.


class Head(models.Model):
    """The one row that every append locks."""

    seq = models.BigIntegerField(default=0)
    link = models.CharField(max_length=64, default="")
    key = models.CharField(max_length=16, default="")  # The fingerprint of the key in force, once it was rotated.

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"head at {self.seq}"

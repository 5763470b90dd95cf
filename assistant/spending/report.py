"""Tokens and cost by person, group or model."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Sum, Value
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from approvals.audit import actions as audit
from approvals.audit import export
from assistant.chat.models import Usage
from assistant.identity.models import User

AMOUNTS = ("prompt_tokens", "cached_tokens", "completion_tokens", "tokens", "cost")
COLUMNS = {"person": ["person", "name", "email"], "group": ["group", "people"], "model": ["model", "people"]}


class DayField(forms.DateField):
    """Use is kept by the day, so a time stands for its day in UTC. An end at midnight takes in none of the new day."""

    def __init__(self, label: Any, *, ends: bool = False) -> None:
        invalid = {"invalid": _("Give a day, such as 2030-01-31.")}
        super().__init__(label=label, required=False, widget=forms.DateInput({"type": "date"}), error_messages=invalid)
        self.ends = ends

    def to_python(self, value: Any) -> date | None:
        with suppress(ValueError, TypeError, OverflowError):
            if "T" in value:
                moment = datetime.fromisoformat(value)
                moment = moment.astimezone(UTC) if moment.tzinfo else moment
                return (moment - timedelta(microseconds=self.ends)).date()
        return super().to_python(value)


class Report(forms.Form):
    by = forms.ChoiceField(
        label=_("One row for each"), choices=[("person", _("Person")), ("group", _("Group")), ("model", _("Model"))]
    )
    since = DayField(_("From"))
    until = DayField(_("Until"), ends=True)

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("The last day is before the first."))

    def rows(self) -> list[dict[str, Any]]:
        """The dearest first."""
        by, used = self.cleaned_data["by"], self._used()
        if by == "person":
            rows: list[Any] = list(used.values("user").annotate(**_sums()))
            people = User.objects.in_bulk([row["user"] for row in rows])
            for row in rows:
                user = people[row["user"]]
                row.update(person=user.username, name=user.get_full_name(), email=user.email)
        else:
            present_name = Subquery(Group.objects.filter(pk=OuterRef("groups__group_id")).values("name"))
            key = Coalesce(present_name, "groups__name", Value("")) if by == "group" else F("model")
            counted = used.values(key=key).annotate(**_sums(), people=Count("user", distinct=True))
            rows = [{by: row["key"], **row} for row in counted]
        shown = [{name: row[name] for name in COLUMNS[by]} | _amounts(row) for row in rows]
        return sorted(shown, key=lambda row: (-row["cost"], -row["tokens"], row[by]))

    def total(self) -> dict[str, Any]:
        """Less than the sum of the groups' rows if someone was in several."""
        return _amounts(self._used().aggregate(**_sums()))

    def export(self, format: str, actor: Any = None) -> Iterator[str]:
        filters = {name: str(value) for name, value in self.cleaned_data.items() if value}
        audit.record("usage.exported", actor=actor, format=format, filters=filters)
        rows = [row | {"cost": f"{row['cost']:f}" if format == "csv" else float(row["cost"])} for row in self.rows()]
        return export.table([*COLUMNS[self.cleaned_data["by"]], *AMOUNTS], [rows], format)

    def _used(self) -> QuerySet[Usage]:
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        return Usage.objects.filter(day__range=(since or date.min, until or date.max))


def _sums() -> dict[str, Sum]:
    return {f"all_{name}": Sum(name, default=0) for name in AMOUNTS}


def _amounts(row: dict[str, Any]) -> dict[str, Any]:
    return {name: round(row[f"all_{name}"], 8) for name in AMOUNTS}

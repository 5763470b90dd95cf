"""Finding entries. Each filter has an index in time order, so a page costs the same however long the log is."""

from collections.abc import Iterator
from datetime import date, datetime, time
from email.utils import parseaddr
from typing import Any

from django import forms
from django.contrib.auth import get_user_model
from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Concat, Trim
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.audit import paging
from approvals.audit.models import Entry, Term


class PersonField(forms.CharField):
    """A user name, a full name or an address, cleaned to that user's id. "#7" names a user who has been deleted."""

    def clean(self, value: Any) -> int | None:
        if not (name := " ".join(super().clean(value).split())):
            return None
        if name[0] == "#" and name[1:].isdecimal() and len(name) < 12:
            return int(name[1:])
        users = get_user_model()._default_manager.annotate(shown=Trim(Concat("first_name", Value(" "), "last_name")))
        matches = users.filter(username__iexact=name) or users.filter(Q(email__iexact=name) | Q(shown__iexact=name))
        if not (found := list(matches.order_by("username")[:10])):
            raise forms.ValidationError(_("No single user has the name or address %(name)s."), params={"name": name})
        if len(found) > 1:
            names = {"name": name, "users": ", ".join(user.get_username() for user in found)}
            raise forms.ValidationError(_("Several people are called %(name)s. Give one of: %(users)s."), params=names)
        return found[0].pk


class RecipientField(forms.CharField):
    def clean(self, value: Any) -> str:
        typed = super().clean(value)
        if "<" in typed:
            return parseaddr(typed)[1] or typed
        return f"@{typed}" if "." in typed and not {"@", "/"} & set(typed) else typed


class DayOrTimeField(forms.DateField):
    widget = forms.DateInput({"type": "date"})

    def to_python(self, value: Any) -> date | None:
        return forms.DateTimeField().to_python(value) if ":" in str(value) else super().to_python(value)


class DatedForm(forms.Form):
    """Filters with a span of days or times, both ends included, in the active time zone."""

    since = DayOrTimeField(label=_("From"), required=False)
    until = DayOrTimeField(label=_("Until"), required=False)

    def clean(self) -> None:
        self.ends: dict[str, datetime] = {}  # Noted now: an export is still read after its view has returned.
        for name, end, at in (("since", "gte", time.min), ("until", "lte", time.max)):
            if not (given := self.cleaned_data.get(name)):
                continue
            if not 1970 <= given.year < 9000:
                self.add_error(name, _("Give a year from 1970 on, in four digits."))
            elif isinstance(given, datetime):
                self.ends[end] = given
            else:
                self.ends[end] = datetime.combine(given, at, timezone.get_current_timezone())
        if len(self.ends) == 2 and self.ends["lte"] < self.ends["gte"]:
            self.add_error("until", _("The last day is before the first."))

    def span(self, field: str) -> dict[str, datetime]:
        return {f"{field}__{end}": moment for end, moment in self.ends.items()}


class EntryFilter(DatedForm):
    """A form whose fields choose entries."""

    def terms(self) -> dict[str, Any]:
        """The search terms that an entry must have, by their kind. The one that is likely to be rarest comes first."""
        raise NotImplementedError

    def conditions(self, entry: str) -> list[Any]:
        """What else must hold. `entry` goes before the name of each of the entry's columns."""
        raise NotImplementedError

    def page(self, cursor: str | None = None, **options: Any) -> paging.Page:
        terms = [Term.spell(f"{kind}:{value}") for kind, value in self.terms().items() if value not in ("", None)]
        if not terms:
            entries = Entry.objects.filter(*self.conditions(""), **self.span("at"))
            return paging.page(entries, cursor, by=("at", "seq"), **options)
        rows = Term.objects.filter(
            *(Exists(Term.objects.filter(entry=OuterRef("entry"), at=OuterRef("at"), term=term)) for term in terms[1:]),
            *self.conditions("entry__"),
            term=terms[0],
            **self.span("at"),
        )
        found = paging.page(rows.select_related("entry"), cursor, by=("at", "entry_id"), **options)
        return paging.Page([term.entry for term in found.items], found.next_cursor)

    def batches(self) -> Iterator[list[Entry]]:
        """Everything that matches, oldest first, without holding it all or keeping a transaction open."""
        cursor: str | None = ""
        while cursor is not None:
            found = self.page(cursor, size=1000, oldest_first=True)
            yield found.items
            cursor = found.next_cursor

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}


class Search(EntryFilter):
    person = PersonField(
        label=_("Person"), required=False, widget=forms.TextInput({"placeholder": _("name or address")})
    )
    action = forms.CharField(label=_("Action"), required=False, widget=forms.TextInput({"placeholder": "send_email"}))
    recipient = RecipientField(
        label=_("Recipient"), required=False, widget=forms.TextInput({"placeholder": "@example.com"})
    )
    event = forms.CharField(label=_("Event"), required=False, widget=forms.TextInput({"list": "events"}))
    outcome = forms.CharField(label=_("Outcome"), required=False, widget=forms.TextInput({"list": "outcomes"}))
    field_order = ["person", "action", "recipient", "event", "outcome"]

    def clean_outcome(self) -> str:
        return self.cleaned_data["outcome"].lower()

    def terms(self) -> dict[str, Any]:
        return {"to": self.cleaned_data["recipient"], "person": self.cleaned_data["person"]}

    def conditions(self, entry: str) -> list[Any]:
        wanted = self.cleaned_data
        return [Q(**{entry + name: wanted[name]}) for name in ("action", "event", "outcome") if wanted[name]]


def values_in_use(column: str) -> list[str]:
    """The column's different values, by hopping along its index: DISTINCT would read every row."""
    values = [""]
    while len(values) <= 100:
        later = Entry.objects.filter(**{f"{column}__gt": values[-1]}).order_by(column)
        if (value := later.values_list(column, flat=True).first()) is None:
            break
        values.append(value)
    return values[1:]

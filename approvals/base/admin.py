"""What the admin's pages share."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac
from django.utils.html import format_html
from django.utils.translation import gettext as _


class ReadOnly(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)


class ListedFiltersOnly(admin.ModelAdmin):
    """Django filters a list by any column that its address names, which spells out a hidden one letter by letter."""

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        column = lookup.partition("__")[0]
        return column in ("id", *self.list_filter) and super().lookup_allowed(lookup, value, request)


class RefusesStaleForms(admin.ModelAdmin):
    """A form posts every field, so one that was opened before someone else's change would quietly undo it."""

    def stored_values(self, request: HttpRequest, obj: Any) -> list[Any]:
        """What a form that is opened now would start with."""
        form = super().get_form(request, obj, change=True)(instance=obj)
        values = (field.value() for field in form)
        return [sorted(value) if isinstance(value, list) else value for value in values]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **options)
        # Django also calls this without `change`, only to learn the fields' names.
        if not change or not (opened := request.POST.get("opened_at_version")):
            return form
        stored = self.get_queryset(request).select_for_update(no_key=True, of=["self"]).filter(pk=obj.pk).first()
        if stored and opened == self._version(request, stored):
            return form

        class Stale(form):
            def clean(self) -> None:
                refusal = _("Nothing was saved, because this was changed after you opened the page.")
                again = format_html('{} <a href="{}">{}</a>', refusal, request.path, _("Open it again"))
                raise forms.ValidationError(again, code="stale")

        return Stale

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **options: Any) -> HttpResponse:
        if obj := options.get("obj"):
            # A refused form keeps its version: pressing Save again must not get it through.
            context["version"] = request.POST.get("opened_at_version") or self._version(request, obj)
        return super().render_change_form(request, context, *args, **options)

    def _version(self, request: HttpRequest, obj: Any) -> str:
        return salted_hmac("admin form", repr(self.stored_values(request, obj)), algorithm="sha256").hexdigest()

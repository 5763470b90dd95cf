from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from approvals.base.admin import RefusesStaleForms
from assistant.identity.models import User
from assistant.llm import actions, endpoints
from assistant.llm.forms import ModelForm
from assistant.llm.models import LanguageModel


@admin.register(LanguageModel)
class LanguageModelAdmin(RefusesStaleForms):
    form = ModelForm
    list_display = ["name", "model", "url", "group", "for_new_chats"]
    fieldsets = [
        (None, {"fields": ["name", "profile", "url", "model", "key", "is_default", "group", "context"]}),
        (_("Prices"), {"fields": ["input_price", "cached_price", "output_price"]}),
        (_("Requests"), {"fields": ["api", "extra"]}),
    ]

    @admin.display(description=_("used for new chats"), boolean=True)
    def for_new_chats(self, row: LanguageModel) -> bool:
        """Where none is marked, the first one is."""
        return row == endpoints.choose(endpoints.listed())

    @method_decorator(sensitive_post_parameters("key"))
    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **options)

    def save_model(self, request: HttpRequest, obj: LanguageModel, form: ModelForm, change: bool) -> None:
        actions.save_model(obj, form.cleaned_data["key"], by=cast(User, request.user))

    def delete_model(self, request: HttpRequest, obj: LanguageModel) -> None:
        actions.remove_model(obj, by=cast(User, request.user))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[LanguageModel]) -> None:
        for row in queryset:
            self.delete_model(request, row)

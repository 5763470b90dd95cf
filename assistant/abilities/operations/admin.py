from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals.base.admin import RefusesStaleForms
from assistant.abilities.operations import actions
from assistant.abilities.operations.models import Operation, Parameter
from assistant.integrations.endpoints import secret_field


class OperationForm(forms.ModelForm):
    secret = secret_field()

    class Meta:
        model = Operation
        fields = ["name", "description", "destructive", "enabled", "url", "envelope", "header", "secret"]
        widgets = {"description": forms.Textarea(attrs={"rows": 3})}


class ParameterInline(admin.StackedInline):
    model = Parameter
    extra = 0


@admin.register(Operation)
class OperationAdmin(RefusesStaleForms):
    form = OperationForm
    inlines = [ParameterInline]
    list_display = ["name", "description", "destructive", "enabled", "has_secret"]
    actions = None

    @admin.display(boolean=True, description=_("Has a secret"))
    def has_secret(self, operation: Operation) -> bool:
        return operation.has_secret

    def stored_values(self, request: HttpRequest, obj: Operation) -> list[Any]:
        return [*super().stored_values(request, obj), *obj.parameters.order_by("pk").values_list()]

    def save_model(self, request: HttpRequest, obj: Operation, form: Any, change: bool) -> None:
        actions.save_operation(obj, form.cleaned_data["secret"], by=request.user)  # type: ignore[arg-type]

    def delete_model(self, request: HttpRequest, obj: Operation) -> None:
        actions.delete_operation(obj, by=request.user)  # type: ignore[arg-type]

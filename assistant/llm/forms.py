"""A model's form, for the set-up page and the admin."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.base.errors import Problem
from assistant.llm import actions
from assistant.llm.models import KEY, LanguageModel


class ModelForm(forms.ModelForm):
    key = forms.RegexField(
        KEY,
        strip=True,
        label=_("Key"),
        required=False,
        max_length=10_000,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text=_("Kept encrypted and never shown. Left empty, the stored key stays if the address does."),
        error_messages={"invalid": _("A key has no spaces or accents. Copy it again.")},
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["group"].empty_label = _("Everyone")  # type: ignore[attr-defined]

    class Meta:
        model = LanguageModel
        fields = ["profile", "url", "model", "key", "name", "is_default", "group", "context"]
        fields += ["input_price", "cached_price", "output_price", "api", "extra"]
        widgets = {"extra": forms.Textarea({"rows": 2})}

    def clean_name(self) -> str:
        try:
            actions.check_room(LanguageModel(pk=self.instance.pk, name=self.cleaned_data["name"]))
        except Problem as problem:
            raise forms.ValidationError(problem.detail) from None
        return self.cleaned_data["name"]

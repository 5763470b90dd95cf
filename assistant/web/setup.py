"""The set-up page, where an admin adds models and writes the company's instructions."""

from dataclasses import replace
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters

from approvals.base import phrases
from approvals.base.errors import Problem
from assistant.agent import model_check
from assistant.identity import browser, providers
from assistant.identity.models import User
from assistant.llm import actions, endpoints, profiles
from assistant.llm.endpoints import Endpoint
from assistant.llm.forms import ModelForm
from assistant.llm.models import DEFAULT, LONGEST_INSTRUCTIONS, LanguageModel

FIRST_FIELDS = ("profile", "url", "model", "key", "name")


class InstructionsForm(forms.Form):
    instructions = forms.CharField(
        label=gettext_lazy("The company’s instructions"),
        required=False,
        max_length=LONGEST_INSTRUCTIONS,
        widget=forms.Textarea({"rows": 4}),
        help_text=gettext_lazy("Every chat is sent these: your terms, your tone, whom to ask. Put no secret in them."),
    )


class SetUpForm(ModelForm):
    """A key is never written into a page, so one that came with a failed attempt is asked for again."""

    had_key = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def clean_key(self) -> str:
        if self.data.get("had_key") and not self.cleaned_data["key"]:
            self.data["had_key"] = ""  # type: ignore[index]
            raise forms.ValidationError(_("Enter the key again. If this server needs none, send the form once more."))
        self.data["had_key"] = "on" if self.cleaned_data["key"] else ""  # type: ignore[index]
        return self.cleaned_data["key"]


@sensitive_post_parameters("key")
@login_required
def page(request: HttpRequest) -> HttpResponse:
    user = request.user
    if not isinstance(user, User) or not user.is_superuser:
        raise PermissionDenied
    sent = request.POST
    form = _model_form(request)
    written = {"instructions": actions.instructions()}
    instructions = InstructionsForm(sent if "instructions" in sent else None, initial=written, label_suffix="")
    try:
        if instructions.is_valid():
            actions.set_instructions(instructions.cleaned_data["instructions"].replace("\r\n", "\n"), by=user)
            messages.success(request, _("The instructions are saved."))
            return redirect("setup")
        if form.is_valid() and _save(request, form, user):
            return redirect("setup")
        if request.method == "POST" and not form.is_bound and not instructions.is_bound:
            _report(request, endpoint := endpoints.named(sent.get("test", "")), model_check.check(endpoint, user))
            return redirect("setup")
    except Problem as problem:
        messages.error(request, problem.translated)
    context = {
        "form": form,
        "first_fields": [form[name] for name in FIRST_FIELDS],
        "more_fields": [field for field in form.visible_fields() if field.name not in FIRST_FIELDS],
        "addresses": {name: profile.url for name, profile in profiles.PROFILES.items()},
        "instructions": instructions,
        "models": [(row, endpoints.without_key(row)) for row in endpoints.listed()],
        "providers": [(each, browser.callback_url(request, each.name)) for each in providers.all()],
    }
    return render(request, "web/setup.html", context)


def _model_form(request: HttpRequest) -> SetUpForm:
    """It adds a model, or changes the one that `edit` names. With no name at all, it is about the default one."""
    data: Any = request.POST.copy() if "url" in request.POST else None
    name = request.GET.get("edit", "")
    if data is not None and "name" not in data:
        name = data["name"] = DEFAULT
    row = LanguageModel.objects.filter(name=name).first()
    first = row is None and not settings.DEPUTY_LLM_URL and not LanguageModel.objects.exists()
    return SetUpForm(data, instance=row, initial={"name": DEFAULT} if first else {}, label_suffix="")


def _save(request: HttpRequest, form: SetUpForm, user: User) -> bool:
    row, key = form.instance, form.cleaned_data["key"]
    endpoint = endpoints.without_key(row)
    endpoint = replace(endpoint, key=endpoint.key or key or actions.stored_key(row))
    verdict = model_check.check(endpoint, user, keep_context=True)
    if not verdict.failure:
        if not endpoint.profile.tells_context:  # This server will not be asked again.
            row.context = row.context or verdict.told_context
        actions.save_model(row, key, by=user)
    _report(request, endpoint, verdict)
    return not verdict.failure


def _report(request: HttpRequest, endpoint: Endpoint, verdict: model_check.Verdict) -> None:
    if verdict.failure:
        cause = phrases.translated(verdict.failure)
        messages.error(request, _("The test failed, and nothing was saved. %(cause)s") % {"cause": cause})
    else:
        messages.success(request, _("%(model)s calls tools. Deputy is ready to chat.") % {"model": endpoint.model})
    for warning in verdict.warnings:
        messages.warning(request, phrases.translated(warning))

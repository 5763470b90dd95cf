from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.base.errors import Problem
from assistant.identity.models import User
from assistant.prompts import actions
from assistant.prompts.models import SavedPrompt, editable_by, offered_to


class PromptForm(forms.ModelForm):
    class Meta:
        model = SavedPrompt
        fields = ["title", "text"]
        widgets = {"text": forms.Textarea({"rows": 4})}


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, prompt_id: int | None = None) -> HttpResponse:
    user = cast(User, request.user)
    prompt = SavedPrompt(user=None if user.is_superuser and "for_everyone" in request.POST else user)
    if prompt_id is not None:
        prompt = get_object_or_404(editable_by(user), pk=prompt_id)
        if "delete" in request.POST:
            actions.delete(prompt, user)
            messages.success(request, _("Deleted."))
            return redirect("prompts")
    form = PromptForm(request.POST if request.method == "POST" else None, instance=prompt, label_suffix="")
    if form.is_valid():
        try:
            actions.save(form.instance, user)
        except Problem as problem:
            form.add_error(None, problem.translated)
        else:
            messages.success(request, _("Saved."))
            return redirect("prompts")
    context = {"prompts": offered_to(user), "form": form}
    return render(request, "prompts/prompts.html", context, status=422 if form.is_bound else 200)

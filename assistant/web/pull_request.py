"""The page that asks for a pull request with a task's patch. The card then waits in a chat of its own."""

from uuid import UUID

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from approvals.base.errors import Problem
from assistant.abilities.coding import pull_request
from assistant.abilities.coding.proposal import repository_of
from assistant.agent.start_run import start_run
from assistant.chat.actions import title_from
from assistant.integrations.github.publishing import LONGEST_TEXT
from assistant.web.views import user_of
from sandbox import access, follow_ups


class PullRequestForm(forms.Form):
    title = forms.CharField(label=gettext_lazy("Title"), max_length=255)
    body = forms.CharField(
        label=gettext_lazy("Description"), max_length=LONGEST_TEXT, required=False, widget=forms.Textarea({"rows": 6})
    )


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, pk: UUID) -> HttpResponse:
    task = access.access_by_pk(request.user, pk)
    tasks = list(follow_ups.lineage(task))[::-1]
    reports = "\n\n".join(each.summary for each in tasks if each.summary)[:LONGEST_TEXT]
    initial = {"title": tasks[0].title, "body": reports}
    form = PullRequestForm(request.POST if request.method == "POST" else None, initial=initial, label_suffix="")
    status = 422 if form.is_bound else 200
    if form.is_valid():
        title, lines = form.cleaned_data["title"], form.cleaned_data["body"].splitlines()
        asked = _("Make a pull request: %(title)s") % {"title": title}
        # What the person's message holds counts as typed by them, which the agent's own report must not.
        text = "\n".join([asked, *(line for line in lines if line.strip() not in reports)])
        arguments = {"task_id": task.name, "title": title, "body": "\n".join(lines)}
        try:
            run = start_run(
                user_of(request), text, title=title_from(asked), calls=[(pull_request.NAME, arguments)], direct=True
            )
        except Problem as problem:
            form.add_error(None, problem.translated)
            status = problem.status
        else:
            return redirect("conversation", run.conversation_id)
    context = {"task": task, "form": form, "repository": repository_of(task)}
    return render(request, "web/pull_request.html", context, status=status)

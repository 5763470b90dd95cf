"""The list of a person's schedules, and each one's form and history."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.base.errors import Problem
from assistant.chat.models import RunStatus
from assistant.schedules import actions, firing, times
from assistant.schedules.access import access_schedule
from assistant.schedules.models import Outcome, Schedule
from assistant.web.schedules.forms import ScheduleForm
from assistant.web.views import user_of

TONES = {Outcome.DONE: "success", Outcome.WAITING: "warning", Outcome.FAILED: "danger"}
ENDINGS = {RunStatus.COMPLETED: Outcome.DONE, RunStatus.FAILED: Outcome.FAILED, RunStatus.CANCELLED: Outcome.STOPPED}


@require_safe
@never_cache
@login_required
def listing(request: HttpRequest) -> HttpResponse:
    rows = [(each, times.in_words(each.cron)) for each in user_of(request).schedules.all()]
    return render(request, "schedules/list.html", {"rows": rows})


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@login_required
def page(request: HttpRequest, schedule_id: UUID | None = None) -> HttpResponse:
    user = user_of(request)
    stored = access_schedule(user, schedule_id) if schedule_id else None
    blank = Schedule(user=user, cron="0 9 * * 1-5", zone_name=user.zone.key)
    form = ScheduleForm(request.POST if request.method == "POST" else None, stored or blank)
    if form.is_valid():
        try:
            saved = actions.change(stored, **form.values) if stored else actions.create(user, **form.values)
        except Problem as problem:
            form.add_error(None, problem.translated)
        else:
            messages.success(request, _("Saved."))
            return redirect(saved)
    context: dict[str, Any] = {"form": form, "schedule": stored}
    if stored:
        context |= {"words": times.in_words(stored.cron), "history": list(_history(stored))}
        context["coming"] = [] if stored.paused else times.coming(stored.cron, stored.zone, 3)
    return render(request, "schedules/schedule.html", context, status=422 if form.is_bound else 200)


def _history(schedule: Schedule) -> Iterator[dict[str, Any]]:
    for each in schedule.firings.select_related("run"):
        outcome = Outcome(each.outcome)
        if each.run and outcome in (Outcome.RUNNING, Outcome.WAITING):
            outcome = ENDINGS.get(RunStatus(each.run.status), outcome)
        yield {"firing": each, "label": outcome.label, "tone": TONES.get(outcome, "")}


@require_POST
@login_required
def act(request: HttpRequest, schedule_id: UUID) -> HttpResponse:
    schedule, does = access_schedule(user_of(request), schedule_id), request.POST.get("does")
    try:
        if does == "run":
            return redirect(firing.run_now(schedule).firing.path)
        if does == "delete":
            actions.delete(schedule, schedule.user)
            messages.success(request, _("Deleted."))
            return redirect("schedules")
        if does not in ("pause", "resume"):
            raise BadRequest("Say what to do: run, pause, resume or delete.")
        actions.change(schedule, paused=does == "pause")
    except Problem as problem:
        messages.error(request, problem.translated)
    return redirect(schedule)

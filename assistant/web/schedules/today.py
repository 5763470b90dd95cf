"""The Today page. It only shows the latest run of the person's Today schedule, whose cards are ordinary ones."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from approvals.base.errors import Problem
from approvals.models import Status
from assistant.agent import catalog
from assistant.chat import actions as conversations
from assistant.chat import status
from assistant.chat.models import CallStatus, Kind, Run, State, ToolCall, Wait
from assistant.identity import connections
from assistant.schedules import actions, firing, today
from assistant.schedules.models import Schedule
from assistant.web import citations, markdown
from assistant.web.schedules.forms import TodayForm
from assistant.web.views import user_of


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@login_required
def page(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    schedule = Schedule.objects.filter(user=user, is_today=True).first()
    run = firing.last_run(schedule) if schedule else None
    version = f"{run.conversation_id}.{run.conversation.last_seq}.{run.status}" if run else "none"
    if request.GET.get("after") == version:
        return HttpResponse(status=204)
    lacks = today.PROVIDER in connections.available(user) and not connections.covers(user, today.PROVIDER, today.SCOPES)
    form = TodayForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        try:
            schedule = schedule or actions.create(user, is_today=True, cron=form.cron)
            if not (lacks or run):
                firing.run_now(schedule)
            return redirect("today")
        except Problem as problem:
            form.add_error(None, problem.translated)
    context: dict[str, Any] = {"schedule": schedule, "form": form, "version": version, "lacks": lacks}
    context |= {"provider": today.PROVIDER, "scopes": today.SCOPES}
    if run:
        conversations.mark_read(run.conversation)
        context |= _day(run) | _stack(run)
    return render(request, "schedules/today.html", context, status=422 if form.is_bound else 200)


def _day(run: Run) -> dict[str, Any]:
    day, latest = today.Day(run), status.latest_run(run.conversation) or run
    said = run.items.filter(kind=Kind.ASSISTANT, state=State.DONE).exclude(text="").first()
    error = latest.items.filter(kind=Kind.ERROR, state=State.DONE).last()
    return {
        "run": run,
        "date": day.date,
        "is_old": day.date < timezone.localdate(),
        "busy": status.shown_status(latest) in status.BUSY,
        "error": error and error.error,
        "said": said and citations.linked(markdown.render(said.text), said.details.get("sources", [])),
        "unread_calls": [catalog.label(call.name) for call in day.unread_calls],
        **{
            name: getattr(day, name)() for name in ("meetings", "invitations", "to_answer", "owed", "reviews", "unread")
        },
    }


def _stack(run: Run) -> dict[str, Any]:
    calls = ToolCall.objects.filter(run__conversation=run.conversation_id).order_by("item_id")
    cards = [(call.pk, call.approval) for call in calls.select_related("approval").defer("sources") if call.approval]
    needs = [call.need for call in calls.filter(wait=Wait.CONNECTION, ended_at=None)]
    guarded = [action.name for action in catalog.actions(run.user) if action.guarded]
    return {
        "cards": cards,
        "waiting": sum(card.status == Status.PENDING and not card.confirmed and card.is_open for _, card in cards),
        "need": next(iter(needs), None),
        "refused": calls.filter(
            name__in=guarded, approval=None, status__in=[CallStatus.FAILED, CallStatus.CANCELLED]
        ).count(),
    }

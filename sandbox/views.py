"""The pages of a person's coding tasks. They only show: every change is a request to the API."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals.audit import paging
from sandbox import access, card, hosts


@require_safe
@never_cache
@login_required
def task_list(request: HttpRequest) -> HttpResponse:
    page = paging.page(access.tasks_of(request.user), request.GET.get("cursor"))
    return render(request, "sandbox/list.html", {"page": page, "problem": hosts.problem()})


@require_safe
@never_cache
@login_required
def task_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    task = access.access_by_pk(request.user, pk)
    instructions = task.spec.messages[-1].content if task.follows_id else task.spec.instructions
    return render(request, "sandbox/task.html", {"task": task, "instructions": instructions})


@require_safe
@never_cache
@login_required
def task_card(request: HttpRequest, pk: UUID) -> HttpResponse:
    task = access.access_by_pk(request.user, pk)
    if request.GET.get("unless") == card.version(task):
        return HttpResponse(status=204)
    return HttpResponse(card.draw(task))

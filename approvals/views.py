"""The inbox, a request's own page and the list of what is outstanding. Every vote is a POST to the API."""

from io import BytesIO
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals import access, actions, outstanding, owners
from approvals.audit import paging
from approvals.base.errors import Conflict, Problem
from approvals.card import drawing, editing
from approvals.models import Approval, StandIn
from approvals.stand_in_form import StandInForm

CARDS_PER_PAGE = 20


@require_safe
@never_cache
@login_required
def inbox(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    tab, cursor = request.GET.get("show"), request.GET.get("cursor")
    if tab == "mine":
        page = paging.page(Approval.objects.filter(requester=user).select_related("requester"), cursor)
    elif tab == "decided":
        votes = user.votes.exclude(approval__requester=user).select_related("approval__requester")
        found = paging.page(votes, cursor)
        page = paging.Page([vote.approval for vote in found.items], found.next_cursor)
    elif tab == "permissions":
        page = paging.page(access.permissions_of(user), cursor)
    else:
        tab, page = "waiting", paging.page(access.waiting_for(user), cursor, size=CARDS_PER_PAGE, oldest_first=True)
    return render(request, "approvals/inbox.html", {"tab": tab, "page": page, **_tabs(user)})


def _tabs(user: Any) -> dict[str, bool]:
    return {"decides": access.may_be_asked(user), "permits": access.permissions_of(user).exists()}


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@login_required
def stand_in_page(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    form = StandInForm(request.POST or None, label_suffix="")
    if "end" in request.POST:
        actions.end_stand_in(user, user)
        return redirect("stand_in")
    if form.is_valid():
        try:
            form.save(user, user)
            return redirect("stand_in")
        except Problem as problem:
            form.add_error(None, problem.detail)
    named = StandIn.objects.unended()
    context: dict[str, Any] = {
        "form": form,
        "stand_in": named.filter(approver=user).first(),
        "places": named.filter(person=user),
    }
    context |= {"tab": "stand-in", "may_name": access.is_an_approver(user), **_tabs(user)}
    return render(request, "approvals/inbox.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@login_required
def permission_page(request: HttpRequest, id: UUID) -> HttpResponse:
    """One standing permission with its uses. A POST revokes it."""
    permission = access.access_permission(request.user, id)
    if request.method == "POST":
        actions.revoke_permission(permission, request.user)
        return redirect(permission)
    uses = Approval.objects.filter(votes__permission=permission, votes__spent=True)
    page = paging.page(uses, request.GET.get("cursor"), size=CARDS_PER_PAGE)
    return render(request, "approvals/permission.html", {"permission": permission, "page": page})


@require_safe
@never_cache
@login_required
def approval_page(request: HttpRequest, id: UUID) -> HttpResponse:
    approval = access.find_approval(id)
    if access.may_see(request.user, approval):
        return render(request, "approvals/approval.html", {"approval": approval})
    if access.is_auditor(request.user):
        return redirect("admin:approvals_approval_change", id)
    raise Http404


@require_safe
@never_cache
@login_required
def card(request: HttpRequest, id: UUID) -> HttpResponse:
    return HttpResponse(drawing.draw(access.access_approval(request.user, id), request.user))


@require_safe
@never_cache
@login_required
def edit_form(request: HttpRequest, id: UUID) -> HttpResponse:
    approval = access.access_approval(request.user, id)
    return render(request, "approvals/edit.html", {"approval": approval, "fields": editing.fields(approval.arguments)})


@require_safe
@never_cache
@login_required
def attachment(request: HttpRequest, id: UUID, place: int) -> FileResponse:
    """As a download, and only if it is still the file that the digest covers."""
    approval = access.access_approval(request.user, id)
    for file in approval.card.attachments[place : place + 1]:
        if (content := owners.of(approval).attachment(approval, file)) is not None:
            return FileResponse(
                BytesIO(content), as_attachment=True, filename=file.name, content_type="application/octet-stream"
            )
    raise Http404


@require_safe
@never_cache
@login_required
def waiting(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"count": access.count_waiting(request.user)})


@require_safe
@never_cache
@login_required
def outstanding_page(request: HttpRequest) -> HttpResponse:
    return render(request, "approvals/outstanding.html", {"listing": outstanding.listing(request.user)})


@require_POST
@login_required
def withdraw(request: HttpRequest, kind: str, id: UUID) -> HttpResponse:
    try:
        outstanding.source_of(kind).withdraw(request.user, id)
        messages.success(request, _("Withdrawn."))
    except Conflict as conflict:
        messages.warning(request, conflict.translated)
    return redirect("outstanding")

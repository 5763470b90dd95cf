"""The queue, and one page for each request: what was shown, who decided, and what happened."""

import json
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from approvals import access, actions
from approvals.audit import keys, paging
from approvals.audit.admin_pages import CustomPages
from approvals.audit.models import Entry
from approvals.audit.search import DatedForm, PersonField
from approvals.base.errors import Conflict
from approvals.models import Approval, Outcome, Status


class QueueFilter(DatedForm):
    status = forms.ChoiceField(
        label=_("Status"), required=False, choices=[("", _("Any")), ("mine", _("Waiting for me")), *Status.choices]
    )
    outcome = forms.ChoiceField(label=_("Outcome"), required=False, choices=[("", _("Any")), *Outcome.choices])
    requester = PersonField(
        label=_("Requester"), required=False, widget=forms.TextInput({"placeholder": _("name or address")})
    )
    action = forms.CharField(label=_("Action"), required=False, widget=forms.TextInput({"placeholder": "send_email"}))
    field_order = ["status", "outcome", "requester", "action"]

    def rows(self, user: Any) -> QuerySet[Approval]:
        wanted = {name: self.cleaned_data[name] for name in self.field_order if self.cleaned_data[name]}
        if wanted.get("status") == "mine":
            del wanted["status"]
            rows = access.waiting_for(user)
        else:
            rows = Approval.objects.all() if access.oversees(user) else access.approvals_of(user)
        return rows.filter(**wanted, **self.span("created_at")).prefetch_related("requester")


@admin.register(Approval)
class ApprovalAdmin(CustomPages):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active and request.user.is_staff

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.queue, "changelist"),
            self.route("<uuid:id>/change/", self.decide, "change"),
            self.route("<uuid:id>/checked/", self.checked, "checked", methods=("POST",)),
        ]

    def queue(self, request: HttpRequest) -> HttpResponse:
        form, page, mine = QueueFilter(request.GET), None, set()
        if form.is_valid():
            page = paging.page(form.rows(request.user), request.GET.get("cursor"))
            shown = [approval.pk for approval in page.items if approval.status == Status.PENDING]
            mine = set(access.waiting_for(request.user).filter(pk__in=shown).values_list("pk", flat=True))
        return self.show(request, "approvals/admin/queue.html", title=_("Approvals"), form=form, page=page, mine=mine)

    def decide(self, request: HttpRequest, id: UUID) -> HttpResponse:
        user, approval = request.user, access.find_approval(id)
        involved, auditor = access.may_see(user, approval), access.is_auditor(user)
        if not (involved or access.oversees(user)):
            raise Http404
        if auditor and not involved:
            actions.inspect(approval, user)
        entries = Entry.objects.filter(target_id=str(approval.pk), target_type=self.opts.label_lower)
        return self.show(
            request,
            "approvals/admin/decide.html",
            title=_("Approval"),
            approval=approval,
            involved=involved,
            readable=involved or auditor,
            arguments=json.dumps(approval.arguments, indent=2, ensure_ascii=False, sort_keys=True) if auditor else "",
            intact=any(map(approval.is_intact, keys.known())),
            entries=entries[:200] if access.oversees(user) else [],
            checks=approval.needs_checking and access.is_admin(user),
            checked=entries.filter(event="action.checked").first() if access.oversees(user) else None,
        )

    def checked(self, request: HttpRequest, id: UUID) -> HttpResponse:
        if not access.is_admin(request.user):
            raise PermissionDenied
        if (answer := request.POST.get("happened")) not in ("yes", "no"):
            raise BadRequest("`happened` must be yes or no.")
        try:
            actions.note_check(access.find_approval(id), request.user, happened=answer == "yes")
        except Conflict as conflict:
            messages.warning(request, conflict.detail)
        return redirect("admin:approvals_approval_change", id)

"""The action history: a row for each action, to filter and export."""

from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern
from django.utils.translation import gettext as _

from approvals import access, history, owners
from approvals.audit import actions as audit
from approvals.audit import export
from approvals.audit.admin_pages import CustomPages
from approvals.audit.models import Action
from approvals.models import Approval


@admin.register(Action)
class HistoryAdmin(CustomPages):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.oversees(request.user)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.history, "changelist"), self.route("export.<slug:format>", self.export, "export")]

    def history(self, request: HttpRequest) -> HttpResponse:
        form = history.ActionFilter(request.GET)
        page = form.page(request.GET.get("cursor")) if form.is_valid() else None
        rows = history.rows(page.items) if page else []
        kept = Approval.objects.filter(pk__in=[row.request.target_id for row in rows]).values_list("pk", flat=True)
        context = {"form": form, "page": page, "rows": rows, "kept": set(map(str, kept)), "patterns": owners.patterns()}
        return self.show(request, "approvals/admin/history.html", title=_("Action history"), **context)

    def export(self, request: HttpRequest, format: str) -> HttpResponseBase:
        if format not in export.CONTENT_TYPES:
            raise Http404
        form = history.ActionFilter(request.GET)
        if not form.is_valid():
            return self.history(request)
        audit.record("audit.exported", actor=request.user, format=format, filters=form.given(), rows="actions")
        return export.download(request, "actions", form.chunks(format), format)

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import URLPattern
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.audit import export
from approvals.audit.admin_pages import CustomPages
from approvals.audit.models import Entry
from approvals.audit.search import Search, values_in_use


@admin.register(Entry)
class EntryAdmin(CustomPages):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.log, "changelist"),
            self.route("export.<slug:format>", self.export, "export"),
            self.route("<int:seq>/", self.entry, "change"),
        ]

    def log(self, request: HttpRequest) -> HttpResponse:
        search = Search(request.GET)
        return self.show(
            request,
            "audit/log.html",
            title=_("Audit log"),
            form=search,
            page=search.page(request.GET.get("cursor")) if search.is_valid() else None,
            suggestions={"events": values_in_use("event"), "outcomes": values_in_use("outcome")},
        )

    def entry(self, request: HttpRequest, seq: int) -> HttpResponse:
        entry = get_object_or_404(Entry, seq=seq)
        related = Entry.objects.filter(target_id=entry.target_id, target_type=entry.target_type).order_by("-seq")
        entries = list(related[:50]) if entry.target_id else []
        return self.show(request, "audit/entry.html", title=_("Entry %d") % seq, entry=entry, entries=entries)

    def export(self, request: HttpRequest, format: str) -> HttpResponseBase:
        if format not in export.CONTENT_TYPES:
            raise Http404
        search = Search(request.GET)
        if not search.is_valid():
            return self.log(request)
        audit.record("audit.exported", actor=request.user, format=format, filters=search.given())
        return export.download(request, "audit", export.chunks(search.batches(), format), format)

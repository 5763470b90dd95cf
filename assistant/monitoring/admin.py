from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import gettext as _

from approvals import access
from approvals.audit.admin_pages import CustomPages
from assistant.monitoring import overview
from assistant.monitoring.models import Sample


@admin.register(Sample)
class OverviewAdmin(CustomPages):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.is_admin(request.user)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.overview, "changelist")]

    def overview(self, request: HttpRequest) -> HttpResponse:
        days = {str(length): length for length in overview.PERIODS}.get(request.GET.get("days", ""), overview.DAYS)
        return self.show(request, "monitoring/overview.html", title=_("Overview"), **overview.describe(days))

from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from approvals.admin import history, policy, queue, standing  # noqa: F401 - they register their pages

admin.site.site_header = admin.site.site_title = "Deputy"
admin.site.index_title = _("Administration")

# Column headings of Django's admin that its own Chinese catalogue lacks.
UNTRANSLATED_IN_DJANGO = (_("Model name"), _("Add link"), _("Change or view list link"))

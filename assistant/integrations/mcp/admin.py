import json
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from approvals.audit import actions as audit
from approvals.base import phrases
from approvals.base.admin import RefusesStaleForms
from approvals.base.errors import Conflict
from approvals.base.text import for_terminal
from assistant.identity import connections, providers
from assistant.identity.models import Connection
from assistant.integrations.endpoints import secret_field
from assistant.integrations.mcp import actions, client_document
from assistant.integrations.mcp.models import OAUTH, Server, ServerTool


def _ways_to_sign_in() -> list[tuple[str, Any]]:
    own = _("Each person's own %(provider)s connection")
    return [
        ("", _("The secret below, if any")),
        (OAUTH, _("Each person's own account there, through the server's OAuth")),
        *((each.name, own % {"provider": each.label}) for each in providers.all()),
    ]


class ServerForm(forms.ModelForm):
    provider = forms.ChoiceField(label=_("Signs in with"), choices=_ways_to_sign_in, required=False)
    secret = secret_field()

    def clean_secret(self) -> str:
        if self.cleaned_data["secret"] and self.data.get("provider") == OAUTH:
            if not self.data.get("client_id", "").strip():
                raise forms.ValidationError(
                    _("With the server's OAuth, a secret belongs to a client id. Enter both, or neither.")
                )
        elif self.cleaned_data["secret"] and self.data.get("provider"):
            raise forms.ValidationError(_("A server takes a secret or people's own connections, not both."))
        return self.cleaned_data["secret"]


class ToolForm(forms.ModelForm):
    seen = forms.CharField(widget=forms.HiddenInput)  # The digest of the definition on the page.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial["seen"] = self.instance.digest
        # Only what the admin changed on the page counts, so an old page does not bring back a mark that was lost.
        for name in ("read_only", "offered"):
            self.fields[name].show_hidden_initial = True
            self.fields[name].widget.attrs["aria-label"] = f"{self.fields[name].label}: {self.instance.name}"


class ToolForms(forms.BaseInlineFormSet):
    def clean(self) -> None:
        if any("id" in row.errors for row in self.forms):
            raise forms.ValidationError(_("The server's tools changed while this page was open. Open it again."))


class ToolInline(admin.TabularInline):
    model = ServerTool
    formset = ToolForms
    form = ToolForm
    fields = ["read_only", "offered", "about", "seen"]
    readonly_fields = ["about"]
    extra = max_num = 0
    can_delete = False
    verbose_name_plural = _("Tools: each call asks a person first, unless you mark the tool read-only")

    @admin.display(description=_("Tool"))
    def about(self, tool: ServerTool) -> str:
        # Hidden characters are spelled out: the model reads them, so the admin who vouches for the tool must too.
        whole = for_terminal(json.dumps(tool.definition, indent=2, ensure_ascii=False))
        description = for_terminal(tool.definition.get("description", ""))
        return render_to_string(
            "mcp/definition.html", {"name": tool.action, "description": description, "whole": whole}
        )


@admin.register(Server)
class ServerAdmin(RefusesStaleForms):
    form = ServerForm
    list_display = ["name", "host", "enabled", "tool_count", "listed_at", "fault"]
    actions = ["read_tools"]

    class Media:
        css = {"all": ["mcp/admin.css"]}

    def get_fieldsets(self, request: HttpRequest, obj: Server | None = None) -> Any:
        state = ["listed_at", *(["fault"] if obj.fault else [])] if obj else []
        sign_in = ["provider", "scopes", "header", "secret", *(["has_secret"] if obj else [])]
        has_oauth = bool(obj and obj.has_oauth)
        oauth = ["issuer", "client_id", *(["redirect_uri", "people_connected"] if has_oauth else [])]
        return [
            (None, {"fields": ["name", "url", "enabled", "group", *state]}),
            (_("Credential"), {"fields": sign_in}),
            (_("The server's own OAuth"), {"fields": oauth, "classes": [] if has_oauth else ["collapse"]}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Server | None = None) -> list[str]:
        return ["name", "listed_at", "fault", "has_secret", "redirect_uri", "people_connected"] if obj else []

    def get_inlines(self, request: HttpRequest, obj: Server | None) -> list[Any]:
        return [ToolInline] if obj else []

    @admin.display(boolean=True, description=_("Has a secret"))
    def has_secret(self, server: Server) -> bool:
        return server.has_secret

    @admin.display(description=_("Redirect address"))
    def redirect_uri(self, server: Server) -> str:
        return client_document.redirect_uri(server)

    @admin.display(description=_("People connected"))
    def people_connected(self, server: Server) -> int:
        return Connection.objects.filter(provider=server.connects_to, dead=False).count()

    @admin.display(description=_("Host"))
    def host(self, server: Server) -> str:
        return server.host

    @admin.display(description=_("Tools"))
    def tool_count(self, server: Server) -> str:
        marks = list(server.tools.values_list("read_only", flat=True))
        return _("%(all)d (%(marked)d read-only)") % {"all": len(marks), "marked": sum(marks)}

    @admin.action(description=_("Read the tools again"), permissions=["change"])
    def read_tools(self, request: Any, servers: Any) -> None:
        for server in servers:
            fault = actions.refresh(server, by=request.user)
            if fault == actions.NO_READER and server.has_oauth:
                path = connections.connect_path(
                    server.connects_to, (), reverse("admin:mcp_server_change", args=[server.pk])
                )
                text = _("Each person signs in to %(server)s with their own account. Its tools are read with yours.")
                link = _("Connect %(service)s") % {"service": server.name}
                messages.warning(
                    request, format_html('{} <a href="{}">{}</a>', text % {"server": server.name}, path, link)
                )
            elif fault:
                messages.warning(request, f"{server.name}: {phrases.translated(fault)}")
            else:
                messages.info(request, _("The tools of %(server)s are up to date.") % {"server": server.name})

    @method_decorator(sensitive_post_parameters("secret"))
    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        with audit.atomic():
            return super().changeform_view(request, *args, **options)

    def save_model(self, request: Any, obj: Server, form: Any, change: bool) -> None:
        actions.save_server(obj, form.cleaned_data["secret"], by=request.user)
        if obj.enabled:
            transaction.on_commit(partial(self.read_tools, request, [obj]))

    def save_formset(self, request: Any, form: Any, formset: Any, change: bool) -> None:
        formset.new_objects, formset.changed_objects, formset.deleted_objects = [], [], []  # For Django's own log.
        for row in formset.forms:
            tool = row.instance
            if changed := [name for name in ("read_only", "offered") if name in row.changed_data]:
                try:
                    actions.mark(
                        tool, row.cleaned_data["seen"], read_only=tool.read_only, offered=tool.offered, by=request.user
                    )
                    formset.changed_objects.append((tool, changed))
                except Conflict as conflict:
                    messages.error(request, conflict.detail)

    def delete_model(self, request: Any, obj: Server) -> None:
        actions.delete_server(obj, by=request.user)

    def delete_queryset(self, request: Any, queryset: QuerySet[Server]) -> None:
        for server in queryset:
            actions.delete_server(server, by=request.user)

"""The admin's pages in the order of their use, each with a symbol and a sentence on what it is for."""

from typing import TYPE_CHECKING, NamedTuple

from django import template
from django.template import Context
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

register = template.Library()

# By model. One that an extension registers comes last, without a sentence.
KNOWN = {
    "monitoring.sample": ("chart", _("What waits, what went wrong, and how much the model is used.")),
    "approvals.approval": ("shield", _("Every request for an action, and what came of it.")),
    "audit.action": ("check", _("A row for each action, with who approved it, to filter and export.")),
    "audit.entry": ("file", _("Who did what and when, in a log that shows tampering.")),
    "approvals.rule": ("settings", _("Which actions need whose approval, and which are refused.")),
    "approvals.standingrule": ("settings", _("Which actions people may permit beforehand, and for how long.")),
    "approvals.standingpermission": ("check", _("What people have permitted beforehand, and how often it was used.")),
    "approvals.switches": ("power", _("Stop all actions at once, or let the only admin approve alone.")),
    "identity.user": ("user", _("Invite people, give them roles, and offboard them.")),
    "auth.group": ("people", _("Sets of people that a rule or a service can name.")),
    "identity.connection": ("plug", _("The accounts that people have connected. Their tokens are never shown.")),
    "identity.apikey": ("key", _("The keys with which programs act as a person.")),
    "llm.languagemodel": ("spark", _("The models that people can pick, with their prices.")),
    "spending.budget": ("clock", _("What people and groups may spend on the models in a month.")),
    "chat.usage": ("download", _("Tokens and cost by person, group and model, to read and to export.")),
    "mcp.server": ("server", _("Servers that give Deputy more tools.")),
    "operations.operation": ("play", _("Jobs that Deputy can start in your automation, once approved.")),
    "huaweicloud.agency": ("cloud", _("The Huawei Cloud agency through which Deputy lists IAM users.")),
    "sandbox.task": ("code", _("Everyone’s coding tasks, without their content.")),
}
RENAMED = {"huaweicloud.agency": _("Huawei Cloud")}  # Where the model's name says little without its app's.


class Section(NamedTuple):
    name: "StrOrPromise"
    url: str
    symbol: str
    purpose: "StrOrPromise"


@register.simple_tag(takes_context=True)
def admin_sections(context: Context) -> list[Section]:
    """Those that this person may open."""
    models = {
        model["model"]._meta.label_lower: model
        for app in context.get("available_apps") or ()
        for model in app["models"]
        if model["admin_url"]
    }
    return [
        Section(RENAMED.get(label, model["name"]), model["admin_url"], *KNOWN.get(label, ("file", "")))
        for label in dict.fromkeys([*KNOWN, *models])
        if (model := models.get(label))
    ]

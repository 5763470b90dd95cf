"""The form on which an approver names a stand-in. The command checks its options with it too."""

from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals import actions, quorum
from approvals.audit.search import DatedForm, DayOrTimeField, PersonField
from approvals.models import StandIn


class StandInForm(DatedForm):
    person = PersonField(label=_("Who stands in"), widget=forms.TextInput({"placeholder": _("name or address")}))
    since = DayOrTimeField(label=_("First day"), required=False, initial=timezone.localdate)
    until = DayOrTimeField(label=_("Last day"))

    def save(self, approver: Any, by: Any = None) -> StandIn:
        person = quorum.people().filter(pk=self.cleaned_data["person"]).first()
        return actions.name_stand_in(approver, person, self.ends.get("gte", timezone.now()), self.ends["lte"], by)

"""A schedule's form, which needs no cron syntax for the usual cases."""

from datetime import time
from typing import Any

from django import forms
from django.conf import settings
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from assistant.identity.forms import zone_choices
from assistant.schedules import times
from assistant.schedules.models import LONGEST_NAME, LONGEST_PROMPT, Schedule

REPEATS = {"weekly": _("On days of the week"), "monthly": _("Once a month"), "cron": _("By a cron expression")}
NEEDED = {"weekly": ["weekdays", "at"], "monthly": ["day", "at"], "cron": ["cron"]}


class TimeOfDay(forms.TimeInput):
    input_type = "time"


class ScheduleForm(forms.Form):
    prompt = forms.CharField(
        label=_("What should Deputy do?"),
        max_length=LONGEST_PROMPT,
        widget=forms.Textarea({"rows": 4, "dir": "auto"}),
        help_text=_(
            "Each time starts a new chat with this text. What it sends or changes still waits for your approval."
        ),
    )
    name = forms.CharField(label=_("Name (optional)"), max_length=LONGEST_NAME, required=False)
    repeat = forms.ChoiceField(label=_("Repeat"), choices=REPEATS)
    weekdays = forms.TypedMultipleChoiceField(
        label=_("Days"), choices=WEEKDAYS_ABBR, coerce=int, required=False, widget=forms.CheckboxSelectMultiple
    )
    day = forms.IntegerField(
        label=_("Day of the month"),
        min_value=1,
        max_value=31,
        required=False,
        help_text=_("A month without it is left out."),
    )
    at = forms.TimeField(label=_("Time"), required=False, widget=TimeOfDay(format="%H:%M"))
    cron = forms.CharField(
        label=_("Cron expression"),
        required=False,
        help_text=_("Such as 0 9-17 * * 1-5: minute, hour, day, month and weekday."),
    )
    zone_name = forms.ChoiceField(label=_("Time zone"), choices=zone_choices)
    by_mail = forms.BooleanField(label=_("Tell me by mail"), required=False)
    by_feishu = forms.BooleanField(label=_("Tell me in Feishu"), required=False)

    def __init__(self, data: Any, schedule: Schedule) -> None:
        usual = times.as_usual(schedule.cron)
        initial = {name: getattr(schedule, name) for name in ("name", "cron", "zone_name", "by_mail", "by_feishu")}
        initial |= {"prompt": schedule.request if schedule.is_today else schedule.prompt}
        initial |= {"repeat": "cron" if not usual else "monthly" if usual.day else "weekly"}
        usual = usual or times.Usual(time(9), times.WORKING_DAYS)
        initial |= {"at": usual.at, "weekdays": usual.weekdays, "day": usual.day or 1}
        super().__init__(data, initial=initial, label_suffix="")
        if not (settings.DEPUTY_SMTP_HOST and schedule.user.email):
            del self.fields["by_mail"]
        if not (settings.DEPUTY_FEISHU_APP_ID and hasattr(schedule.user, "feishu_link")):
            del self.fields["by_feishu"]

    def clean(self) -> None:
        for name in NEEDED.get(self.cleaned_data.get("repeat", ""), ()):
            if name not in self.errors and self.cleaned_data[name] in forms.Field.empty_values:
                self.add_error(name, self.fields[name].error_messages["required"])

    @property
    def values(self) -> dict[str, Any]:
        """As a Schedule names them. An untouched prompt is left out, as Today's follows the person's language."""
        values = dict(self.cleaned_data)
        repeat, at, weekdays, day = (values.pop(name) for name in ("repeat", "at", "weekdays", "day"))
        if repeat != "cron":
            usual = times.Usual(at, tuple(sorted(set(weekdays)))) if repeat == "weekly" else times.Usual(at, day=day)
            values["cron"] = usual.cron
        if "prompt" not in self.changed_data:
            del values["prompt"]
        return values


class TodayForm(forms.Form):
    at = forms.TimeField(label=_("Have it ready at"), initial=time(7, 30), widget=TimeOfDay(format="%H:%M"))
    weekends = forms.BooleanField(label=_("Also on Saturday and Sunday"), required=False)

    @property
    def cron(self) -> str:
        return times.Usual(
            self.cleaned_data["at"], times.EVERY_DAY if self.cleaned_data["weekends"] else times.WORKING_DAYS
        ).cron

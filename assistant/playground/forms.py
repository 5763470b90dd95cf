"""A form made from the schema that a tool's definition comes from."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from assistant.agent import arguments
from assistant.agent.prompt import definitions
from assistant.tools import Tool, ToolError, advice

LONG_TEXTS = ("body", "text", "task", "description", "instructions")


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LinesField(forms.Field):
    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


class JSONField(forms.JSONField):
    empty_values = [None, ""]  # {} and [] are answers.


class ToolForm(forms.Form):
    """The fields only turn text into JSON. The tool's own type judges it, as it does for the model."""

    def __init__(self, tool: Tool[Any], data: Any = None) -> None:
        # The prefix keeps an argument's name apart from the page's own fields.
        super().__init__(data, prefix="arg", label_suffix="")
        self.tool, parameters = tool, definitions.parameters(tool)
        self.description = parameters.get("description", "")
        for name, schema in parameters["properties"].items():
            schema = _simplify(schema, parameters.get("$defs", {}))
            self.fields[name] = _field(name, schema, name in parameters.get("required", ()))

    def clean(self) -> dict[str, Any]:
        fields = self.fields
        given = {name: value for name, value in self.cleaned_data.items() if value not in fields[name].empty_values}
        if not self.errors:
            try:
                arguments.parse(self.tool, given)
            except ToolError as error:
                raise forms.ValidationError(advice.for_people(str(error))) from None
        return given


def _simplify(schema: Any, shared: dict[str, Any]) -> dict[str, Any]:
    """Look through "or null", and through a reference."""
    if not isinstance(schema, dict):
        return {}
    options = [each for each in schema.get("anyOf", ()) if isinstance(each, dict) and each.get("type") != "null"]
    if len(options) == 1:
        schema = options[0] | schema
    referred = shared.get(str(schema.get("$ref", "")).removeprefix("#/$defs/"))
    return (referred if isinstance(referred, dict) else {}) | schema


def _field(name: str, schema: dict[str, Any], required: bool) -> forms.Field:
    kind, notes = schema.get("type"), [str(schema.get("description", ""))]
    items = schema.get("items")
    field: forms.Field
    if kind == "boolean" or isinstance(schema.get("enum"), list):
        values = {str(value): value for value in schema.get("enum") or (True, False)}
        choices = [("", ""), *((text, text) for text in values)]
        field = forms.TypedChoiceField(choices=choices, coerce=values.get, empty_value=None, required=required)
    elif kind in ("integer", "number"):
        field = (forms.IntegerField if kind == "integer" else forms.FloatField)(required=required)
    elif kind == "string":
        widget = forms.Textarea({"rows": 4}) if name in LONG_TEXTS else forms.TextInput()
        field = TextField(required=required, strip=False, widget=widget)
        notes.append(_("Such as 2030-01-31T09:00.") if schema.get("format") == "date-time" else "")
    elif kind == "array" and isinstance(items, dict) and items.get("type") == "string":
        field = LinesField(required=required, widget=forms.Textarea({"rows": 2}))
        notes.append(_("One on each line."))
    else:
        field = JSONField(required=required, widget=forms.Textarea({"rows": 3}))
        notes.append(_("As JSON."))
    if schema.get("default") not in (None, "", [], {}):
        notes.append(_("Default: %(value)s.") % {"value": schema["default"]})
    field.label, field.help_text = name, " ".join(filter(None, notes))
    return field

"""The form for a whole design, drawn from the settings' own types, limits and help."""

import re
from collections.abc import Iterator
from dataclasses import Field, fields
from typing import Any

from django import forms

from common.refusal import Refusal
from portal.pages import OperationForm
from studies.clips import offered_renditions
from studies.core import typed
from studies.core.design import ONLY_FOR, Design, Gate, Thresholds
from studies.core.settings import BadSetting

GROUPS = {"gate": Gate, "screening": Thresholds}
SETTINGS = {one.name: one for kind in (Design, *GROUPS.values()) for one in fields(kind)}
GROUP_OF = {one.name: group for group, kind in GROUPS.items() for one in fields(kind)}
SECTIONS = {
    "Protocol": "protocol slider hidden_reference side_by_side ties native_size anchor",
    "Clips": "kinds conditions skip_incomplete_sources",
    "Votes": "votes_per_clip target_interval max_votes_per_clip pairs comparisons_per_source",
    "What raters read": "question labels instructions consent quiz quiz_attempts questionnaire",
    "Sessions": "clips_per_session training_clips sessions_per_rater idle_minutes "
    "gold_rate repeat_rate trap_rate",
    "Device checks": " ".join(one.name for one in fields(Gate)),
    "Screening": " ".join(one.name for one in fields(Thresholds)),
}
OPEN_SECTIONS = ("Protocol", "Votes")
ROWS = {"labels": 5, "instructions": 6, "consent": 9, "quiz": 9, "questionnaire": 7}
HELP = {
    "labels": "One a line, lowest first. Leave empty for the protocol's own.",
    "quiz": "A question on one line, and each option below it after “-”. Mark the right one “*”.",
    "questionnaire": "A question on one line, and each option below it after “-”. Without options, "
    "the answer is free text.",
}


def _field(setting: Field[Any], value: Any) -> forms.Field:
    name, about = setting.name, setting.metadata
    common = {
        "label": about["label"] or name.replace("_", " ").capitalize(),
        "help_text": HELP.get(name, about["help"]),
        "initial": value,
    }
    choices = list((about["choices"] or {}).items())
    if name in ("kinds", "conditions"):
        ticks = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(choices=choices, required=False, widget=ticks, **common)
    if choices:
        return forms.ChoiceField(choices=choices, **common)
    if setting.type is bool:
        return forms.BooleanField(required=False, **common)
    if limits := about["within"]:
        number = forms.IntegerField if setting.type is int else forms.FloatField
        return number(min_value=limits[0], max_value=limits[1], **common)
    if isinstance(value, tuple):
        common["initial"] = "\n".join(value) if name == "labels" else typed.write_questions(value)
    widget = forms.Textarea({"rows": ROWS[name]}) if name in ROWS else None
    return forms.CharField(required=False, widget=widget, **common)


def _numbers_by_size(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


class DesignForm(OperationForm):
    template_name_div = "studies/design_form.html"
    # The browser cannot point at a field that is folded away, so the server does the checking.
    use_required_attribute = False

    class Media:
        css = {"all": ["studies/design.css"]}

    def prepare(self) -> None:
        self.label_suffix = ""
        design = self.subject.design
        for names in SECTIONS.values():
            for name in names.split():
                group = getattr(design, GROUP_OF[name]) if name in GROUP_OF else design
                self.fields[name] = _field(SETTINGS[name], getattr(group, name))
        offered = offered_renditions(self.subject).values_list("condition", flat=True).distinct()
        conditions: Any = self.fields["conditions"]
        listed = sorted({*offered, *design.conditions}, key=_numbers_by_size)
        conditions.choices = [(name, name) for name in listed]
        self.fields["question"].widget.attrs["placeholder"] = design.prompt
        self.fields["labels"].widget.attrs["placeholder"] = "\n".join(design.scale.labels)
        self.fields["instructions"].widget.attrs["placeholder"] = design.briefing

    def sections(self) -> Iterator[dict[str, Any]]:
        for title, names in SECTIONS.items():
            yield {
                "title": title,
                "open": title in OPEN_SECTIONS
                or any(name in self.errors for name in names.split()),
                "fields": [
                    (self[name], " ".join(ONLY_FOR.get(name, ()))) for name in names.split()
                ],
            }

    def clean(self) -> None:
        if self.errors:
            return
        values = dict(self.cleaned_data)
        values["labels"] = [line for line in values["labels"].splitlines() if line.strip()]
        # The fields of other protocols are hidden, so what they hold is not the user's wish.
        for name, protocols in ONLY_FOR.items():
            if values["protocol"] not in protocols:
                values[name] = SETTINGS[name].default
        self.changes: dict[str, Any] = {group: {} for group in GROUPS}
        for name in ("quiz", "questionnaire"):
            try:
                values[name] = typed.read_questions(values[name], quiz=name == "quiz")
                Design.from_dict({name: values[name]})
            except Refusal as refusal:
                self.add_error(name, str(refusal))
        for name, value in values.items():
            (self.changes[GROUP_OF[name]] if name in GROUP_OF else self.changes)[name] = value
        try:
            if not self.errors:
                self.subject.design.changed(**self.changes)
        except BadSetting as bad:
            self.add_error(bad.name if bad.name in self.fields else None, f"This {bad.problem}")

from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.html import format_html
from unfold.widgets import UnfoldAdminRadioSelectWidget

from common.refusal import Refusal
from ingest.models import Collection
from portal.access import visible
from portal.pages import OperationForm
from studies import services
from studies.core import typed
from studies.core.design import MAX_TOML_CHARACTERS, MAX_VOTES
from studies.core.presets import PRESETS
from studies.models import Study


def preflight_report(study: Study) -> str:
    problems, work = services.review(study)
    context = {"study": study, "problems": problems, "work": work}
    return render_to_string("studies/preflight.html", context)


class NewStudyForm(forms.ModelForm[Study]):
    preset = forms.ChoiceField(
        choices=[
            (key, format_html("<span><strong>{}.</strong> {}</span>", preset.title, preset.about))
            for key, preset in PRESETS.items()
        ],
        initial="quality",
        widget=UnfoldAdminRadioSelectWidget,
        help_text="You can change every part of the design until you launch.",
    )

    class Meta:
        model = Study
        fields = ["name", "collection"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["collection"].required = True


class LaunchForm(OperationForm):
    def summary(self) -> str:
        return preflight_report(self.subject)


class ExtendForm(OperationForm):
    votes = forms.IntegerField(
        label="More votes for each clip or pair", initial=5, min_value=1, max_value=MAX_VOTES
    )


class CloneForm(OperationForm):
    name = forms.CharField(max_length=200, required=False, help_text="Empty adds “(copy)”.")


class TomlForm(OperationForm):
    file = forms.FileField(label="Study file", widget=forms.FileInput({"accept": ".toml"}))
    collection = forms.ModelChoiceField(Collection.objects.none())
    name = forms.CharField(max_length=200, required=False, help_text="Empty takes the file's.")

    def prepare(self) -> None:
        field: Any = self.fields["collection"]
        field.queryset = visible(Collection.objects.all(), self.request.user)

    def clean_file(self) -> str:
        try:
            return self.cleaned_data["file"].read(4 * MAX_TOML_CHARACTERS + 4).decode()
        except UnicodeDecodeError:
            raise forms.ValidationError("A TOML file is UTF-8 text. Save it as that.") from None


class GoldenForm(OperationForm):
    clips = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 12}),
        help_text="One a line: source/condition, score",
    )

    def prepare(self) -> None:
        self.fields["clips"].initial = typed.write_golden(self.subject.golden)
        example = next(iter(services.clip_contents(self.subject)), "source/condition")
        top = self.subject.design.scale.high
        self.fields["clips"].widget.attrs["placeholder"] = f"{example}, {top:g}"

    def clean_clips(self) -> dict[str, float]:
        try:
            return typed.read_golden(self.cleaned_data["clips"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

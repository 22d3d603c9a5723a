from typing import Any

from django import forms
from django.http import HttpRequest

from aggregation.models import Scoring
from aggregation.services.golden import set_golden_from_pilot
from portal.access import visible
from portal.pages import Operation, OperationForm, Page, adds_to
from studies.models import Study
from studies.services import MAX_GOLDEN_CLIPS


class PilotForm(OperationForm):
    pilot = forms.ModelChoiceField(
        Scoring.objects.none(), help_text="The scores of a study on some of the same clips."
    )
    count = forms.IntegerField(label="Clips", initial=20, min_value=2, max_value=MAX_GOLDEN_CLIPS)

    def prepare(self) -> None:
        field: Any = self.fields["pilot"]
        scorings = Scoring.objects.select_related("study").defer("report")
        field.queryset = visible(scorings, self.request.user)
        field.label_from_instance = lambda scoring: f"{scoring}, {scoring.votes:,} votes"


@adds_to(Study)
class StudyGoldenClips(Page):
    @Operation(
        title="Golden clips from a pilot",
        form=PilotForm,
        when=lambda study: study.state != Study.State.CLOSED,
        order=80,
    )
    def golden_from_pilot(self, request: HttpRequest, study: Study, form: PilotForm) -> str:
        """Replace the golden clips with those that the pilot's raters agreed on most."""
        values = form.cleaned_data
        golden = set_golden_from_pilot(study, values["pilot"], values["count"])
        return f"{len(golden)} golden clips are set."

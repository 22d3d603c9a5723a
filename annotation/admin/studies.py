"""What annotation adds to a study's page."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation.dashboard import dashboard
from annotation.golden import set_golden_from_pilot
from portal.access import visible
from portal.charts import Series, chart
from portal.pages import Operation, OperationForm, Page, Panel, adds_to
from studies.admin.studies import is_open, is_running
from studies.models import Study


class PilotForm(OperationForm):
    pilot = forms.ModelChoiceField(Study.objects.none())
    count = forms.IntegerField(label="Golden clips", initial=12, min_value=1, max_value=200)

    def prepare(self) -> None:
        field: Any = self.fields["pilot"]
        launched = Study.objects.exclude(state=Study.State.DRAFT)
        real_enough = launched if self.subject.simulated else launched.filter(simulated=False)
        field.queryset = visible(real_enough, self.request.user)


@adds_to(Study)
class StudyRating(Page):
    @Panel(title="Progress", when=lambda study: bool(study.launched_at), live=is_running, order=10)
    def progress(self, request: HttpRequest, study: Study) -> str:
        board = dashboard(study)
        counts = range(max(study.design.votes_per_clip, *board.coverage, 0) + 1)
        unit = "pair" if study.design.protocol == "pair" else "clip"
        coverage = chart(
            [Series(counts, [board.coverage.get(votes, 0) for votes in counts], style="bars")],
            title=f"Usable votes for each {unit}",
            x_label="Votes",
            y_label=f"{unit.capitalize()}s",
        )
        context = {"study": study, "board": board, "coverage": coverage}
        return render_to_string("annotation/admin/dashboard.html", context)

    @Operation(title="Golden from a pilot", when=is_open, form=PilotForm, order=61)
    def golden_from_pilot(self, request: HttpRequest, study: Study, form: PilotForm) -> str:
        """Replace the golden clips with clips on which a pilot's raters agreed, from across the
        scale. The pilot can be this study's own votes so far."""
        set_golden_from_pilot(study, form.cleaned_data["pilot"], form.cleaned_data["count"])
        return f"Golden clips: {len(study.golden)}."

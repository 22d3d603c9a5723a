"""What annotation adds to a study's page."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation.dashboard import dashboard
from portal.charts import Series, chart
from portal.pages import Page, Panel, adds_to
from studies.admin.studies import is_running, was_launched
from studies.models import Study


@adds_to(Study)
class StudyRating(Page):
    @Panel(title="Progress", when=was_launched, live=is_running, order=10)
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

import io
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.safestring import mark_safe
from django.utils.text import slugify

from aggregation.models import Score, Scoring
from aggregation.services.scoring import (
    latest_scoring,
    latest_scoring_job,
    queue_scoring,
    scores_table,
)
from aggregation.services.votes import check_has_votes, methods_of, sureal_json
from common.models import Job
from common.refusal import Refusal
from common.tables import write_csv
from portal.pages import (
    Menu,
    Operation,
    OperationForm,
    Page,
    Panel,
    ReadOnlyPage,
    SubPage,
    adds_to,
    admin_url,
)
from portal.standalone import standalone
from studies.models import Study

SHOWN_SCORES = 12


def is_launched(study: Study) -> bool:
    return study.state != Study.State.DRAFT


def is_being_scored(study: Study) -> bool:
    job = latest_scoring_job(study)
    return job is not None and job.state in Job.ACTIVE


def download(text: str, study: Study, ending: str, content_type: str) -> HttpResponse:
    name = f"{slugify(study.name) or 'study'}{'-simulated' * study.simulated}-{ending}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, content_type=f"{content_type}; charset=utf-8", headers=headers)


class MethodForm(OperationForm):
    method = forms.ChoiceField(widget=forms.RadioSelect)

    def prepare(self) -> None:
        methods = methods_of(self.subject)
        field: Any = self.fields["method"]
        field.choices = [(name, f"{name}: {text}") for name, text in methods.items()]
        field.initial = next(iter(methods))


@adds_to(Study)
class StudyScores(Page):
    @Operation(title="Compute scores", form=MethodForm, when=is_launched, order=70)
    def compute_scores(self, request: Any, study: Study, form: MethodForm) -> str:
        """Scale the usable votes, and write a report. Earlier scorings are kept."""
        queue_scoring(study, form.cleaned_data["method"], request.user)
        return "The scores are being computed."

    @Panel(title="Scores", when=is_launched, live=is_being_scored, order=70)
    def scores(self, request: HttpRequest, study: Study) -> str:
        context: dict[str, Any] = {"study": study, "job": latest_scoring_job(study)}
        if scoring := latest_scoring(study):
            rows = list(scoring.scores.select_related("stimulus").order_by("pk")[:SHOWN_SCORES])
            context |= {
                "scoring": scoring,
                "scores": rows,
                "has_dmos": any(row.dmos is not None for row in rows),
                "links": {
                    "report": admin_url(scoring),
                    "scores_csv": admin_url(scoring, "scores_csv"),
                },
            }
        elif not is_being_scored(study):
            try:
                check_has_votes(study)
            except Refusal as refusal:
                context["no_votes"] = str(refusal)
        return render_to_string("aggregation/scores.html", context)


@admin.register(Scoring)
class ScoringPage(ReadOnlyPage):
    menu = Menu("Results", "monitoring", 10)
    list_display = ["study", "unit", "method", "stimuli", "votes", "raters", "created_at"]
    search_fields = ["study__name"]
    fields = ["study", "method", "created_by", "created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Scoring]:
        return super().get_queryset(request).select_related("study").defer("report")

    @Panel(title="Report")
    def read_report(self, request: HttpRequest, scoring: Scoring) -> str:
        return mark_safe(scoring.report)  # Its writer escaped every piece of users' text.

    @SubPage(title="Download scores (CSV)", order=10)
    def scores_csv(self, request: HttpRequest, scoring: Scoring) -> HttpResponse:
        write_csv(scores_table(scoring), text := io.StringIO())
        return download(text.getvalue(), scoring.study, "scores.csv", "text/csv")

    @SubPage(title="Download report (HTML)", order=20)
    def report_html(self, request: HttpRequest, scoring: Scoring) -> HttpResponse:
        page = standalone(scoring.study.name, scoring.report)
        return download(page, scoring.study, "report.html", "text/html")

    @SubPage(
        title="Download votes (sureal JSON)",
        when=lambda scoring: scoring.study.design.protocol in ("acr", "dcr"),
        order=30,
    )
    def votes_sureal(self, request: HttpRequest, scoring: Scoring) -> HttpResponse:
        return download(sureal_json(scoring.study), scoring.study, "votes.json", "application/json")


def rounded(field: str, title: str) -> Any:
    @admin.display(description=title, ordering=field)
    def show(row: Score) -> str:
        value = getattr(row, field)
        return "" if value is None else f"{value:.2f}"

    show.__name__ = f"rounded_{field}"
    return show


@admin.register(Score)
class ScorePage(ReadOnlyPage):
    list_display = [
        "stimulus",
        rounded("score", "Score"),
        rounded("ci_low", "95% low"),
        rounded("ci_high", "95% high"),
        rounded("dmos", "DMOS"),
        "n",
        "scoring",
    ]
    list_display_links = None
    search_fields = ["stimulus__name"]
    ordering = ["pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Score]:
        rows = super().get_queryset(request).select_related("stimulus", "scoring__study")
        return rows.defer("scoring__report", "scoring__methods", "scoring__study__golden")

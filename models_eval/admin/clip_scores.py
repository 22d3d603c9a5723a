import json
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.safestring import mark_safe

from common.models import Job
from ingest.admin.forms import ManyFilesField, ManyFilesInput
from models_eval.admin.training import is_finished
from models_eval.core.training.explanation import explanation_html
from models_eval.models import ClipScore, TrainingRun
from models_eval.services.clip_scores import queue_scoring
from portal.pages import Operation, OperationForm, Page, Panel, ReadOnlyPage, SubPage, adds_to

LATEST_SHOWN = 20


class ClipsForm(OperationForm):
    clips = ManyFilesField(allow_empty_file=True, widget=ManyFilesInput({"accept": "video/*,.mkv"}))


def has_scores(training: TrainingRun) -> bool:
    return training.clip_scores.exists()


def is_scoring(training: TrainingRun) -> bool:
    return training.clip_scores.filter(job__state__in=Job.ACTIVE).exists()


@adds_to(TrainingRun)
class RunScores(Page):
    @Operation(title="Score clips", form=ClipsForm, when=is_finished, primary=True, order=10)
    def score(self, request: Any, training: TrainingRun, form: ClipsForm) -> str:
        """Upload clips for this model to score. Each is removed once it is scored."""
        queue_scoring(training, form.cleaned_data["clips"], request.user)
        return "The clips are queued."

    @Panel(title="Scored clips", when=has_scores, live=is_scoring, order=5)
    def scores(self, request: HttpRequest, training: TrainingRun) -> str:
        clips = training.clip_scores.select_related("job").defer("explanation")
        context = {"training": training, "clips": clips[:LATEST_SHOWN], "count": clips.count()}
        return render_to_string("models_eval/clip_scores.html", context)

    @SubPage(when=has_scores)
    def scores_file(self, request: HttpRequest, training: TrainingRun) -> HttpResponse:
        """The lines that `nitjury score --json` prints."""
        lines = (
            {"path": clip.name, "score": clip.score}
            | clip.explanation
            | ({"error": clip.problem} if clip.problem else {})
            for clip in training.clip_scores.filter(file="").order_by("pk")
        )
        disposition = content_disposition_header(True, f"scores-run-{training.pk}.jsonl")
        return HttpResponse(
            "".join(f"{json.dumps(line)}\n" for line in lines),
            content_type="application/jsonl",
            headers={"Content-Disposition": disposition},
        )


@admin.register(ClipScore)
class ClipScorePage(ReadOnlyPage):
    list_display = ["name", "score", "problem", "run"]
    list_select_related = ["run"]
    search_fields = ["name"]
    fields = ["name", "run"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ClipScore]:
        return super().get_queryset(request).defer("explanation", "run__curves")

    @Panel(title="Score")
    def result(self, request: HttpRequest, clip: ClipScore) -> str:
        html = explanation_html(clip.run.model, clip.explanation) if clip.explanation else ""
        context = {"clip": clip, "manifest": clip.run.manifest, "explanation": mark_safe(html)}
        return render_to_string("models_eval/clip_score.html", context)

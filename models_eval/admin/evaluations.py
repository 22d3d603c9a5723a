from typing import Any

from django import forms
from django.http import HttpRequest
from django.template.loader import render_to_string

from aggregation.models import Release
from common.models import Job
from models_eval.admin.training import is_finished, with_clips
from models_eval.models import Entry, TrainingRun
from models_eval.services.training import queue_evaluation
from portal.access import visible
from portal.pages import Operation, OperationForm, Page, Panel, adds_to


class ReleaseChoice(OperationForm):
    release = forms.ModelChoiceField(Release.objects.none())

    def prepare(self) -> None:
        field: Any = self.fields["release"]
        field.queryset = visible(with_clips(), self.request.user)


def is_testing(training: TrainingRun) -> bool:
    return training.evaluations.filter(job__state__in=Job.ACTIVE).exists()


@adds_to(TrainingRun)
class RunEvaluations(Page):
    @Operation(title="Test on another release", form=ReleaseChoice, when=is_finished, order=20)
    def evaluate(self, request: Any, training: TrainingRun, form: ReleaseChoice) -> str:
        """Score a release's test clips with this model, and post the result to its board."""
        queue_evaluation(training, form.cleaned_data["release"], request.user)
        return "The test is queued."

    @Panel(title="Test results", when=is_finished, live=is_testing, order=7)
    def results(self, request: HttpRequest, training: TrainingRun) -> str:
        evaluations = list(training.evaluations.select_related("release", "job", "entry"))
        baselines = Entry.objects.filter(
            board__release__in=[evaluation.release_id for evaluation in evaluations],
            kind=Entry.Kind.BASELINE,
            withdrawn=False,
        ).values("board__release", "name", "srcc", "rank")
        context = {"evaluations": evaluations, "baselines": baselines}
        return render_to_string("models_eval/evaluations.html", context)

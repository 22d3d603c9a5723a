from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.html import format_html

from aggregation.models import Release
from common import storage
from common.refusal import Refusal
from models_eval.core.training import registry
from models_eval.core.training.curves import charts_of
from models_eval.core.training.settings import as_typed, flattened
from models_eval.models import TrainingRun
from models_eval.services import training as services
from portal.access import visible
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

MODEL_FOR_TASK = {"quality": "redvqa", "fluency": "flunet", "grading": "hdr-vlm"}


def has_clips(release: Release) -> bool:
    return release.state == Release.State.READY and bool(release.manifest.get("clips"))


def with_clips() -> QuerySet[Release]:
    return Release.objects.filter(state=Release.State.READY, manifest__clips__gt=0).only(
        "name", "state", "manifest"
    )


class TrainingForm(OperationForm):
    release = forms.ModelChoiceField(
        Release.objects.none(), help_text="One that includes its clips."
    )
    model = forms.ChoiceField(choices=[(key, e.title) for key, e in registry.MODELS.items()])
    preset = forms.ChoiceField(
        choices=[(preset, preset) for preset in registry.PRESETS],
        initial="cpu",
        help_text="tiny takes seconds, cpu learns on two cores, and paper needs GPUs.",
    )
    settings = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="Optional: one key=value on each line. An unknown key lists the known ones.",
    )
    other_releases = forms.ModelMultipleChoiceField(
        Release.objects.none(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Optional: more to train on, such as a quality release to pre-train FluNet.",
    )
    seed = forms.IntegerField(min_value=0, max_value=2**31 - 1, initial=0)
    processes = forms.IntegerField(
        min_value=1, max_value=16, initial=1, help_text="One for each of the worker's GPUs."
    )

    def prepare(self) -> None:
        fields: dict[str, Any] = self.fields
        built = visible(with_clips(), self.request.user)
        if self.subject:
            del fields["release"]
            fields["model"].initial = MODEL_FOR_TASK.get(self.subject.task)
            built = built.exclude(pk=self.subject.pk)
        else:
            fields["release"].queryset = built
        fields["other_releases"].queryset = built
        if not built.exists():
            del fields["other_releases"]

    def summary(self) -> str:
        try:
            registry.require_extra()
        except Refusal as refusal:
            note = '<p class="nj-note nj-warn">{} (on the machine that runs the models queue)</p>'
            return format_html(note, refusal)
        return ""

    def start(self) -> HttpResponseBase:
        chosen = {"release": self.subject, "user": self.request.user} | self.cleaned_data
        chosen["settings"] = chosen["settings"].splitlines()
        return redirect(admin_url(services.queue_training(**chosen)))


@adds_to(Release)
class ReleaseTraining(Page):
    @Operation(title="Train a model", form=TrainingForm, when=has_clips, order=60)
    def train(self, request: HttpRequest, release: Release, form: TrainingForm) -> HttpResponseBase:
        """Train on this release's clips. The result is tested and posted to its board."""
        return form.start()


def is_finished(training: TrainingRun) -> bool:
    return training.finished_at is not None


def is_halted(training: TrainingRun) -> bool:
    return not (is_finished(training) or services.is_active(training))


@admin.register(TrainingRun)
class TrainingRunPage(ReadOnlyPage):
    menu = Menu("Results", "model_training", 30)
    list_display = ["__str__", "release", "state", "test_srcc", "created_at"]
    list_filter = ["model", "preset"]
    list_select_related = ["release", "job"]
    fields = ["model", "preset", "release", "other_releases", "settings", "seed", "owner"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[TrainingRun]:
        return super().get_queryset(request).defer("curves", "release__plots", "release__files")

    def state(self, training: TrainingRun) -> str:
        if is_finished(training):
            return "Finished"
        return training.job.get_state_display() if training.job else "Stopped"

    @admin.display(description="Test SRCC")
    def test_srcc(self, training: TrainingRun) -> str:
        results = training.manifest.get("results", {})
        srcc = results.get("srcc_within_sources", results.get("srcc"))
        return "" if srcc is None else f"{srcc:.3f}"

    @Operation(title="Train a model", form=TrainingForm, on_list=True, primary=True)
    def train(self, request: HttpRequest, subject: None, form: TrainingForm) -> HttpResponseBase:
        """Train on a release's clips. The result is tested and posted to the release's board."""
        return form.start()

    @Operation(title="Stop", when=services.is_active)
    def stop(self, request: HttpRequest, training: TrainingRun) -> str:
        """The run stops after its present step. It can be resumed from its last checkpoint."""
        services.stop_training(training)
        return "The run is stopping."

    @Operation(title="Resume", when=is_halted, primary=True)
    def resume(self, request: Any, training: TrainingRun) -> str:
        """Go on from the last checkpoint, to the result that an unbroken run would reach."""
        services.resume_training(training, request.user)
        return "The run is queued."

    @Operation(title="Delete", when=lambda training: not services.is_active(training), order=90)
    def remove(self, request: HttpRequest, training: TrainingRun) -> HttpResponseBase:
        """Delete this run, its weights and its clips' scores for good. Rows on boards stay."""
        services.delete_training(training)
        return redirect("admin:models_eval_trainingrun_changelist")

    @SubPage(title="Download model", when=is_finished, order=60)
    def download(self, request: HttpRequest, training: TrainingRun) -> HttpResponseBase:
        name = f"{training.model}-run-{training.pk}.zip"
        return storage.serve(request, training.archive, "application/zip", download_as=name)

    @Panel(title="Training", live=services.is_active, order=10)
    def progress(self, request: HttpRequest, training: TrainingRun) -> str:
        settings = flattened(training.manifest.get("config", {}))
        context = {
            "training": training,
            "charts": charts_of(training.curves),
            "settings": " ".join(f"{key}={as_typed(value)}" for key, value in settings.items()),
        }
        return render_to_string("models_eval/training.html", context)

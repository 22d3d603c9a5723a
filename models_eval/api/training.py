from typing import Any

from django.contrib.auth.models import User
from django.db.models import Prefetch
from rest_framework import serializers

from aggregation.models import Release
from common.models import Job
from models_eval.models import ClipScore, Evaluation, TrainingRun
from models_eval.services import training as services
from models_eval.services.clip_scores import queue_scoring
from portal.api.fields import OWNERS, VisibleRow, columns, showing, uploads
from portal.api.jobs import JOB
from portal.api.views import Rows, download, operation

RELEASE = {"release": VisibleRow(queryset=Release.objects.all())}
NEW_RUN = {
    **RELEASE,
    **columns(TrainingRun, "model preset other_releases"),
    "settings": serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Each is key=value."
    ),
    "seed": serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0),
    "processes": serializers.IntegerField(min_value=1, max_value=16, default=1),
}
EvaluationShown = showing(Evaluation, "run release job entry")


class TrainingRuns(Rows):
    queryset = TrainingRun.objects.prefetch_related(
        Prefetch("other_releases", Release.objects.only("pk"))
    )
    serializer_class = showing(
        TrainingRun,
        "model preset release other_releases settings seed processes job curves manifest "
        "finished_at",
        **OWNERS,
    )
    filters = ["release", "model", "preset"]

    scores_file = download("scores_file", "application/jsonl")
    download = download("download", "application/zip")

    @operation(NEW_RUN)
    def create(self, user: User, **values: Any) -> TrainingRun:
        """Train on a release's clips. The result is tested and posted to the release's board."""
        return services.queue_training(user=user, **values)

    @operation()
    def destroy(self, user: User, training: TrainingRun) -> None:
        services.delete_training(training)

    @operation()
    def stop(self, user: User, training: TrainingRun) -> None:
        services.stop_training(training)

    @operation()
    def resume(self, user: User, training: TrainingRun) -> None:
        services.resume_training(training, user)

    @operation(RELEASE, gives=EvaluationShown, status=202)
    def evaluate(self, user: User, training: TrainingRun, release: Release) -> Evaluation:
        return services.queue_evaluation(training, release, user)

    @operation({"clips": uploads()}, **JOB)
    def score(self, user: User, training: TrainingRun, clips: Any) -> Job:
        return queue_scoring(training, clips, user)


class Evaluations(Rows):
    """Tests of trained models on releases. Where there is no entry, the job says why."""

    queryset = Evaluation.objects.all()
    serializer_class = EvaluationShown
    filters = ["run", "release"]


class ClipScores(Rows):
    """What trained models made of uploaded clips."""

    queryset = ClipScore.objects.all()
    serializer_class = showing(ClipScore, "run name job score explanation problem")
    filters = ["run", "job"]
    search_fields = ["name"]

import uuid
from pathlib import Path

from django.conf import settings
from django.db import models

from aggregation.models import Release
from common.models import Job
from models_eval.core.training.registry import MODELS, PRESETS
from models_eval.models.boards import Entry
from portal.access import Owned


class TrainingRun(Owned):
    """A model trained on a release. Once `finished_at` is set, its folder never changes."""

    model = models.CharField(max_length=20, choices={key: e.title for key, e in MODELS.items()})
    preset = models.CharField(max_length=10, choices={preset: preset for preset in PRESETS})
    release = models.ForeignKey(Release, on_delete=models.PROTECT, related_name="training_runs")
    other_releases = models.ManyToManyField(Release, blank=True, related_name="+")
    settings = models.TextField(blank=True, help_text="One key=value on each line.")
    seed = models.PositiveIntegerField(default=0)
    processes = models.PositiveSmallIntegerField(default=1)
    key = models.UUIDField(default=uuid.uuid4, editable=False, unique=True)
    job = models.ForeignKey(Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    curves = models.JSONField(default=dict, blank=True)
    manifest = models.JSONField(default=dict, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_model_display()} {self.preset}, run {self.pk}"

    @property
    def releases(self) -> list[Release]:
        return [self.release, *self.other_releases.order_by("pk")]

    @property
    def folder(self) -> Path:
        """On the worker that trains it. Other machines get it from `archive`."""
        return Path(settings.HOME) / "models" / f"{self.model}-{self.key.hex}"

    @property
    def archive(self) -> str:
        """The finished folder's name in storage."""
        return f"models/{self.folder.name}.zip"


class Evaluation(models.Model):
    """A run's test on a release. Without an entry on the board, the job says why."""

    OWNED_THROUGH = "run"

    run = models.ForeignKey(TrainingRun, on_delete=models.CASCADE, related_name="evaluations")
    release = models.ForeignKey(Release, on_delete=models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    entry = models.ForeignKey(
        Entry, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "release"], name="one_evaluation")]

    def __str__(self) -> str:
        return f"{self.run} on {self.release}"


class ClipScore(models.Model):
    """An uploaded clip's score. The clip itself is removed once it is scored."""

    OWNED_THROUGH = "run"

    run = models.ForeignKey(TrainingRun, on_delete=models.CASCADE, related_name="clip_scores")
    name = models.CharField(max_length=300)
    file = models.CharField(max_length=300, blank=True)
    job = models.ForeignKey(Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    score = models.FloatField(null=True, blank=True)
    explanation = models.JSONField(default=dict, blank=True)
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

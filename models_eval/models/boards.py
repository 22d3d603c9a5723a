from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from aggregation.models import Release

CORRELATION = [MinValueValidator(-1), MaxValueValidator(1)]


class Board(models.Model):
    """The ranking of models on a release's test split. It is public while the release is."""

    OWNED_THROUGH = "release"

    release = models.OneToOneField(Release, on_delete=models.CASCADE, related_name="board")
    daily_limit = models.PositiveSmallIntegerField(
        default=5, help_text="Submissions by one person in any 24 hours. 0 closes the board."
    )
    clips = models.PositiveIntegerField("test clips")
    sources = models.PositiveIntegerField("test sources")
    ceiling = models.JSONField(null=True, blank=True)
    problem = models.TextField(blank=True, help_text="Why nothing can be ranked, if so.")
    # Known resamples would let intervals say something about chosen sources.
    seed = models.PositiveIntegerField(editable=False)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.release.name

    def get_absolute_url(self) -> str:
        return reverse("models_eval:board", args=[self.release.name])


class Entry(models.Model):
    """One model's measured figures. `report` and `plot` hold only what anyone may see."""

    OWNED_THROUGH = "board__release"

    class Kind(models.TextChoices):
        SUBMISSION = "submission"
        MODEL = "model", "Trained here"
        BASELINE = "baseline"

    board = models.ForeignKey(Board, on_delete=models.CASCADE, related_name="entries")
    name = models.CharField(max_length=100)
    description = models.CharField(max_length=500, blank=True)
    kind = models.CharField(max_length=10, choices=Kind)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    lower_is_better = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # The row stays, so that withdrawing does not give a submission back.
    withdrawn = models.BooleanField(default=False)
    rank = models.PositiveIntegerField(null=True, blank=True)
    srcc = models.FloatField("SRCC")
    report = models.JSONField()
    plot = models.TextField(blank=True)
    predictions = models.BinaryField(help_text="Little-endian float64, by the test clips' names.")
    draws = models.BinaryField(help_text="Each resample's SRCC, likewise. Never shown.")

    class Meta:
        ordering = ["-srcc", "id"]
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("models_eval:entry", args=[self.board.release.name, self.pk])


class ReportedResult(models.Model):
    """Figures copied from a paper. They are shown apart, and never ranked."""

    OWNED_THROUGH = "board__release"

    board = models.ForeignKey(Board, on_delete=models.CASCADE, related_name="reported")
    name = models.CharField("model", max_length=100)
    citation = models.CharField(max_length=300, help_text="The paper and table, and its split.")
    srcc = models.FloatField("SRCC", null=True, blank=True, validators=CORRELATION)
    krcc = models.FloatField("KRCC", null=True, blank=True, validators=CORRELATION)
    plcc = models.FloatField("PLCC", null=True, blank=True, validators=CORRELATION)
    rmse = models.FloatField("RMSE", null=True, blank=True, validators=[MinValueValidator(0)])

    class Meta:
        ordering = [models.F("srcc").desc(nulls_last=True), "id"]

    def __str__(self) -> str:
        return self.name

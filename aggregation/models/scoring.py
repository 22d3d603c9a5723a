from django.conf import settings
from django.db import models

from studies.models import Stimulus, Study


class WholeScorings(models.Manager["Scoring"]):
    def get_queryset(self) -> models.QuerySet["Scoring"]:
        return super().get_queryset().exclude(stimuli=0)


class WholeScores(models.Manager["Score"]):
    def get_queryset(self) -> models.QuerySet["Score"]:
        return super().get_queryset().exclude(scoring__in=Scoring.unfinished())


class Scoring(models.Model):
    """One scaling of a study's usable votes.

    Until all its scores are stored, `stimuli` is 0, and `objects` shows neither it nor them.
    """

    OWNED_THROUGH = "study"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="scorings")
    method = models.CharField(max_length=30)
    unit = models.CharField(max_length=10)
    votes = models.PositiveIntegerField()
    raters = models.PositiveIntegerField()
    stimuli = models.PositiveIntegerField()
    mean_interval = models.FloatField(null=True, blank=True, help_text="The full width, at 95%.")
    split_half = models.FloatField("split-half SRCC", null=True, blank=True)
    warnings = models.JSONField(default=list, blank=True)
    methods = models.TextField(blank=True, help_text="A paragraph for a paper.")
    report = models.TextField(blank=True, help_text="The report's body, as HTML.")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = WholeScorings()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.study}: {self.unit} ({self.method})"

    @classmethod
    def unfinished(cls) -> models.QuerySet["Scoring"]:
        return cls._base_manager.filter(stimuli=0)


class Score(models.Model):
    """A stimulus's score. It is empty where the votes cannot give one."""

    OWNED_THROUGH = "scoring__study"

    scoring = models.ForeignKey(Scoring, on_delete=models.CASCADE, related_name="scores")
    stimulus = models.ForeignKey(Stimulus, on_delete=models.CASCADE, related_name="scores")
    score = models.FloatField(null=True, blank=True)
    ci_low = models.FloatField("95% low", null=True, blank=True)
    ci_high = models.FloatField("95% high", null=True, blank=True)
    n = models.PositiveIntegerField("votes")
    dmos = models.FloatField("DMOS", null=True, blank=True)
    dmos_ci_low = models.FloatField(null=True, blank=True)
    dmos_ci_high = models.FloatField(null=True, blank=True)
    unpooled_score = models.FloatField(null=True, blank=True)

    objects = WholeScores()

    def __str__(self) -> str:
        return str(self.stimulus)

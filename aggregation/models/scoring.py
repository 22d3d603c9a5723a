from django.conf import settings
from django.db import models

from studies.models import Stimulus, Study


class Scoring(models.Model):
    """One scaling of a study's usable votes. The row exists only once all its scores do."""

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

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.study}: {self.unit} ({self.method})"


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

    def __str__(self) -> str:
        return str(self.stimulus)

from django.db import models

from studies.models import Study


class SamplingRound(models.Model):
    """One look at an adaptive study's votes, and how many more it asked for."""

    OWNED_THROUGH = "study"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="sampling_rounds")
    votes = models.PositiveIntegerField()
    added = models.PositiveIntegerField()
    situation = models.CharField(max_length=100, help_text="The plan and targets that it left.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.added} more after {self.votes} votes"

from django.db import models

from ingest.models import Collection
from portal.access import Owned
from transcode.models import Rendition


class Study(Owned):
    class State(models.TextChoices):
        DRAFT = "draft"
        LIVE = "live"
        PAUSED = "paused"
        CLOSED = "closed"

    name = models.CharField(max_length=200)
    collection = models.ForeignKey(Collection, null=True, blank=True, on_delete=models.PROTECT)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    simulated = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name


class Stimulus(models.Model):
    """A rendition in a study. An imported study has stimuli without renditions."""

    OWNED_THROUGH = "study"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="stimuli")
    rendition = models.ForeignKey(Rendition, null=True, blank=True, on_delete=models.PROTECT)
    name = models.CharField(max_length=310)
    content = models.CharField(max_length=200)
    condition = models.CharField(max_length=100)
    is_reference = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "stimuli"
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="stimulus_name")]

    def __str__(self) -> str:
        return self.name

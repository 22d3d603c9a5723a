from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from common.models import Job
from portal.access import Owned
from studies.models import Study


class Release(Owned):
    """Scores, votes and clips as a set of files that never changes once it is ready."""

    class Task(models.TextChoices):
        QUALITY = "quality"
        FLUENCY = "fluency"
        GRADING = "grading"

    class State(models.TextChoices):
        BUILDING = "building", "Not built"
        READY = "ready"

    name = models.CharField(max_length=100, unique=True)
    title = models.CharField(max_length=200, blank=True)
    version = models.PositiveIntegerField(default=1)
    previous = models.OneToOneField(
        "self", null=True, blank=True, on_delete=models.PROTECT, related_name="successor"
    )
    task = models.CharField(max_length=10, choices=Task, default=Task.QUALITY)
    state = models.CharField(max_length=10, choices=State, default=State.BUILDING)
    published = models.BooleanField(default=False)
    withheld = models.BooleanField("test labels withheld", default=False)
    simulated = models.BooleanField(default=False)
    studies = models.ManyToManyField(Study, related_name="releases", blank=True)
    method = models.CharField(max_length=30, blank=True)
    options = models.JSONField(default=dict, blank=True)
    job = models.ForeignKey(Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    built_at = models.DateTimeField(null=True, blank=True)
    published_at = models.DateTimeField(null=True, blank=True, help_text="The first time.")
    manifest = models.JSONField(default=dict, blank=True)
    files = models.JSONField(default=dict, blank=True, help_text="Sizes by name, without clips.")
    plots = models.JSONField(default=dict, blank=True, help_text="Of public scores only.")
    stored_under = models.CharField(max_length=150, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("aggregation:release", args=[self.name])

    @property
    def folder(self) -> Path:
        """Where a machine keeps its copy. `local_folder` makes sure that the copy is there."""
        return Path(settings.RELEASES_ROOT) / self.name


class ReleasedClip(models.Model):
    """A row of stimuli.csv, for the clip browser. A withheld score is never stored here."""

    OWNED_THROUGH = "release"

    release = models.ForeignKey(Release, on_delete=models.CASCADE, related_name="clips")
    stimulus = models.TextField()
    content = models.TextField()
    condition = models.TextField(blank=True)
    split = models.CharField(max_length=5)
    score = models.FloatField(null=True)
    ci_low = models.FloatField(null=True)
    ci_high = models.FloatField(null=True)
    n = models.PositiveIntegerField(null=True)
    clip = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.stimulus

from pathlib import Path

from django.conf import settings
from django.db import models

from common.models import Job
from portal.access import Owned
from studies.models import Study


class Release(Owned):
    """A folder of scores and votes. Once `built_at` is set, the folder never changes."""

    name = models.SlugField(max_length=100, unique=True)
    studies = models.ManyToManyField(Study, related_name="releases", blank=True)
    method = models.CharField(max_length=30)
    simulated = models.BooleanField(default=False)
    job = models.ForeignKey(Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    built_at = models.DateTimeField(null=True, blank=True)
    manifest = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> Path:
        return Path(settings.RELEASES_ROOT) / self.name

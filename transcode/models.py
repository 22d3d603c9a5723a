from django.db import models

from ingest.models import Source


class Rendition(models.Model):
    """One verified, playable version of a source. The row exists only once its file does."""

    OWNED_THROUGH = "source__collection"

    class Kind(models.TextChoices):
        LADDER = "ladder"
        STUTTER = "stutter"
        CONVERSION = "conversion"
        IMPORTED = "imported"

    source = models.ForeignKey(Source, on_delete=models.CASCADE, related_name="renditions")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.LADDER)
    condition = models.CharField(max_length=100)
    is_reference = models.BooleanField(default=False)
    file = models.CharField(max_length=300)
    sha256 = models.CharField(max_length=64)
    size_bytes = models.BigIntegerField()
    codec = models.CharField(max_length=20)
    codec_string = models.CharField(max_length=60, help_text="As browsers name it (RFC 6381).")
    transfer = models.CharField(max_length=10)
    bit_depth = models.PositiveSmallIntegerField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    frames = models.PositiveIntegerField()
    fps = models.FloatField()
    duration = models.FloatField()
    target_kbps = models.PositiveIntegerField(null=True, blank=True)
    achieved_kbps = models.FloatField()
    metrics = models.JSONField(default=dict, blank=True)

    def __str__(self) -> str:
        return f"{self.source} {self.condition}"

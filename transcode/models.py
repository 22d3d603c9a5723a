from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from common.refusal import Refusal
from ingest.models import Source
from portal.access import Owned
from transcode.core.ladders import Ladder, parse_rungs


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
    sha256 = models.CharField(max_length=64, db_index=True)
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
    warnings = models.JSONField(default=list, blank=True)
    made_from = models.CharField(
        max_length=120, blank=True, db_index=True, help_text="The content's hash and its window."
    )
    recipe = models.CharField(max_length=100, blank=True)
    rung = models.CharField(
        max_length=20,
        blank=True,
        help_text="The ladder's rung, which a small source falls short of.",
    )
    seed = models.BigIntegerField(null=True, blank=True, help_text="Of the stutter's frame map.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "condition"], name="rendition_condition")
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.condition}"


class SavedLadder(Owned):
    """A researcher's own ladder."""

    name = models.CharField(max_length=100)
    codec = models.CharField(
        max_length=20,
        choices=[("av1", "AV1"), ("hevc", "HEVC"), ("vp9", "VP9")],
        default="av1",
        help_text="Desktop Chrome plays AV1 and VP9 on any machine, but HEVC only in hardware.",
    )
    rungs = models.TextField(
        max_length=2000, help_text="One a line: the short side and the kbit/s, like 720p 2000k."
    )

    class Meta:
        verbose_name = "ladder"

    def __str__(self) -> str:
        return self.name

    @property
    def ladder(self) -> Ladder:
        return Ladder(self.name, self.codec, parse_rungs(self.rungs))

    def clean_fields(self, exclude: Any = None) -> None:
        super().clean_fields(exclude)
        if "rungs" not in (exclude or ()):
            try:
                Ladder(self.name, "av1", parse_rungs(self.rungs))
            except Refusal as refusal:
                raise ValidationError({"rungs": str(refusal)}) from refusal

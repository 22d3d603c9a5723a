import json
import secrets
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q

from ingest.models import Collection
from portal.access import Owned
from studies.core.design import Design
from transcode.models import Rendition


def new_public_id() -> str:
    return secrets.token_hex(12)


def new_seed() -> int:
    return secrets.randbits(62)


@lru_cache(maxsize=64)
def _checked_design(text: str) -> Design:
    """Each of a rater's requests needs the design, and checking it costs more than reading it."""
    return Design.from_dict(json.loads(text))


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
    public_id = models.CharField(max_length=32, unique=True, default=new_public_id, editable=False)
    seed = models.BigIntegerField(default=new_seed, editable=False)
    stored_design = models.JSONField(default=dict, blank=True, editable=False)
    golden = models.JSONField(default=dict, blank=True, editable=False)
    sampling_finished = models.BooleanField(default=False, editable=False)
    launched_at = models.DateTimeField(null=True, blank=True, editable=False)
    closed_at = models.DateTimeField(null=True, blank=True, editable=False)

    _parsed: tuple[dict[str, Any], Design] | None = None

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    @property
    def design(self) -> Design:
        if self._parsed is None or self._parsed[0] is not self.stored_design:
            self._parsed = self.stored_design, _checked_design(json.dumps(self.stored_design))
        return self._parsed[1]

    @design.setter
    def design(self, design: Design) -> None:
        self.stored_design = asdict(design)

    @property
    def rater_link(self) -> str:
        return f"{settings.SITE_URL}/rate/{self.public_id}/"

    def lock(self) -> None:
        """Wait for this study's other writers, then read what they left. Use in a transaction."""
        rows = Study.objects.select_for_update(no_key=True)
        changing = ["state", "stored_design", "golden", "sampling_finished"]
        self.refresh_from_db(from_queryset=rows, fields=changing)


class Stimulus(models.Model):
    """A rendition in a study. An imported study has stimuli without renditions."""

    OWNED_THROUGH = "study"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="stimuli")
    rendition = models.ForeignKey(Rendition, null=True, blank=True, on_delete=models.PROTECT)
    name = models.CharField(max_length=310)
    content = models.CharField(max_length=200)
    condition = models.CharField(max_length=100)
    is_reference = models.BooleanField(default=False)
    withdrawn = models.BooleanField(default=False, help_text="No longer shown, and not scored.")

    class Meta:
        verbose_name_plural = "stimuli"
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="stimulus_name")]

    def __str__(self) -> str:
        return self.name


class Item(models.Model):
    """A clip or a pair in the plan. Its counts change only under the study's lock."""

    OWNED_THROUGH = "study"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="items", db_index=False)
    stimulus = models.ForeignKey(Stimulus, on_delete=models.CASCADE, related_name="items")
    other = models.ForeignKey(Stimulus, null=True, on_delete=models.CASCADE, related_name="+")
    active = models.BooleanField(default=True)
    expected = models.FloatField(null=True, help_text="The known score of a golden clip or pair.")
    wanted = models.IntegerField()
    done = models.IntegerField(default=0)
    need = models.IntegerField(help_text="Wanted, less done, less held.")
    lean = models.IntegerField(
        default=0, help_text="Slots with the other clip first, less the rest."
    )
    shuffle = models.BigIntegerField(help_text="Its place among items of equal need.")

    class Meta:
        indexes = [
            models.Index(fields=["study", "-need", "shuffle", "id"], name="item_queue"),
            models.Index(fields=["study"], condition=Q(expected__isnull=False), name="item_golden"),
        ]

    def __str__(self) -> str:
        return f"Item {self.pk}"


class Slot(models.Model):
    """One vote on an item, given to one holder. A slot that comes back is never given out again."""

    OWNED_THROUGH = "study"

    class State(models.IntegerChoices):
        HELD = 0
        DONE = 1
        DISCARDED = 2, "Shown, but not used"
        RETURNED = 3, "Never shown"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="+", db_index=False)
    item = models.ForeignKey(Item, on_delete=models.CASCADE, related_name="slots")
    holder = models.BigIntegerField(db_index=True)
    rater = models.BigIntegerField()
    other_first = models.BooleanField(default=False)
    state = models.PositiveSmallIntegerField(choices=State, default=State.HELD)

    class Meta:
        indexes = [models.Index(fields=["study", "rater"], name="slot_rater")]

    def __str__(self) -> str:
        return f"Slot {self.pk}"

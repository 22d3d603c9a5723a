from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from annotation.models.sessions import Session
from studies.models import Stimulus


class Role(models.TextChoices):
    TEST = "test"
    TRAINING = "training"
    GOLD = "gold", "Golden"
    REPEAT = "repeat"
    TRAP = "trap"


class Trial(models.Model):
    """One question put to a rater: a stimulus, or a stimulus and another to compare it with."""

    OWNED_THROUGH = "session__study"

    session = models.ForeignKey(
        Session, on_delete=models.CASCADE, related_name="trials", db_index=False
    )
    position = models.PositiveIntegerField()
    role = models.CharField(max_length=8, choices=Role, default=Role.TEST)
    slot_id = models.BigIntegerField(null=True, blank=True, help_text="Its place in the plan.")
    stimulus = models.ForeignKey(
        Stimulus, null=True, blank=True, on_delete=models.PROTECT, related_name="+"
    )
    other = models.ForeignKey(
        Stimulus, null=True, blank=True, on_delete=models.PROTECT, related_name="+"
    )
    other_first = models.BooleanField(default=False, help_text="Shown first, or on the left.")
    expected = models.FloatField(null=True, blank=True, help_text="The known score, if any.")
    clips = models.JSONField(default=list, help_text="The files to play, in the order shown.")
    duration = models.FloatField(default=0, help_text="Seconds that it takes to play them.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["session", "position"], name="trial_position")
        ]

    def __str__(self) -> str:
        return f"Trial {self.position + 1} of session {self.session_id}"


def _refuse_change(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("A vote is never changed or deleted. Change its session's decision instead.")


class Votes(models.QuerySet["Vote"]):
    update = bulk_update = delete = _refuse_change


class Vote(models.Model):
    """An answer as it was cast. It repeats what its trial showed, so that reading needs no join.

    An imported vote has no trial. `score` is about `stimulus`, whichever side it was shown on.
    """

    OWNED_THROUGH = "session__study"

    class Fault(models.TextChoices):
        DROPPED_FRAMES = "dropped_frames"
        STALLED = "stalled"
        HIDDEN = "hidden", "Tab hidden"
        OUT_OF_SYNC = "out_of_sync"
        DISPLAY = "display", "Display changed"

    session = models.ForeignKey(Session, on_delete=models.PROTECT, related_name="votes")
    trial = models.OneToOneField(Trial, null=True, blank=True, on_delete=models.PROTECT)
    role = models.CharField(max_length=8, choices=Role, default=Role.TEST)
    stimulus = models.ForeignKey(
        Stimulus, null=True, blank=True, on_delete=models.PROTECT, related_name="votes"
    )
    other = models.ForeignKey(
        Stimulus, null=True, blank=True, on_delete=models.PROTECT, related_name="+"
    )
    score = models.FloatField()
    fault = models.CharField(
        max_length=14, choices=Fault, blank=True, help_text="Why the vote cannot be used."
    )
    seconds = models.FloatField(
        null=True, blank=True, help_text="From the trial's turn to the vote, by the server's clock."
    )
    playback = models.JSONField(null=True, blank=True, help_text="As the browser reported it.")
    cast_at = models.DateTimeField(default=timezone.now)

    objects = Votes.as_manager()

    def __str__(self) -> str:
        return f"Vote {self.pk}"

    def save(self, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse_change()
        super().save(**kwargs)

    delete = _refuse_change


class ClipReports(models.Manager["ClipReport"]):
    def get_queryset(self) -> models.QuerySet["ClipReport"]:
        # Always true. It makes SQLite start from the few reports, and not from a study's trials.
        return super().get_queryset().filter(trial__in=super().get_queryset().values("trial"))


class ClipReport(models.Model):
    """A rater's word that something is wrong with what a trial showed."""

    OWNED_THROUGH = "trial__session__study"

    class Reason(models.TextChoices):
        BROKEN = "broken", "It does not play, or it is blank"
        OFFENSIVE = "offensive", "It is offensive or upsetting"
        PRIVATE = "private", "It shows personal information"
        OTHER = "other", "Something else"

    trial = models.OneToOneField(Trial, on_delete=models.CASCADE, related_name="report")
    reason = models.CharField(max_length=10, choices=Reason)
    comment = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ClipReports()

    def __str__(self) -> str:
        return self.get_reason_display()

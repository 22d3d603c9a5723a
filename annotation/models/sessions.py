import secrets

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.models.gate import DeviceCheck
from annotation.models.raters import Rater
from studies.models import Study


def new_seed() -> int:
    return secrets.randbits(62)


class RealSessions(models.Manager["Session"]):
    def get_queryset(self) -> models.QuerySet["Session"]:
        return super().get_queryset().filter(preview=False)


class Session(models.Model):
    """One rater's one visit to a study, from arrival to the completion code."""

    OWNED_THROUGH = "study"

    class State(models.TextChoices):
        ACTIVE = "active"
        FINISHED = "finished"
        SCREENED_OUT = "screened_out"
        ABANDONED = "abandoned"
        TURNED_AWAY = "turned_away"

    class Stage(models.IntegerChoices):
        """The step that the rater is on, or stopped at. It only grows, so it gives the funnel."""

        CONSENT = 0
        INSTRUCTIONS = 1
        GATE = 2, "Device checks"
        TRAINING = 3
        RATING = 4
        QUESTIONNAIRE = 5
        DONE = 6

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="sessions")
    rater = models.ForeignKey(
        Rater, on_delete=models.PROTECT, related_name="sessions", db_index=False
    )
    channel = models.CharField(max_length=30, default="open")
    preview = models.BooleanField(default=False)
    seed = models.BigIntegerField(default=new_seed)
    device = models.CharField(max_length=64, blank=True, help_text="A digest of its traits.")
    device_check = models.OneToOneField(
        DeviceCheck, null=True, blank=True, on_delete=models.PROTECT, related_name="session"
    )

    state = models.CharField(max_length=12, choices=State, default=State.ACTIVE)
    stage = models.PositiveSmallIntegerField(choices=Stage, default=Stage.CONSENT)
    end_reason = models.CharField(max_length=30, blank=True)
    code = models.CharField("completion code", max_length=20, blank=True, db_index=True)

    position = models.PositiveIntegerField(default=0, help_text="The trial now due.")
    trial_count = models.PositiveIntegerField(default=0)
    turn_started_at = models.DateTimeField(null=True, blank=True)

    quiz_attempts = models.PositiveSmallIntegerField(default=0)
    skipped = models.JSONField(default=list, blank=True, help_text="Steps passed lately.")
    answers = models.JSONField("questionnaire", default=dict, blank=True)

    started_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    pay = models.BooleanField(null=True, blank=True)
    pay_reasons = models.JSONField(default=list, blank=True)
    use = models.BooleanField(null=True, blank=True)
    use_reasons = models.JSONField(default=list, blank=True)
    measures = models.JSONField(default=dict, blank=True)

    objects = RealSessions()
    with_previews = models.Manager()  # noqa: DJ012

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "rater"], condition=Q(state="active"), name="one_active_session"
            )
        ]
        indexes = [
            models.Index(fields=["state", "last_seen_at"]),
            # Given one index on each, SQLite looks for a rater among all of the study's sessions.
            models.Index(fields=["rater", "study"], name="session_rater"),
        ]

    def __str__(self) -> str:
        return f"Session {self.pk}"

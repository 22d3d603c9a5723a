from django.conf import settings
from django.db import models
from django.db.models import Q

from annotation.models.raters import Rater
from annotation.models.sessions import Session
from studies.models import Study


class Override(models.Model):
    """A researcher's ruling on a session. Rows are only added, and the latest one stands."""

    OWNED_THROUGH = "session__study"

    class Decision(models.TextChoices):
        PAY = "pay"
        USE = "use"

    session = models.ForeignKey(Session, on_delete=models.PROTECT, related_name="overrides")
    decision = models.CharField(max_length=3, choices=Decision)
    value = models.BooleanField(null=True, help_text="Empty hands it back to screening.")
    reason = models.CharField(max_length=500)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Override of {self.decision} for session {self.session_id}"


class Block(models.Model):
    """Keeps a rater out of one owner's studies. A lifted block stays, as the log."""

    rater = models.ForeignKey(Rater, on_delete=models.CASCADE, related_name="blocks")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.PROTECT, related_name="+")
    reason = models.CharField(max_length=500)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    lifted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, on_delete=models.PROTECT, related_name="+"
    )
    lifted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["rater", "owner"], condition=Q(lifted_at=None), name="one_block_in_force"
            )
        ]

    def __str__(self) -> str:
        return f"Block of rater {self.rater_id}"


class Screening(models.Model):
    """The last time that a study's sessions were judged against each other."""

    OWNED_THROUGH = "study"

    study = models.OneToOneField(Study, on_delete=models.CASCADE, related_name="screening")
    sessions = models.PositiveIntegerField()
    reliability = models.FloatField(null=True)
    screened_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Screening of study {self.study_id}"

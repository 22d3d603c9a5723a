import secrets
from dataclasses import asdict
from typing import Any

from django.db import models

from annotation.core.gate.requirements import Requirements
from annotation.core.gate.run import Progress, Run


def new_secret() -> str:
    return secrets.token_hex(16)


class DeviceCheck(models.Model):
    """One person's device checks, over all their attempts."""

    class State(models.TextChoices):
        OPEN = "open"
        PASSED = "passed"
        FAILED = "failed"

    requirements = models.JSONField()
    secret = models.CharField(max_length=32, default=new_secret, editable=False)
    progress = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    turned_away = models.BooleanField(default=False, help_text="Failed, with no retry to come.")
    reasons = models.JSONField(default=list, help_text="Of the last failure, until a pass.")
    reason = models.CharField(max_length=30, blank=True, help_text="The first of the reasons.")
    fingerprint = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Device check {self.pk}"

    @property
    def passed(self) -> bool:
        return self.state == self.State.PASSED

    @property
    def device(self) -> dict[str, Any]:
        return self.progress.get("device", {})

    def as_run(self) -> Run:
        return Run(Requirements(**self.requirements), self.secret, Progress(**self.progress))

    def record(self, run: Run) -> None:
        self.progress = asdict(run.progress)
        self.state = run.state
        self.turned_away = run.state == self.State.FAILED and not run.can_retry
        self.fingerprint = run.device.fingerprint
        # Someone who presses "Try again" and then leaves still counts under what stopped them.
        if run.state != self.State.OPEN:
            self.reasons = run.progress.reasons
            self.reason = next(iter(self.reasons), "")
        self.save()

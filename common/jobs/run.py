"""What a job's function sees of its own attempt."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from common.models import Job

PROGRESS_INTERVAL_SECONDS = 0.5


class Superseded(BaseException):
    """The job was cancelled, or given to another worker. `except Exception` lets it through."""


def new_lease() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


class Run:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._reported_at = float("-inf")

    def row(self) -> QuerySet[Job]:
        """The job's row, for as long as this attempt holds it."""
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)

    def progress(self, fraction: float, message: str = "") -> None:
        """Report progress, as often as is handy. This is also where a cancelled job stops."""
        if time.monotonic() - self._reported_at >= PROGRESS_INTERVAL_SECONDS:
            self._reported_at = time.monotonic()
            self._renew(progress=min(max(fraction, 0.0), 1.0), message=message[:300])

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that only the current attempt can enter. Write results inside it."""
        with transaction.atomic():
            # The UPDATE locks the row, so no cancel or takeover lands before the commit.
            self._renew()
            yield

    def _renew(self, **fields: Any) -> None:
        if not self.row().update(lease_expires=new_lease(), **fields):
            raise Superseded

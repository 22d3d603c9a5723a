"""Declare a kind of job, and queue one.

@job("ingest.check", queue=Queue.MEDIA)
def check(run: Run, source_id: int) -> dict[str, int]:
    run.progress(0.5, "Decoding")
    with run.writing():
        ...

check.enqueue(label="Check lego.mp4", owner=user, subject=collection, key="source:7", source_id=7)
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Model
from django.utils import timezone

from common.jobs.messages import publish_on_commit
from common.jobs.queues import Queue
from common.models import Job


@dataclass(frozen=True)
class JobKind:
    name: str
    work: Callable[..., Any]
    queue: Queue
    attempts: int
    every: timedelta | None

    def enqueue(
        self,
        *,
        label: str,
        owner: User | None = None,
        subject: Model | None = None,
        key: str = "",
        delay: timedelta = timedelta(0),
        **arguments: Any,
    ) -> Job:
        """Add a job in the caller's transaction. An unfinished job with the same key is reused.

        Those who work on `subject`, an `Owned` row, may see, cancel and retry the job.
        """
        while True:
            try:
                with transaction.atomic():
                    row = Job.objects.create(
                        kind=self.name,
                        label=label[:300],
                        arguments=arguments,
                        key=key,
                        queue=self.queue,
                        owner=owner,
                        subject_model=subject._meta.label if subject else "",
                        subject_id=subject.pk if subject else None,
                        attempts_left=self.attempts,
                        not_before=timezone.now() + delay,
                    )
            except IntegrityError:
                same_key = Job.objects.filter(kind=self.name, key=key)
                if not key or not same_key.exists():
                    raise
                # The twin may have finished since the insert failed; then insert again.
                if twin := same_key.filter(state__in=Job.ACTIVE).first():
                    return twin
            else:
                if not delay:
                    publish_on_commit(row.pk, row.queue)
                return row


KINDS: dict[str, JobKind] = {}


def job(
    name: str, *, queue: Queue = Queue.DEFAULT, attempts: int = 5, every: timedelta | None = None
) -> Callable[[Callable[..., Any]], JobKind]:
    """Make a function a durable job. It takes a `Run` and JSON arguments, and may run again.

    With `every`, the scheduler also queues it, without arguments, at that interval.
    """

    def declare(work: Callable[..., Any]) -> JobKind:
        KINDS[name] = JobKind(name, work, queue, attempts, every)
        return KINDS[name]

    return declare

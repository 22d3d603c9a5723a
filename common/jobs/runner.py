"""The one wrapper around every job: claim it, keep its lease, record how it ended."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import close_old_connections, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from common.jobs.kinds import KINDS
from common.jobs.run import Run, Superseded, new_lease
from common.models import Job
from common.refusal import Refusal

FIRST_RETRY_DELAY = timedelta(seconds=5)
logger = logging.getLogger(__name__)


def run_job(job_id: int) -> None:
    job = claim(job_id)
    if job is None:
        return
    run = Run(job)
    try:
        with lease_kept(run):
            result = KINDS[job.kind].work(run, **job.arguments)
        run.row().update(
            state=Job.State.SUCCEEDED,
            result=result,
            progress=1,
            message="",
            error="",
            finished_at=timezone.now(),
        )
    except Superseded:
        logger.info("Job %s was cancelled or taken over", job_id)
    except Refusal as refusal:
        run.row().update(state=Job.State.FAILED, error=str(refusal), finished_at=timezone.now())
    except Exception as error:
        logger.exception("Job %s (%s) failed", job_id, job.kind)
        delay = FIRST_RETRY_DELAY * 3 ** min(job.attempt - 1, 4)
        end_attempt(run.row(), f"{type(error).__name__}: {error}", delay)


def claim(job_id: int) -> Job | None:
    now = timezone.now()
    with transaction.atomic():
        # Of two workers that hold the same message, only one matches the queued row.
        claimed = Job.objects.filter(pk=job_id, state=Job.State.QUEUED, not_before__lte=now).update(
            state=Job.State.RUNNING,
            attempt=F("attempt") + 1,
            attempts_left=F("attempts_left") - 1,
            lease_expires=new_lease(),
            started_at=now,
            progress=0,
        )
        return Job.objects.get(pk=job_id) if claimed else None


def end_attempt(running: QuerySet[Job], error: str, delay: timedelta = timedelta(0)) -> None:
    """Fail the jobs that have used their attempts, and queue the others again."""
    now = timezone.now()
    running.filter(attempts_left=0).update(state=Job.State.FAILED, error=error, finished_at=now)
    running.filter(attempts_left__gt=0).update(
        state=Job.State.QUEUED, error=error, not_before=now + delay, published_at=None
    )


@contextmanager
def lease_kept(run: Run) -> Iterator[None]:
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(settings.JOB_LEASE_SECONDS / 4):
            try:
                run.row().update(lease_expires=new_lease())
            except DatabaseError as error:
                logger.warning("Job %s could not renew its lease: %s", run.job.pk, error)
                close_old_connections()
        connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()

"""What a person, or a server that stops, can do to a job."""

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from common.jobs.kinds import KINDS
from common.jobs.messages import publish_on_commit
from common.models import Job
from common.refusal import Refusal

RETRYABLE = (Job.State.FAILED, Job.State.CANCELLED)


def cancel(job: Job) -> None:
    """A running job stops at its next progress report, and can write nothing more."""
    active = Job.objects.filter(pk=job.pk, state__in=Job.ACTIVE)
    if not active.update(state=Job.State.CANCELLED, finished_at=timezone.now()):
        raise Refusal("This job has already ended, so there is nothing to cancel.")


def retry(job: Job) -> None:
    try:
        with transaction.atomic():
            queued = Job.objects.filter(pk=job.pk, state__in=RETRYABLE).update(
                state=Job.State.QUEUED,
                attempts_left=KINDS[job.kind].attempts,
                not_before=timezone.now(),
                published_at=None,
                finished_at=None,
                progress=0,
                message="",
                error="",
            )
    except IntegrityError as error:
        raise Refusal("Another job is already doing this work. Wait for that one.") from error
    if not queued:
        raise Refusal("Only a job that failed or was cancelled can be tried again.")
    publish_on_commit(job.pk, job.queue)


def requeue_running() -> None:
    """Hand back all running jobs without using up an attempt. Every worker must have stopped."""
    Job.objects.filter(state=Job.State.RUNNING).update(
        state=Job.State.QUEUED, attempts_left=F("attempts_left") + 1
    )
    Job.objects.filter(state=Job.State.QUEUED).update(published_at=None)

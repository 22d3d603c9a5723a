"""Recover jobs whose worker or message was lost, and queue the periodic ones."""

import logging
import time
from datetime import timedelta
from typing import NoReturn

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import close_old_connections
from django.utils import timezone

from common.jobs.kinds import KINDS, JobKind
from common.jobs.messages import publish
from common.jobs.queues import Queue
from common.jobs.runner import end_attempt
from common.models import Job

SWEEP_SECONDS = 1.0
PERIODIC_KEY = "periodic"
# Only the head of a queue is sent again, so a long backlog does not flood the broker.
HEAD_OF_QUEUE = 32
logger = logging.getLogger(__name__)


def sweep_for_ever() -> NoReturn:
    while True:
        try:
            queue_periodic_jobs()
            sweep()
        except DatabaseError as error:
            logger.warning("The scheduler waits for the database: %s", error)
            close_old_connections()
        time.sleep(SWEEP_SECONDS)


def sweep() -> None:
    now = timezone.now()
    silent = Job.objects.filter(state=Job.State.RUNNING, lease_expires__lt=now)
    if silent.exists():
        end_attempt(silent, "The worker stopped answering: it was killed or ran out of memory.")

    stale = now - timedelta(seconds=settings.JOB_LEASE_SECONDS)
    due = Job.objects.filter(state=Job.State.QUEUED, not_before__lte=timezone.now()).order_by("id")
    for queue in Queue:
        head = due.filter(queue=queue).values_list("id", "published_at")[:HEAD_OF_QUEUE]
        for job_id, published_at in list(head):
            if published_at is None or published_at < stale:
                publish(job_id, queue)


def queue_periodic_jobs() -> None:
    for kind in KINDS.values():
        if kind.every and _is_due(kind, kind.every):
            # The latest run is all that the job list needs to show.
            earlier = Job.objects.filter(kind=kind.name, key=PERIODIC_KEY)
            earlier.exclude(state__in=Job.ACTIVE).delete()
            kind.enqueue(label=f"Periodic: {kind.name}", key=PERIODIC_KEY)


def _is_due(kind: JobKind, every: timedelta) -> bool:
    latest = Job.objects.filter(kind=kind.name, key=PERIODIC_KEY).first()
    return not latest or (
        latest.state not in Job.ACTIVE and latest.created_at <= timezone.now() - every
    )

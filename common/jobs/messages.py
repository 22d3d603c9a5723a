"""Wake a worker. A message that is lost or doubled does no harm."""

import logging
import time

from celery import current_app
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import KombuError

from common.models import Job

TASK_NAME = "nitjury.run_job"
# A try at a broker that is down takes seconds, and one click can queue thousands of jobs.
PAUSE_SECONDS = 10
logger = logging.getLogger(__name__)

_paused_until = float("-inf")


def publish(job_id: int, queue: str) -> bool:
    try:
        current_app.send_task(TASK_NAME, args=[job_id], queue=str(queue), retry=False)
    except (KombuError, OSError) as error:
        logger.warning("Job %s waits for the broker: %s", job_id, error)
        return False
    Job.objects.filter(pk=job_id).update(published_at=timezone.now())
    return True


def publish_on_commit(job_id: int, queue: str) -> None:
    """After a failure, sending is left to the scheduler for a while."""

    def send() -> None:
        global _paused_until
        if time.monotonic() >= _paused_until and not publish(job_id, queue):
            _paused_until = time.monotonic() + PAUSE_SECONDS

    transaction.on_commit(send, robust=True)

"""Wake a worker. A message that is lost or doubled does no harm."""

import logging
from functools import partial

from celery import current_app
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import KombuError

from common.models import Job

TASK_NAME = "nitjury.run_job"
logger = logging.getLogger(__name__)


def publish(job_id: int, queue: str) -> None:
    try:
        current_app.send_task(TASK_NAME, args=[job_id], queue=str(queue), retry=False)
    except (KombuError, OSError) as error:
        logger.warning("Job %s waits for the broker: %s", job_id, error)
    else:
        Job.objects.filter(pk=job_id).update(published_at=timezone.now())


def publish_on_commit(job_id: int, queue: str) -> None:
    transaction.on_commit(partial(publish, job_id, queue), robust=True)

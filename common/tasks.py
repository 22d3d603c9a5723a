from celery import shared_task

from common.jobs.messages import TASK_NAME
from common.jobs.runner import run_job

run_job_task = shared_task(name=TASK_NAME)(run_job)

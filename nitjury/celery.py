"""The Celery app. It carries job ids only; `common.jobs` does the rest."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "nitjury.settings")

app = Celery("nitjury")
app.set_default()
app.conf.update(
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    task_default_queue="default",
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
if settings.BROKER_URL:
    app.conf.update(
        broker_url=settings.BROKER_URL,
        # The scheduler resends what is lost, so Redis need not track deliveries. When it does, an
        # acknowledgement that fails while Redis restarts leaves the worker deaf for good.
        broker_transport_options={"ack_emulation": False, "socket_connect_timeout": 5},
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
else:
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport="common.jobs.folder_transport:Transport",
        broker_transport_options={
            "data_folder_in": str(settings.BROKER_ROOT),
            "data_folder_out": str(settings.BROKER_ROOT),
            "control_folder": str(settings.BROKER_ROOT / "control"),
            "polling_interval": 0.1,
        },
        # At a prefetch limit, a polling worker pauses for two seconds between jobs.
        worker_prefetch_multiplier=0,
    )

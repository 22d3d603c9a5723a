"""The long-running processes. `nitjury serve` starts them all; a deployment starts each one."""

import gc
import os
import signal
import threading
import warnings
from typing import Any

import click

from common.jobs.queues import Queue
from nitjury.commands.database import load_django
from transcode.core import heap

CORES = os.cpu_count() or 1
# An encode keeps several cores busy, and a training run all of them.
CONCURRENCY = {Queue.DEFAULT: 2, Queue.MEDIA: max(2, CORES // 4), Queue.MODELS: 1}
# Jobs can wait and raters cannot, so on one machine the web server comes first.
WORKER_NICENESS = 10


def _end_with_parent(ctx: click.Context, option: click.Parameter, supervised: bool) -> None:
    def wait_then_end_group() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    if supervised:
        threading.Thread(target=wait_then_end_group, daemon=True).start()


# The supervisor holds the other end of standard input, which closes however the supervisor dies.
supervised_option = click.option(
    "--supervised", is_flag=True, hidden=True, expose_value=False, callback=_end_with_parent
)


@click.command()
@click.option("--bind", default="127.0.0.1:8000", show_default=True, help="Address and port.")
@click.option("--workers", type=click.IntRange(1), default=min(CORES, 8), show_default=True)
@supervised_option
def web(bind: str, workers: int) -> None:
    """Run the web server alone."""
    from gunicorn.app.base import BaseApplication

    options = {
        "bind": bind,
        "workers": workers,
        "worker_class": "gthread",
        "threads": 6,  # More of them take turns so often that each request costs more.
        "preload_app": True,
        "graceful_timeout": 5,
        "loglevel": "warning",
        "control_socket_disable": True,
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            from django.urls import reverse

            from nitjury.wsgi import application

            reverse("admin:index")  # Imports every view, which a worker's first rater would await.
            gc.freeze()  # Or each full collection would stop all requests to walk the modules.
            return application

    Server().run()


@click.command()
@click.argument("queue", type=click.Choice([queue.value for queue in Queue]))
@click.option("--concurrency", type=click.IntRange(1), help="Jobs to run at once.")
@supervised_option
def worker(queue: str, concurrency: int | None) -> None:
    """Run the jobs of one queue."""
    if queue == Queue.MEDIA:
        heap.share_among_threads()
    os.environ["CELERY_SKIP_CHECKS"] = "true"
    load_django()
    from celery.exceptions import SecurityWarning

    from nitjury.celery import app

    # Celery's advice against root names an option that this command does not have.
    warnings.simplefilter("ignore", SecurityWarning)
    os.nice(WORKER_NICENESS)
    concurrency = concurrency or CONCURRENCY[Queue(queue)]
    app.Worker(
        hostname=f"{queue}@%h",
        queues=[queue],
        concurrency=concurrency,
        # A forked pool's processes may not have children, which training needs.
        pool_cls="solo" if concurrency == 1 else "prefork",
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


@click.command()
@supervised_option
def scheduler() -> None:
    """Queue periodic jobs, and recover those whose worker or message was lost."""
    load_django()
    from common.jobs.sweeper import sweep_for_ever

    sweep_for_ever()

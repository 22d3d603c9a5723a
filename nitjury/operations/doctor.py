"""Checks of an installation. Each returns what it found, or raises with the cause and remedy."""

import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import httpx
from celery import current_app
from django.conf import settings
from django.core import checks
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from common import storage
from common.jobs.queues import Queue
from common.models import Job
from common.refusal import Refusal
from nitjury.operations.probes import longest_wait, scheduler_silence

LEAST_FREE_GB = 2
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Finding:
    part: str
    is_well: bool
    text: str


def disk() -> str:
    free_gb = shutil.disk_usage(settings.HOME).free / 1e9
    if free_gb < LEAST_FREE_GB:
        raise Refusal(f"Only {free_gb:.1f} GB is free in {settings.HOME}. Make room.")
    return f"{free_gb:.0f} GB free in {settings.HOME}"


def database() -> str:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Refusal("Its tables are missing or out of date. Run: nitjury migrate")
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            for name in ("fsync", "synchronous_commit"):
                cursor.execute("SELECT current_setting(%s)", [name])
                if cursor.fetchone()[0] == "off":
                    raise Refusal(f"With {name} off, a crash can lose votes. Turn it on.")
    return f"{connection.display_name}, up to date"


def files() -> str:
    name = f"doctor/{uuid.uuid4()}"
    with storage.scratch_folder() as folder:
        (folder / "probe").write_text(name)
        storage.store(folder / "probe", name)
    try:
        if not settings.S3_BUCKET:
            return f"stored in {settings.MEDIA_ROOT}"
        _check_bucket_as_a_browser(default_storage.url(name))
        return f"stored in the bucket {settings.S3_BUCKET}"
    finally:
        default_storage.delete(name)


def _check_bucket_as_a_browser(signed_url: str) -> None:
    reply = httpx.get(signed_url, headers={"Origin": settings.SITE_URL}).raise_for_status()
    if reply.headers.get("Access-Control-Allow-Origin") not in ("*", settings.SITE_URL):
        raise Refusal(
            f"Browsers cannot load clips. Add a CORS rule for GET from {settings.SITE_URL}."
        )
    if httpx.get(signed_url.partition("?")[0]).is_success:
        raise Refusal("Anyone can read the bucket without a signature. Make it private.")


def broker() -> str:
    with current_app.connection_for_write(connect_timeout=5) as link:
        link.ensure_connection(max_retries=0)
    return "reachable" if settings.BROKER_URL else "built in"


def workers() -> str:
    if connection.introspection.table_names().count(Job._meta.db_table) == 0:
        raise Refusal("None has ever run. Start them with: nitjury serve")
    busy = set(Job.objects.filter(state=Job.State.RUNNING).values_list("queue", flat=True))
    for queue in Queue:
        if queue not in busy and longest_wait(queue) > PATIENCE_SECONDS:
            raise Refusal(
                f"Jobs wait and none runs. Start 'nitjury serve' or 'nitjury worker {queue}'."
            )
    if scheduler_silence() > PATIENCE_SECONDS:
        raise Refusal("No scheduler is running. Start 'nitjury serve' or 'nitjury scheduler'.")
    return "the scheduler runs, and no queue is stuck"


def encoders() -> str:
    import av
    import imageio_ffmpeg

    if lacking := {"libsvtav1", "libx265"} - av.codecs_available:
        raise Refusal(f"PyAV lacks {' and '.join(sorted(lacking))}. Install its own binary wheel.")
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-version"], check=True, capture_output=True)
    return "AV1, HEVC and FFmpeg are ready"


def models() -> str:
    return "installed" if find_spec("timm") else "not installed; training needs the models extra"


def address() -> str:
    if not settings.BEHIND_TLS_PROXY:
        if httpx.URL(settings.SITE_URL).host not in settings.LOOPBACK_HOSTS:
            raise Refusal("Passwords would travel in the clear. Use an https NITJURY_SITE_URL.")
        return "this machine only; set NITJURY_SITE_URL for raters elsewhere"
    found = checks.run_checks(include_deployment_checks=True)
    if problems := [
        one.msg for one in found if one.is_serious(checks.WARNING) and not one.is_silenced()
    ]:
        raise Refusal(" ".join(problems))
    return settings.SITE_URL


CHECKS: list[Callable[[], str]] = [
    disk,
    database,
    files,
    broker,
    workers,
    encoders,
    models,
    address,
]
SETTING_OF = {"database": "DATABASE_URL", "files": "S3_* and the AWS keys", "broker": "BROKER_URL"}


def examine() -> Iterator[Finding]:
    for check in CHECKS:
        part = check.__name__
        try:
            yield Finding(part, True, check())
        except Refusal as refusal:
            yield Finding(part, False, str(refusal))
        except Exception as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            remedy = f" Check NITJURY_{SETTING_OF[part]}." if part in SETTING_OF else ""
            yield Finding(part, False, f"{cause.rstrip('.')}.{remedy}")

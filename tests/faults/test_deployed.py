"""The whole pipeline on PostgreSQL, Redis and S3, with no shared folder, while each part fails."""

import hashlib
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlparse

import httpx
import psutil
import pytest
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import Error as DatabaseError
from django.db import connection

from aggregation.models import Release
from aggregation.services.releases import queue_release
from common import storage
from common.jobs import messages
from common.jobs.sweeper import PERIODIC_KEY
from common.models import Job
from ingest.services import add_file, create_collection
from nitjury.workflows import close_study
from tests.faults.crowd import RATERS, Crowd, launch
from tests.support import servers
from tests.support.clips import write_clip
from tests.support.deployment import Cable, database_at, deployment
from tests.support.installation import wait_until
from tests.support.s3 import bucket, s3_endpoint  # noqa: F401
from transcode.core.ladders import Ladder, Rung
from transcode.models import Rendition
from transcode.services import queue_ladder

pytestmark = pytest.mark.faults

SOURCES = 8
# VP9 is the codec that runs in an FFmpeg process.
SLOW_LADDER = Ladder(name="slow", codec="vp9", rungs=(Rung(360, 500),))


@pytest.fixture
def site(bucket, settings, tmp_path, monkeypatch, django_db_blocker):  # noqa: F811
    with ExitStack() as stack:
        postgres, redis = (stack.enter_context(s()) for s in (servers.postgres, servers.redis))
        cable = stack.enter_context(Cable(urlparse(bucket.endpoint).port))
        settings.S3_BUCKET = bucket.name
        options = {"bucket_name": bucket.name, "endpoint_url": bucket.endpoint}
        in_bucket = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
        settings.STORAGES = settings.STORAGES | {"default": in_bucket}
        deployed = deployment(
            lambda name: tmp_path / name,
            monkeypatch,
            SECRET_KEY=settings.SECRET_KEY,
            DATABASE_URL=postgres.url,
            BROKER_URL=redis.url,
            S3_BUCKET=bucket.name,
            S3_ENDPOINT_URL=cable.url,
        )
        site = stack.enter_context(deployed)
        site.postgres, site.redis, site.cable = postgres, redis, cable
        stack.enter_context(django_db_blocker.unblock())
        stack.enter_context(database_at(postgres.url))
        yield site


@contextmanager
def every_message_sent_again():
    ended = threading.Event()

    def repeat():
        while not ended.wait(0.5):
            try:
                for job in Job.objects.filter(state__in=Job.ACTIVE):
                    messages.publish(job.pk, job.queue)
            except DatabaseError:
                connection.close()
        connection.close()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def finish_jobs():
    ours = Job.objects.exclude(key=PERIODIC_KEY)
    wait_until(lambda: not ours.filter(state__in=Job.ACTIVE).exists(), seconds=240)
    assert list(ours.exclude(state="succeeded").values_list("label", "error")) == []


def is_ffmpeg(process):
    with suppress(psutil.NoSuchProcess):
        return "ffmpeg" in process.name()


def collect(name, owner, folder, count, **clip):
    collection = create_collection(name, owner)
    for seed in range(count):
        write_clip(folder / f"{name}{seed}.mp4", "pq", seed=seed, **clip)
        add_file(collection, folder / f"{name}{seed}.mp4", owner)
    return collection


def assert_whole_and_made_once(collection):
    renditions = list(Rendition.objects.filter(source__collection=collection))
    assert len({(one.source_id, one.condition) for one in renditions}) == len(renditions) > 0
    for rendition in renditions:
        with storage.local_copy(rendition.file) as path:
            assert hashlib.sha256(path.read_bytes()).hexdigest() == rendition.sha256
    return {rendition.sha256 for rendition in renditions}


def kill_the_worker_while_it_encodes(site, owner, folder):
    slow = collect("slow", owner, folder, 1, size=(640, 360), frames=30)
    finish_jobs()
    (job,) = queue_ladder(slow, SLOW_LADDER, user=owner)
    encoders = wait_until(lambda: list(filter(is_ffmpeg, site.media_worker.family())))
    site.media_worker.kill(spare=is_ffmpeg)
    wait_until(lambda: not any(map(servers.is_running, encoders)), seconds=30)
    site.media_worker.start()
    finish_jobs()
    job.refresh_from_db()
    assert job.attempt >= 2  # More, if a starved worker also lost its short lease.
    assert_whole_and_made_once(slow)


def break_each_part(site, crowd):
    crowd.wait_for_votes()
    for server in (site.web, site.postgres):
        server.kill()
        crowd.wait_for_failures()
        if server is site.postgres:
            assert httpx.get(f"{site.url}/health", timeout=60).status_code == 503
        server.start()
        crowd.wait_for_votes()
    connection.close()
    site.cable.is_cut = True
    crowd.wait_for_failures()
    site.cable.is_cut = False
    for server in (site.redis, site.default_worker, site.scheduler):
        server.kill()
        time.sleep(0.5)
        server.start()


def test_a_study_outlives_the_failure_of_every_part(site, tmp_path):
    owner = User.objects.create_superuser("ada")
    with every_message_sent_again():
        kill_the_worker_while_it_encodes(site, owner, tmp_path)

        collection = collect("clip", owner, tmp_path, SOURCES, size=(128, 72), frames=3, fps=10)
        finish_jobs()
        site.redis.kill()
        queue_ladder(collection, user=owner)
        site.redis.start()
        finish_jobs()
        clip_sums = assert_whole_and_made_once(collection)

        study = launch(collection, owner, clips_per_session=24)
        with Crowd(study, site.url) as crowd:
            break_each_part(site, crowd)
            assert crowd.assert_every_acknowledged_vote_is_stored_once() == RATERS * 24
        assert set() < crowd.http.clip_sums <= clip_sums

        close_study(study, owner)
        finish_jobs()
        queue_release([study], "survivor", owner)
        finish_jobs()
    assert Release.objects.get().built_at
    assert httpx.get(f"{site.url}/health", timeout=60).json() == {"status": "ok"}
    assert "FAULT" not in site.run("doctor").stdout

    expiring = default_storage.url(Rendition.objects.first().file, expire=1)
    wait_until(lambda: httpx.get(expiring, timeout=30).status_code == 403, seconds=30)

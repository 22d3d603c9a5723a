import subprocess
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.db import connection

from tests.faults.crowd import RATERS, Crowd, launch
from tests.support.deployment import database_at, deployment
from tests.support.installation import wait_until
from tests.support.needs import missing
from tests.support.rating import playable_collection

pytestmark = pytest.mark.faults


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        missing("Filling a disk needs the right to mount a small one. Run as root on Linux.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def empty_the_log():
    is_busy, *_ = connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def test_no_vote_is_acknowledged_and_lost_on_a_full_disk(
    small_disk, settings, monkeypatch, django_db_blocker
):
    settings.MEDIA_ROOT = small_disk / "media"
    database = f"sqlite:///{small_disk}/nitjury.sqlite3"
    with (
        deployment(lambda name: small_disk, monkeypatch, SECRET_KEY=settings.SECRET_KEY) as site,
        django_db_blocker.unblock(),
        database_at(database, {"transaction_mode": "IMMEDIATE", "timeout": 30}),
    ):
        owner = User.objects.create_superuser("ada")
        study = launch(playable_collection(owner, sources=6), owner, clips_per_session=18)
        with Crowd(study, site.url) as crowd:
            crowd.wait_for_votes()
            # A log that had already grown could take all the remaining votes without growing.
            wait_until(empty_the_log)
            with (small_disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
                while True:
                    filler.write(bytes(4096))
            crowd.wait_for_failures()
            assert "FAULT  disk" in site.run("doctor", check=False).stdout
            site.web.kill()
            (small_disk / "filler").unlink()
            site.web.start()
            assert crowd.assert_every_acknowledged_vote_is_stored_once() == RATERS * 18

import subprocess
import threading

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection

from common import storage
from common.models import Job
from nitjury.operations.backup import back_up
from tests.support import servers
from tests.support.deployment import database_at
from tests.support.installation import NITJURY, environment
from tests.support.studies import rated_study


def every_row():
    models = [model for model in apps.get_models(include_auto_created=True) if model is not Job]
    return {model: list(model._base_manager.order_by("pk").values()) for model in models}


def run(home, *words, **settings):
    command = [*NITJURY, *map(str, words)]
    return subprocess.run(
        command, env=environment(home, **settings), capture_output=True, text=True
    )


@pytest.fixture
def backup(transactional_db, researcher, tmp_path, settings):
    """Made while another thread goes on writing."""
    settings.MEDIA_ROOT = tmp_path / "media"
    rated_study(researcher)
    (tmp_path / "clip").write_bytes(b"frames")
    storage.store(tmp_path / "clip", "renditions/a.mp4")
    done = threading.Event()

    def write():
        while not done.wait(0.01):
            Job.objects.create(kind="any", label="any", attempts_left=1, state="succeeded")
        connection.close()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        live = connection.settings_dict
        if connection.vendor == "sqlite":
            back_up(tmp_path / "backup")
        else:  # A test may not open the second database that a backup of PostgreSQL needs.
            url = "postgres://{USER}@{HOST}:{PORT}/{NAME}".format(**live)
            given = {"DATABASE_URL": url, "SECRET_KEY": settings.SECRET_KEY}
            assert run(tmp_path, "backup", tmp_path / "backup", **given).stderr == ""
    finally:
        done.set()
        writer.join()
    return tmp_path / "backup"


def test_an_installation_moves_to_postgresql_and_back_unchanged(backup, tmp_path, settings):
    original = every_row()
    with servers.postgres() as postgres:
        on_postgres = {"DATABASE_URL": postgres.url}
        assert run(tmp_path / "second", "restore", backup, **on_postgres).stderr == ""
        assert "in use" in run(tmp_path / "second", "restore", backup, **on_postgres).stderr
        assert run(tmp_path / "second", "backup", tmp_path / "again", **on_postgres).stderr == ""
        with database_at(postgres.url):
            assert every_row() == original
            assert User.objects.create_user("new").pk > max(row["id"] for row in original[User])

    third = tmp_path / "third"
    assert run(third, "restore", tmp_path / "again").stderr == ""
    with database_at(f"sqlite:///{third}/nitjury.sqlite3"):
        assert every_row() == original
    assert (third / "media/renditions/a.mp4").read_bytes() == b"frames"
    assert (third / "secret_key").read_text() == settings.SECRET_KEY


def test_a_backup_that_lost_a_file_is_refused(backup, nitjury):
    (backup / "files/renditions/a.mp4").write_bytes(b"fra")
    assert "a.mp4 is missing or cut short" in nitjury("restore", backup).stderr
    assert "already exists" in nitjury("backup", backup).stderr

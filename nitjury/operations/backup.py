"""A whole installation in a folder: the database, the stored files and the secret key."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from annotation.channels.restored import hold_for_review
from common import storage
from common.jobs.control import requeue_running
from common.refusal import Refusal
from nitjury.home import SECRET_KEY_FILE
from nitjury.operations.snapshots import load_snapshot, take_snapshot

FORMAT = 1
MANIFEST, DATABASE, FILES = "backup.json", "database.sqlite3", "files"
HOME_FOLDERS = ("releases", "models")


def back_up(folder: Path) -> int:
    """Write a backup, which appears whole or not at all. Gives the number of stored files."""
    if folder.exists():
        raise Refusal(f"{folder} already exists. Name a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "backup")
        draft.mkdir(mode=0o700)
        made_at = timezone.now().isoformat()
        # A file is stored before its row, so the files copied next cover this snapshot.
        take_snapshot(draft / DATABASE)
        for name in _stored_names():
            (draft / FILES / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError), storage.local_copy(name) as stored:
                shutil.copyfile(stored, draft / FILES / name)
        _copy_home_folders(settings.HOME, draft)
        (draft / SECRET_KEY_FILE).write_text(settings.SECRET_KEY)
        sizes = {str(path.relative_to(draft)): path.stat().st_size for path in _files_in(draft)}
        manifest = {"format": FORMAT, "made_at": made_at, "sizes": sizes}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1))
        draft.rename(folder)
    return len(sizes)


def restore(folder: Path) -> None:
    _check_whole(folder)
    if User.objects.exists():
        raise Refusal("This installation is in use. Restore into a new NITJURY_HOME and database.")
    key = (folder / SECRET_KEY_FILE).read_text()
    if settings.SECRET_KEY_IS_GIVEN and key != settings.SECRET_KEY:
        raise Refusal(
            f"Set NITJURY_SECRET_KEY to the key in {folder / SECRET_KEY_FILE}: links depend on it."
        )
    for path in _files_in(folder / FILES):
        storage.store(path, path.relative_to(folder / FILES).as_posix())
    _copy_home_folders(folder, settings.HOME)
    if not settings.SECRET_KEY_IS_GIVEN:
        (settings.HOME / SECRET_KEY_FILE).write_text(key)
    with storage.scratch_folder() as scratch, transaction.atomic():
        load_snapshot(shutil.copyfile(folder / DATABASE, scratch / DATABASE))
        requeue_running()
        hold_for_review()


def _check_whole(folder: Path) -> None:
    if not (folder / MANIFEST).is_file():
        raise Refusal(f"{folder} has no {MANIFEST}. Name a folder that 'nitjury backup' made.")
    manifest = json.loads((folder / MANIFEST).read_text())
    if manifest["format"] > FORMAT:
        raise Refusal("A later version of Nitjury made this backup. Upgrade, then restore it.")
    for name, size in manifest["sizes"].items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise Refusal(f"{folder / name} is missing or cut short. Copy the backup again.")


def _stored_names(prefix: str = "") -> Iterator[str]:
    folders, files = default_storage.listdir(prefix)
    yield from (prefix + name for name in files)
    for name in folders:
        if not name.startswith("."):  # A file that is still being written.
            yield from _stored_names(f"{prefix}{name}/")


def _files_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file())


def _copy_home_folders(source: Path, target: Path) -> None:
    drafts = shutil.ignore_patterns(".*")
    for name in HOME_FOLDERS:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, ignore=drafts, dirs_exist_ok=True)

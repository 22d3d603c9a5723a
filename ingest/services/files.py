"""Where a source's files are kept."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote_to_bytes

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction

from common import storage
from ingest.core import locations
from ingest.models import Source


def as_origin(address: str) -> str:
    """Escaped, because a file's name need not be valid text."""
    return quote(os.fsencode(address), safe="/: ")


def readable(source: Source) -> AbstractContextManager[Path]:
    if source.file:
        return storage.local_copy(source.file)
    address = os.fsdecode(unquote_to_bytes(source.origin))
    return locations.fetched(address, settings.S3_ENDPOINT_URL, settings.SCRATCH_ROOT)


class NewFiles(list[str]):
    def clip(self, path: Path, file_name: str) -> str:
        suffix = PurePosixPath(file_name).suffix.lower()
        return self._store(path, "sources", suffix if suffix in locations.VIDEO_SUFFIXES else "")

    def thumbnail(self, jpeg: bytes) -> str:
        with storage.scratch_folder() as folder:
            (folder / "thumbnail").write_bytes(jpeg)
            return self._store(folder / "thumbnail", "thumbnails", ".jpg")

    def _store(self, path: Path, folder: str, suffix: str) -> str:
        self.append(storage.store(path, f"{folder}/{uuid.uuid4().hex}{suffix}"))
        return self[-1]


@contextmanager
def new_files() -> Iterator[NewFiles]:
    """Store files, and remove them again if the block that records them fails."""
    names = NewFiles()
    try:
        yield names
    except BaseException:
        _delete(names)
        raise


def delete_on_commit(names: Iterable[str]) -> None:
    doomed = list(names)
    transaction.on_commit(lambda: _delete(doomed), robust=True)


def _delete(names: Iterable[str]) -> None:
    for name in filter(None, names):
        default_storage.delete(name)

"""Bring clips into a collection. Each becomes a source, with one job that checks it."""

import os
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.db import transaction

from common import storage
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from ingest import tasks
from ingest.core import limits, locations
from ingest.core.manifest import Entry, clips_at, is_manifest, read_manifest
from ingest.models import Collection, Source
from ingest.services import files
from ingest.services.checking import check_again, job_key, lock, queue_check
from ingest.services.editing import apply_manifest, clean_details, set_details

SOURCES_IN_A_TRANSACTION = 200


def import_folder(
    collection: Collection, folder: Path | str, user: User, manifest: list[Entry] | None = None
) -> Job:
    """Import the clips under a server folder or an S3 prefix, or those that a manifest lists.

    `folder` may be the path of a manifest. Importing again adds only what is new.
    """
    _require_administrator(user)
    if manifest is None and is_manifest(str(folder)) and (path := _resolved(folder)).is_file():
        folder, manifest = path.parent, read_manifest(path)
    return tasks.list_location.enqueue(
        label=f"Import clips into {collection}",
        owner=user,
        subject=collection,
        key=job_key(collection.pk, f"list:{uuid.uuid4().hex}"),
        collection_id=collection.pk,
        location=server_location(folder, user),
        entries=None if manifest is None else list(map(asdict, manifest)),
    )


def server_location(folder: Path | str, user: User) -> str:
    """The full address of a folder or S3 prefix, which is read with the server's own rights."""
    _require_administrator(user)
    if locations.is_s3(str(folder)):
        return str(folder)
    if not (path := _resolved(folder)).is_dir():
        raise Refusal(f"{folder} is not a folder on the server. Check the path.")
    return str(path)


def add_uploads(
    collection: Collection, uploads: Sequence[File], user: User, manifest: list[Entry] | None = None
) -> list[Source]:
    with files.new_files() as new:
        fields = []
        for upload in uploads:
            with on_disk(upload) as path:
                fields.append(_stored(path, upload.name or "clip", new))
        with transaction.atomic():
            taken = _taken_names(collection.pk)
            sources = [_add(collection.pk, taken, user, **one) for one in fields]
            if manifest:
                apply_manifest(collection, manifest, user)
    return sources


def add_file(
    collection: Collection, path: Path, user: User, name: str | None = None, **details: Any
) -> Source:
    """Copy in one local file, which the caller vouches that the user may read."""
    details = clean_details(details)
    with files.new_files() as new:
        fields = _stored(path, f"{name}{path.suffix}" if name else path.name, new)
        with transaction.atomic():
            return _add(collection.pk, _taken_names(collection.pk), user, **fields, **details)


@contextmanager
def on_disk(upload: File) -> Iterator[Path]:
    if isinstance(upload, TemporaryUploadedFile):
        yield Path(upload.temporary_file_path())
        return
    with storage.scratch_folder() as folder:
        with (folder / "upload").open("wb") as copy:
            copy.writelines(upload.chunks())
        yield folder / "upload"


def add_clips_at(
    run: Run, collection_id: int, location: str, entries: list[dict[str, Any]] | None
) -> dict[str, int]:
    listed = None if entries is None else [Entry(**entry) for entry in entries]
    by_origin = defaultdict(list)
    for address, entry in clips_at(location, listed, settings.S3_ENDPOINT_URL):
        by_origin[files.as_origin(address)].append(entry)
    origins, added = list(by_origin), 0
    for start in range(0, len(origins), SOURCES_IN_A_TRANSACTION):
        run.progress(start / len(origins), "Adding sources")
        batch = {key: by_origin[key] for key in origins[start : start + SOURCES_IN_A_TRANSACTION]}
        with run.writing():
            added += _add_batch(collection_id, batch, run.job.owner)
    return {"files": len(origins), "added": added}


def _add_batch(collection_id: int, batch: dict[str, list[Entry]], user: User | None) -> int:
    taken, added = _taken_names(collection_id), 0
    known = Source.objects.filter(collection=collection_id, origin__in=batch)
    # The user may have mended a refused file since.
    check_again(known.filter(state=Source.State.REFUSED, file=""), user)
    earlier = defaultdict(list)
    for source in known.only("origin").order_by("pk"):
        earlier[source.origin].append(source)
    for origin, entries in batch.items():
        for position, entry in enumerate(entries):
            if position >= len(earlier[origin]):
                _add(collection_id, taken, user, entry.file, origin=origin, **entry.details)
                added += 1
            elif entry.details:
                set_details([earlier[origin][position]], user, **entry.details)
    return added


def _require_administrator(user: User) -> None:
    if not user.is_superuser:
        raise Refusal("Only an administrator may import from the server or S3. Upload the clips.")


def _resolved(path: Path | str) -> Path:
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 (Path's raises for "~nobody")


def _stored(path: Path, file_name: str, new: files.NewFiles) -> dict[str, Any]:
    try:
        limits.check_file_size(path.stat().st_size)
    except Refusal as refusal:
        return {"file_name": file_name, "state": Source.State.REFUSED, "problem": str(refusal)}
    return {"file_name": file_name, "file": new.clip(path, file_name)}


def _taken_names(collection_id: int) -> set[str]:
    """They stay complete until the transaction ends."""
    if not (collection := lock(collection_id)):
        raise Refusal("The collection has been deleted. Import into another.")
    return {name.casefold() for name in collection.sources.values_list("name", flat=True)}


def _add(
    collection_id: int, taken: set[str], user: User | None, file_name: str, **fields: Any
) -> Source:
    file_name = os.fsencode(file_name).decode(errors="replace")
    name = locations.source_name(file_name, taken)
    source = Source.objects.create(
        collection_id=collection_id, name=name, file_name=file_name, **fields
    )
    if source.state == Source.State.CHECKING:
        queue_check(source, user)
    return source

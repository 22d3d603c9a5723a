"""A release's files in storage, and a machine's own copy of them."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils import timezone

from aggregation.core.release.sums import SUMS, files_in, read_sums, sha256_of
from aggregation.models import Release, ReleasedClip
from aggregation.services.rows import insert_table
from common import storage
from common.database.steps import Writing
from common.jobs.run import Run
from common.refusal import Refusal

if TYPE_CHECKING:
    import pandas as pd

    from aggregation.core.release.contents import Contents

BUILT_FIELDS = ["manifest", "task", "title", "state", "built_at", "files", "plots", "stored_under"]
CONTENT_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".json": "application/json",
    ".md": "text/markdown; charset=utf-8",
    ".mp4": "video/mp4",
    ".parquet": "application/vnd.apache.parquet",
}
CLIP_FIELDS = ["stimulus", "content", "condition", "split", "score", "ci_low", "ci_high", "n"]


def labels_of(release: Release) -> "pd.DataFrame":
    """Every column of stimuli.csv, with the withheld labels filled in. Never send it to anyone."""
    import pandas as pd

    check_ready(release)
    with storage.local_copy(_labels_name(release)) as path:
        return pd.read_parquet(path)


@contextmanager
def local_folder(release: Release) -> Iterator[Path]:
    """The release's folder on this machine, fetched from storage at first use. Only read it."""
    check_ready(release)
    _fetch(release)
    yield release.folder


def stored_name(release: Release, file: str) -> str:
    return f"{release.stored_under}/files/{file}"


def serve_file(request: HttpRequest, release: Release, file: str) -> HttpResponseBase:
    """Send one of the release's files. The caller has checked that the user may see the release."""
    if release.state != Release.State.READY or not _has_file(release, file):
        raise Http404
    kind = CONTENT_TYPES.get(Path(file).suffix, "application/octet-stream")
    saved_as = Path(file).name if file in release.files else None
    return storage.serve(request, stored_name(release, file), kind, download_as=saved_as)


def _has_file(release: Release, file: str) -> bool:
    return file in release.files or (
        file.startswith("clips/") and "\0" not in file and release.clips.filter(clip=file).exists()
    )


def check_ready(release: Release) -> None:
    if release.state != Release.State.READY:
        raise Refusal(f"The release “{release}” is not built yet. Wait for it.")


def store_release(
    release: Release, contents: "Contents", clips: Mapping[str, str | Path], run: Run | None = None
) -> None:
    """Write the files and make the release ready. `clips` gives each path's stored or own file."""
    from aggregation.core.release.plots import plots_of
    from aggregation.core.release.write import write_release

    writing: Writing = run.writing if run else transaction.atomic
    # Each attempt writes under its own name, so a superseded one cannot touch the result.
    release.stored_under = f"releases/{release.name}/{secrets.token_hex(8)}"
    with _undone_on_failure() as store, storage.scratch_folder() as scratch:
        clip_sums = {}
        for done, (file, original) in enumerate(clips.items()):
            if run:
                run.progress(0.5 + 0.4 * done / len(clips), "Copying the clips")
            local = isinstance(original, Path)
            with (
                nullcontext(Path(original)) if local else storage.local_copy(str(original)) as path
            ):
                clip_sums[file] = sha256_of(path)
                store(path, stored_name(release, file))
        contents.labels.to_parquet(scratch / "labels", index=False)
        store(scratch / "labels", _labels_name(release))
        (folder := scratch / "files").mkdir()
        write_release(folder, contents, clip_sums)
        release.files = {file: (folder / file).stat().st_size for file in files_in(folder)}
        for file in release.files:
            store(folder / file, stored_name(release, file))
        release.plots = plots_of(contents)
        # Nothing shows the rows of a release that is not ready.
        with writing():
            release.clips.all().delete()
        rows = contents.stimuli.filter(items=[*CLIP_FIELDS, "clip"])
        insert_table(writing, ReleasedClip, rows, release_id=release.pk)
        with writing():
            release.manifest, release.task = contents.manifest, contents.manifest["task"]
            release.title = contents.manifest["title"]
            release.state, release.built_at = Release.State.READY, timezone.now()
            release.save(update_fields=BUILT_FIELDS)
    keep_local_copy(release)


def keep_local_copy(release: Release) -> None:
    """On one machine the folder is always there. Machines that share a bucket fetch it at need."""
    if not settings.S3_BUCKET:
        _fetch(release)


@contextmanager
def _undone_on_failure() -> Iterator[Callable[[Path, str], None]]:
    stored: list[str] = []
    try:
        yield lambda path, name: stored.append(storage.store(path, name))
    except BaseException:
        for name in stored:
            default_storage.delete(name)
        raise


def upload_name(release: Release) -> str:
    """Where a label file waits for its job."""
    return f"releases/{release.name}/upload"


def delete_files(release: Release) -> None:
    default_storage.delete(upload_name(release))
    if release.state != Release.State.READY:
        return
    for file in _listed_files(release):
        default_storage.delete(stored_name(release, file))
    default_storage.delete(_labels_name(release))
    shutil.rmtree(release.folder, ignore_errors=True)


def _labels_name(release: Release) -> str:
    return f"{release.stored_under}/labels.parquet"


def _listed_files(release: Release) -> list[str]:
    with storage.local_copy(stored_name(release, SUMS)) as path:
        return [*read_sums(path), SUMS]


def _has_copy(release: Release) -> bool:
    """A folder of this name may be left from a release that another machine has deleted."""
    with storage.local_copy(stored_name(release, SUMS)) as stored:
        kept = release.folder / SUMS
        return kept.is_file() and kept.read_bytes() == stored.read_bytes()


def _fetch(release: Release) -> None:
    if _has_copy(release):
        return
    with tempfile.TemporaryDirectory(dir=release.folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        for file in _listed_files(release):
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            with storage.local_copy(stored_name(release, file)) as path:
                # Clips are large, so on one disk they share their bytes with the stored file.
                shared = file not in release.files and path.stat().st_dev == draft.stat().st_dev
                (os.link if shared else shutil.copyfile)(path, draft / file)
        try:
            if release.folder.exists() and not _has_copy(release):
                release.folder.rename(Path(scratch, "outdated"))
            draft.rename(release.folder)
        except OSError:
            if not _has_copy(release):  # Otherwise another process was quicker.
                raise

"""Stored files, in a local folder or an S3 bucket. A file appears whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.http import (
    FileResponse,
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseRedirect,
    StreamingHttpResponse,
)
from django.utils.http import content_disposition_header

CHUNK_BYTES = 1 << 18
PROXY_HEADER = "X-Accel-Redirect"
BYTE_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH_ROOT) as folder:
        yield Path(folder)


def store(path: Path, name: str) -> str:
    """Copy a local file into storage under exactly this name, replacing any file there."""
    if settings.S3_BUCKET:
        with path.open("rb") as content:
            return default_storage.save(name, File(content))
    target = Path(default_storage.path(name))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        draft = shutil.copyfile(path, Path(folder, "draft"))
        _flush_to_disk(draft)
        draft.replace(target)
    _flush_to_disk(target.parent)
    return name


def _flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def local_copy(name: str) -> Iterator[Path]:
    """A path at which a stored file can be read. Do not change or move it."""
    if not settings.S3_BUCKET:
        yield Path(default_storage.path(name))
        return
    with scratch_folder() as folder:
        path = folder / Path(name).name
        with default_storage.open(name) as stored, path.open("wb") as copy:
            shutil.copyfileobj(stored, copy)
        yield path


def serve(
    request: HttpRequest, name: str, content_type: str, *, download_as: str | None = None
) -> HttpResponseBase:
    """Send a stored file, with byte ranges. The caller has checked that the user may see it.

    Where it can, this leaves the bytes to the bucket or to the proxy (deploy/systemd/Caddyfile).
    """
    disposition = content_disposition_header(bool(download_as), download_as or "") or "inline"
    if settings.S3_BUCKET:
        headers = {"ResponseContentType": content_type, "ResponseContentDisposition": disposition}
        return HttpResponseRedirect(default_storage.url(name, headers))  # type: ignore[call-arg]
    path = Path(default_storage.path(name))
    if not path.is_file():
        raise Http404
    if _is_for_the_proxy(request, name):
        headers = {PROXY_HEADER: f"/{name}", "Content-Disposition": disposition}
        return HttpResponse(content_type=content_type, headers=headers)
    response = _file_response(path, request.headers.get("Range", ""), content_type)
    response["Accept-Ranges"] = "bytes"
    response["Content-Disposition"] = disposition
    return response


def _is_for_the_proxy(request: HttpRequest, name: str) -> bool:
    # The proxy itself offers, so no setting can disagree with it. A visitor who forges the offer
    # learns only the name that a signed S3 URL would show.
    offered = request.headers.get("X-Sendfile-Type") == PROXY_HEADER
    # Versions of Caddy differ on escapes. The names of the clips that raters fetch need none.
    return offered and quote(name) == name


def _file_response(path: Path, range_header: str, content_type: str) -> HttpResponseBase:
    wanted = BYTE_RANGE.fullmatch(range_header)
    if not wanted:
        return FileResponse(path.open("rb"), content_type=content_type)
    size = path.stat().st_size
    first, last, suffix = wanted.groups()
    start = max(size - int(suffix), 0) if suffix else int(first)
    stop = min(int(last) + 1, size) if last else size
    if start >= stop:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    headers = {"Content-Range": f"bytes {start}-{stop - 1}/{size}", "Content-Length": stop - start}
    return StreamingHttpResponse(
        _chunks(path, start, stop), status=206, content_type=content_type, headers=headers
    )


def _chunks(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        for offset in range(start, stop, CHUNK_BYTES):
            yield file.read(min(CHUNK_BYTES, stop - offset))

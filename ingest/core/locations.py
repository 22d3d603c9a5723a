"""List and fetch clips from a folder or an S3 prefix."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from common.refusal import Refusal
from ingest.core import limits

# Formats that cannot be read are listed too, so that each is refused with its reason.
VIDEO_SUFFIXES = {
    ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".mxf", ".flv",
    ".ivf", ".y4m", ".avi", ".wmv", ".mpg", ".mpeg", ".hevc", ".h265", ".h264", ".yuv",
}  # fmt: skip


def is_s3(location: str) -> bool:
    return location[:5].lower() == "s3://"


def is_clip_name(name: str) -> bool:
    """Hidden files are left out: macOS puts a "._clip.mp4" beside each clip on some disks."""
    path = PurePosixPath(name)
    return path.suffix.lower() in VIDEO_SUFFIXES and not any(
        part.startswith(".") for part in path.parts
    )


def list_clips(location: str, s3_endpoint: str | None = None) -> dict[str, str]:
    """Each clip's name under the location, sub-folders included, and its full address."""
    found = {}
    files = _s3_files(location, s3_endpoint) if is_s3(location) else _local_files(Path(location))
    for name, address in files:
        if is_clip_name(name):
            found[name] = address
        if len(found) > limits.MAX_FILES_IN_AN_IMPORT:
            raise Refusal(
                f"{location} holds over {limits.MAX_FILES_IN_AN_IMPORT:,} clips, the limit for one "
                "import. Take it in parts."
            )
    return dict(sorted(found.items()))


def source_name(file: str, taken: set[str]) -> str:
    """A name, from the file's, that is safe in a path and not in `taken`, to which it is added."""
    stem = PurePosixPath(file.replace("\\", "/")).stem
    stem = "".join(c if c.isprintable() and c not in '<>:"|?*' else "_" for c in stem)
    name = stem = stem.encode()[:150].decode(errors="ignore").strip(" .") or "clip"
    copies = 1
    # Releases get unpacked on disks that ignore letter case.
    while name.casefold() in taken:
        copies += 1
        name = f"{stem}-{copies}"
    taken.add(name.casefold())
    return name


def join(location: str, name: str) -> str:
    if is_s3(name):
        return name
    return f"{location.rstrip('/')}/{name}" if is_s3(location) else str(Path(location, name))


@contextmanager
def fetched(
    address: str, s3_endpoint: str | None = None, scratch: Path | None = None
) -> Iterator[Path]:
    """A local path at which the file can be read."""
    if not is_s3(address):
        yield Path(address)
        return
    bucket, key = _bucket_and_key(address)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder, "clip")
        with _s3(address, s3_endpoint) as client:
            limits.check_file_size(client.head_object(Bucket=bucket, Key=key)["ContentLength"])
            client.download_file(bucket, key, str(path))
        yield path


def _local_files(folder: Path) -> Iterator[tuple[str, str]]:
    def refuse(error: OSError) -> None:
        raise Refusal(f"{error.filename} cannot be listed ({error.strerror}). Check the path.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "lost+found"]
        for name in names:
            path = Path(parent, name)
            yield path.relative_to(folder).as_posix(), str(path)


def _s3_files(location: str, endpoint: str | None) -> Iterator[tuple[str, str]]:
    bucket, prefix = _bucket_and_key(location)
    if is_clip_name(prefix):
        yield PurePosixPath(prefix).name, location
        return
    # "clips" means that folder, and not "clips-private" as well.
    prefix = f"{prefix.rstrip('/')}/" if prefix else ""
    with _s3(location, endpoint) as client:
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            for entry in page.get("Contents", []):
                yield entry["Key"].removeprefix(prefix), f"s3://{bucket}/{entry['Key']}"


def _bucket_and_key(address: str) -> tuple[str, str]:
    bucket, _, key = address[5:].partition("/")
    return bucket, key


@contextmanager
def _s3(address: str, endpoint: str | None) -> Iterator[Any]:
    from botocore import exceptions

    try:
        yield _client(endpoint)
    except exceptions.NoCredentialsError as error:
        _client.cache_clear()
        raise Refusal(
            "There are no S3 keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from error
    except exceptions.ParamValidationError as error:
        raise Refusal(f"{address} is not an S3 address. Write s3://bucket/prefix.") from error
    except exceptions.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if status >= 500:
            raise ConnectionError(f"S3 answered {status} for {address}. Try again.") from error
        cause = error.response["Error"].get("Message") or status
        raise Refusal(f"S3 refused {address} ({cause}). Check the address and keys.") from error
    except exceptions.BotoCoreError as error:
        # Not a refusal, so that a job tries again.
        raise ConnectionError(f"S3 cannot be reached: {error}") from error


@cache
def _client(endpoint: str | None) -> Any:
    import boto3

    return boto3.Session().client("s3", endpoint_url=endpoint)

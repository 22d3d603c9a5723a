"""The test clips, made on first use and then kept in storage."""

from functools import cache
from pathlib import Path

from django.core.files.storage import default_storage

from annotation.made_once import made_once
from ingest.core.standards import Transfer

KINDS = {("moving", "pq"), ("moving", "sdr"), ("bright", "pq")}
# Raise it when the clips change, so that installations make them again.
VERSION = 2


@cache
def clip_bytes(kind: str, transfer: Transfer, codec: str) -> bytes:
    """A clip is a few kilobytes, and there are nine at most, so they stay in memory."""

    def write(path: Path) -> None:
        from annotation.core.gate.clips import write_clip

        write_clip(path, kind, transfer, codec)

    name = made_once(f"gate/{VERSION}/{kind}-{transfer}-{codec}.mp4", write)
    with default_storage.open(name) as stored:
        return stored.read()

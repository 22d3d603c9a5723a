"""The test clips, made on first use and then kept in storage."""

import threading
from functools import cache

from django.core.files.storage import default_storage

from common import storage
from ingest.core.standards import Transfer

KINDS = {("moving", "pq"), ("moving", "sdr"), ("bright", "pq")}
# Raise it when the clips change, so that installations make them again.
VERSION = 2

_making = threading.Lock()


@cache
def clip_bytes(kind: str, transfer: Transfer, codec: str) -> bytes:
    """A clip is a few kilobytes, and there are nine at most, so they stay in memory."""
    name = f"gate/{VERSION}/{kind}-{transfer}-{codec}.mp4"
    with _making:
        if not default_storage.exists(name):
            from annotation.core.gate.clips import write_clip

            with storage.scratch_folder() as folder:
                write_clip(folder / "clip.mp4", kind, transfer, codec)
                storage.store(folder / "clip.mp4", name)
    with default_storage.open(name) as stored:
        return stored.read()

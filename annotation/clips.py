"""The files that a trial plays.

A repeat or a trap is sent as a copy made for that one trial and padded to an unremarkable length,
so that neither a storage name nor a Content-Length gives it away.
"""

import hashlib
import random
import shutil
import struct
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction

from annotation.made_once import made_once
from annotation.models import Role, Session, Trial
from common import storage
from studies.core.protocols import Scale
from transcode.core.outputs import CODECS
from transcode.files import new_file_name
from transcode.models import Rendition

Clip = dict[str, Any]

# Long enough to read, however short the study's own clips are.
SHORTEST_TRAP_SECONDS = 3
BOX_HEADER_BYTES = 8


def plain(rendition: Rendition) -> Clip:
    return {"file": rendition.file, "seconds": rendition.duration}


def _copy_like(rendition: Rendition) -> Clip:
    size = rendition.size_bytes + random.randint(BOX_HEADER_BYTES, 4096)
    return {"file": new_file_name(), "size": size}


def repeat(rendition: Rendition) -> Clip:
    return plain(rendition) | _copy_like(rendition) | {"copy_of": rendition.file}


def trap_codec(codec: str) -> str:
    """Imported clips may be H.264, which Nitjury cannot encode. VP9 plays most widely."""
    return codec if codec in CODECS else "vp9"


def trap(like: Rendition, scale: Scale, answer: float) -> Clip:
    seconds = max(round(like.duration), SHORTEST_TRAP_SECONDS)
    card = {
        "labels": scale.labels,
        "answer": scale.values.index(answer),
        "portrait": like.height > like.width,
        "seconds": seconds,
        "codec": trap_codec(like.codec),
        "transfer": like.transfer,
    }
    return _copy_like(like) | {"seconds": seconds, "card": card}


def file_of(trial: Trial, index: int) -> str:
    """The stored name of a trial's clip. A copy is made when first asked for, a trial ahead."""
    clip = trial.clips[index]
    if "size" in clip and not default_storage.exists(clip["file"]):
        original = clip.get("copy_of") or _card_file(clip["card"])
        _store_padded(original, clip["file"], clip["size"])
    return clip["file"]


def _card_file(card: dict[str, Any]) -> str:
    def write(path: Path) -> None:
        from annotation.core.trap import Card, encode

        encode(Card(**card), path)

    digest = hashlib.sha256(repr(sorted(card.items())).encode()).hexdigest()
    return made_once(f"traps/{digest}.mp4", write)


def _store_padded(original: str, name: str, size: int) -> None:
    with storage.scratch_folder() as folder, storage.local_copy(original) as source:
        copy = shutil.copyfile(source, folder / "copy.mp4")
        length = copy.stat().st_size
        padding = max(size - length, BOX_HEADER_BYTES + size % 4096)
        with copy.open("ab") as file:
            file.write(struct.pack(">I4s", padding, b"free"))  # A box that every player skips.
            file.truncate(length + padding)
        storage.store(copy, name)


def delete_copies(session: Session) -> None:
    """Once the transaction that ends a session commits, remove what was made for it alone."""

    def delete() -> None:
        for trial in session.trials.filter(role__in=[Role.REPEAT, Role.TRAP]):
            for clip in trial.clips:
                default_storage.delete(clip["file"])

    transaction.on_commit(delete, robust=True)

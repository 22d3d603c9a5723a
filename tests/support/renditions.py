"""Collections with renditions, for tests of what comes after transcoding.

make_collection(owner, sources=3)                    # rows alone, with no files
make_collection(owner, sources=2, playable=True)     # tiny real AV1 PQ clips, in storage
"""

import hashlib
import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path

from common import storage
from ingest.core.facts import ClipFacts
from ingest.core.picture import Picture
from ingest.models import Collection, Source
from tests.support.clips import draw
from transcode.core.encode import encode_clip
from transcode.files import new_file_name
from transcode.models import Rendition

CONDITIONS = ("reference", "360p_200k", "720p_2000k")
WEB_CONDITIONS = (
    "reference", "360p_200k", "720p_500k", "720p_2000k", "1080p_500k", "1080p_1000k", "1080p_3000k",
)  # fmt: skip
FPS = 30


def make_collection(
    owner, *, sources=3, conditions=CONDITIONS, playable=False, seconds=None, name="Clips"
):
    """Sources `clip00`, `clip01`... each with every condition. Clips last 0.4 s, and rows 8 s."""
    seconds = seconds or (0.4 if playable else 8)
    frames = round(seconds * FPS)
    collection = Collection.objects.create(name=name, owner=owner)
    facts = ClipFacts(
        accepted=True, codec="hevc", bit_depth=10, transfer="pq", primaries="bt2020",
        width=1920, height=1080, fps=FPS, frames=frames, duration=seconds,
    )  # fmt: skip
    rows = Source.objects.bulk_create(
        Source(
            collection=collection,
            name=f"clip{index:02}",
            state=Source.State.ACCEPTED,
            sha256=_digest(f"{collection.pk} {index}".encode()),
            facts=facts.to_json(),
            licence="CC0-1.0",
            author="Tests",
            consent=True,
        )
        for index in range(sources)
    )
    Rendition.objects.bulk_create(
        Rendition(
            source=source,
            condition=condition,
            is_reference=condition == "reference",
            target_kbps=_target(condition),
            **(
                _stored_clip(index * len(conditions) + place, frames)
                if playable
                else _imagined_clip(condition, frames)
            ),
        )
        for index, source in enumerate(rows)
        for place, condition in enumerate(conditions)
    )
    return collection


def _target(condition):
    rate = condition.partition("p_")[2].removesuffix("k")
    return int(rate) if rate.isdigit() else None


def _digest(data):
    return hashlib.sha256(data).hexdigest()


def _imagined_clip(condition, frames):
    name, kbps = new_file_name(), _target(condition) or 12_000
    height = int(condition.partition("p_")[0]) if _target(condition) else 1080
    return {
        "file": name,
        "sha256": _digest(name.encode()),
        "size_bytes": round(125 * kbps * frames / FPS),
        "codec": "av1",
        "codec_string": "av01.0.08M.10",
        "transfer": "pq",
        "bit_depth": 10,
        "width": height * 16 // 9,
        "height": height,
        "frames": frames,
        "fps": FPS,
        "duration": frames / FPS,
        "achieved_kbps": kbps,
    }


@cache
def _encoded(seed, frames):
    with tempfile.TemporaryDirectory() as folder:
        pictures = (Picture(*draw(seed, index), "pq") for index in range(frames))
        fields = asdict(encode_clip(pictures, Path(folder, "clip.mp4"), fps=FPS))
        return fields.pop("path").read_bytes(), fields


def _stored_clip(seed, frames):
    data, fields = _encoded(seed, frames)
    with storage.scratch_folder() as folder:
        (folder / "clip.mp4").write_bytes(data)
        name = storage.store(folder / "clip.mp4", new_file_name())
    return fields | {"file": name, "sha256": _digest(data)}

"""The little of MP4 that PyAV does not reach. Only files that Nitjury has muxed come here."""

import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

WAY_TO_SAMPLES = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
SAMPLE_TABLE_HEADER = 8
SAMPLE_ENTRY_HEADER = 78


def muxer_options(timescale: int) -> dict[str, str]:
    return {
        "movflags": "+faststart+write_colr",
        "fflags": "+bitexact",
        "video_track_timescale": str(timescale),
        "movie_timescale": str(timescale),
    }


def sample_entry(path: Path) -> tuple[str, dict[bytes, bytes]]:
    """The video's codec tag, and the boxes that describe it, by type."""
    with path.open("rb") as file:
        data = _inside(_read_head(file), *WAY_TO_SAMPLES, b"stsd")
    tag, entry = next(_boxes(data[SAMPLE_TABLE_HEADER:]))
    return tag.decode("latin-1"), dict(_boxes(entry[SAMPLE_ENTRY_HEADER:]))


def add_to_sample_entry(path: Path, boxes: dict[bytes, bytes]) -> None:
    if not (added := b"".join(_box(*one) for one in boxes.items())):
        return
    longer = path.with_name(f"{path.name}.longer")
    with path.open("rb") as old, longer.open("wb") as new:
        new.write(_extended(_read_head(old), added))
        shutil.copyfileobj(old, new)
    longer.replace(path)


def end_at(path: Path, ticks: int) -> None:
    """Shorten the edit list, to hide last frames that are there only for others to refer to."""
    with path.open("r+b") as file:
        head = _read_head(file)
        edits = _inside(head, b"moov", b"trak", b"edts", b"elst")
        width = 8 if edits[0] else 4
        # The last entry is a duration and a start of that width, and a rate of four bytes.
        file.seek(head.index(_box(b"elst", edits)) + 8 + len(edits) - 2 * width - 4)
        file.write(ticks.to_bytes(width))


def codec_string(path: Path) -> str:
    """The codec as browsers name it: RFC 6381, with each codec's own binding to MP4."""
    tag, boxes = sample_entry(path)
    if config := boxes.get(b"av1C"):
        tier = "MH"[config[2] >> 7]
        depth = 8 + 2 * (config[2] >> 6 & 1) + 2 * (config[2] >> 5 & 1)
        return f"{tag}.{config[1] >> 5}.{config[1] & 31:02}{tier}.{depth:02}"
    if config := boxes.get(b"vpcC"):
        return f"{tag}.{config[4]:02}.{config[5]:02}.{config[6] >> 4:02}"
    if config := boxes.get(b"hvcC"):
        compatible = int(f"{int.from_bytes(config[2:6]):032b}"[::-1], 2)
        level = f"{'LH'[config[1] >> 5 & 1]}{config[12]}"
        constraints = "".join(f".{byte:02X}" for byte in config[6:12].rstrip(b"\0"))
        return f"{tag}.{config[1] & 31}.{compatible:X}.{level}{constraints}"
    return f"{tag}.{boxes[b'avcC'][1:4].hex().upper()}"


def _read_head(file: BinaryIO) -> bytes:
    """Everything up to the end of the index, which comes before the frames."""
    head, kind = b"", b""
    while kind != b"moov":
        size, kind = struct.unpack(">I4s", file.read(8))
        if kind == b"mdat":
            raise ValueError("The file's index comes after its frames, so it would start slowly.")
        head += _box(kind, file.read(size - 8))
    return head


def _inside(data: bytes, *way: bytes) -> bytes:
    for kind in way:
        data = dict(_boxes(data))[kind]
    return data


def _extended(data: bytes, added: bytes) -> bytes:
    parts = []
    for kind, body in _boxes(data):
        if kind in WAY_TO_SAMPLES:
            body = _extended(body, added)
        elif kind == b"stsd":
            tag, entry = next(_boxes(body[SAMPLE_TABLE_HEADER:]))
            body = body[:SAMPLE_TABLE_HEADER] + _box(tag, entry + added)
        elif kind in (b"stco", b"co64"):
            # The frames move back by as much as the index grows.
            offsets = np.frombuffer(body[SAMPLE_TABLE_HEADER:], ">u4" if kind == b"stco" else ">u8")
            moved = (offsets + len(added)).astype(offsets.dtype)
            body = body[:SAMPLE_TABLE_HEADER] + moved.tobytes()
        parts.append(_box(kind, body))
    return b"".join(parts)


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = 0
    while start + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        yield kind, data[start + 8 : start + size]
        start += max(size, 8)


def _box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(body), kind) + body

"""FFmpeg reads a file that was cut short without complaint, so compare it with its stated size."""

import struct
from typing import BinaryIO

MATROSKA, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
MAX_BOXES = 100_000


def is_cut_short(file: BinaryIO, size: int) -> bool:
    file.seek(0)
    head = file.read(256)
    if head.startswith(MATROSKA):
        return _segment_end(head) > size
    return head[4:8] == b"ftyp" and _has_cut_box(file, size)


def _segment_end(head: bytes) -> int:
    before, found, rest = head.partition(MATROSKA_SEGMENT)
    if not rest or not rest[0]:
        return 0
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1  # A live recording states no size.
    length = int.from_bytes(rest[:width]) & unknown
    return 0 if length == unknown else len(before + found) + width + length


def _has_cut_box(file: BinaryIO, size: int) -> bool:
    position = 0
    for _ in range(MAX_BOXES):
        file.seek(position)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        length = long_length if length == 1 else length
        position += length
        if length < 8 or position >= size:
            # Some phones append data of their own, which is no box.
            return position > size and kind in (b"moov", b"moof", b"mdat")
    return False

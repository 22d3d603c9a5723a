"""Encode pictures to a verified MP4 file."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Self, cast

import av

from common.refusal import Refusal
from ingest.core.decode import input_url
from ingest.core.facts import ContentLight, MasteringDisplay
from ingest.core.picture import Picture
from transcode.core import mp4
from transcode.core.encoders import MIN_SIDE, Encoding
from transcode.core.mastering import Mastering
from transcode.core.outputs import EncodedClip
from transcode.core.tracks import Track, open_track
from transcode.core.verify import verify

DEFAULT_TIMESCALE = 90_000
MAX_TIMESCALE = 1_200_000


def encode_clip(
    pictures: Iterable[Picture],
    path: Path,
    *,
    fps: float | Fraction = 30,
    times: Sequence[float | Fraction] | None = None,
    codec: str = "av1",
    kbps: int | None = None,
    mastering_display: MasteringDisplay | None = None,
    content_light: ContentLight | None = None,
) -> EncodedClip:
    """Write pictures of one even size as a verified MP4, tagged with their transfer.

    `times` gives each picture's start in seconds, in place of `fps`. Without `kbps` the file is
    encoded to look like the pictures.
    """
    pictures = iter(pictures)
    if (first := next(pictures, None)) is None:
        raise ValueError("There is no picture to encode.")
    rate = Fraction(fps).limit_denominator(1001)
    starts = [Fraction(time) - Fraction(times[0]) for time in times] if times else []
    if len(starts) > 1:
        rate = (len(starts) - 1) / starts[-1]
    timescale = DEFAULT_TIMESCALE if starts else timescale_for(1 / rate)
    mastering = Mastering(mastering_display, content_light)
    size = first.width, first.height
    encoding = Encoding(codec, size, rate, kbps, len(starts) or None, mastering)
    durations = [later - earlier for earlier, later in pairwise(starts)]
    with Writer(path, encoding, timescale) as writer:
        for index, picture in enumerate(chain([first], pictures)):
            duration = durations[index] if index < len(durations) else 1 / rate
            writer.write(picture, duration)
        return writer.finish()


def timescale_for(tick: Fraction) -> int:
    """Ticks a second that hold the source's times exactly, if MP4's 32-bit durations allow."""
    if tick.denominator > MAX_TIMESCALE:
        return MAX_TIMESCALE
    return tick.denominator * math.ceil(10_000 / tick.denominator)


class Writer:
    """One output. Unless `finish` verifies it, the file is removed on leaving the block."""

    def __init__(self, path: Path, encoding: Encoding, timescale: int) -> None:
        width, height = encoding.size
        if min(width, height) < MIN_SIDE or width % 2 or height % 2:
            raise Refusal(
                f"A picture of {width}x{height} cannot be encoded. "
                f"Give even sides of {MIN_SIDE} pixels or more."
            )
        self.path, self.encoding = path, encoding
        self._timescale = timescale
        self._container = av.open(
            input_url(path), "w", "mp4", container_options=mp4.muxer_options(timescale)
        )
        self._track: Track | None = None
        self._form = (0, 0, "")
        self._end = Fraction(0)
        self._ticks = [0]  # When each frame starts, and when the last one ends.
        self._muxed = 0
        self._verified = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._close()
        finally:
            if not self._verified:
                self.path.unlink(missing_ok=True)

    def write(self, picture: Picture, duration: Fraction) -> None:
        if self._track is None:
            self._track = open_track(self._container, self.encoding, picture)
            self._form = *self.encoding.size, picture.transfer
        if (picture.width, picture.height, picture.transfer) != self._form:
            raise Refusal("The picture's size or transfer changes midway. Export the clip again.")
        self._end += duration
        self._ticks.append(max(round(self._end * self._timescale), self._ticks[-1] + 1))
        self._mux(self._track.encode(picture))

    def finish(self) -> EncodedClip:
        if self._track is not None:
            self._mux(self._track.drain())
        self._close()
        mp4.add_to_sample_entry(self.path, self.encoding.mastering.mp4_boxes())
        times = [Fraction(tick, self._timescale) for tick in self._ticks]
        clip = verify(self.path, self.encoding, self._form[2], times)
        self._verified = True
        return clip

    def _close(self) -> None:
        # Dropping the track frees the encoder's memory.
        track, self._track = self._track, None
        try:
            if track is not None:
                track.close()
        finally:
            self._container.close()

    def _mux(self, packets: Iterable[av.Packet]) -> None:
        """Packets come with frame numbers, and leave with the frames' true times."""
        ticks = self._ticks
        for packet in packets:
            # x265's own decoding times are garbage in a clip of under three frames.
            shown, decoded = cast(int, packet.pts), self._muxed - self.encoding.reordering
            self._muxed += 1
            packet.time_base = Fraction(1, self._timescale)
            packet.pts, packet.duration = ticks[shown], ticks[shown + 1] - ticks[shown]
            # With B-frames, decoding starts before the first frame is shown.
            packet.dts = ticks[decoded] if decoded >= 0 else decoded * ticks[1]
            self._container.mux(packet)

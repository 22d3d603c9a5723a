"""The one way to open a clip and read its frames. Every fault in the file is a `Refusal`.

Times are exact fractions of a second. A trim window counts from the first frame that a player
shows, and holds each frame whose time is in [start, start + seconds).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from common.refusal import Refusal
from ingest.core import limits
from ingest.core.picture import Picture
from ingest.core.signalling import TRANSFER_KINDS, Orientation, is_shown
from ingest.core.truncation import MATROSKA, is_cut_short

# Only formats that hold their own data: a playlist or a concat script would open other files.
# AVI and raw streams are left out because they do not say when a frame is shown.
SAFE_INPUT_OPTIONS = {
    "format_whitelist": "mov,matroska,mpegts,mxf,flv,ivf,yuv4mpegpipe",
    "protocol_whitelist": "file",
}
NOT_A_MOVIE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
# Matroska rounds times to milliseconds.
TIME_TOLERANCE = Fraction(1, 2000)
CUT_SHORT = "The file is cut short. Copy or export it again."


class TimedFrame(NamedTuple):
    """`time` counts from the window's first frame. The frame is as coded: not turned or scaled."""

    frame: av.VideoFrame
    time: Fraction
    duration: Fraction


@dataclass(frozen=True)
class Timeline:
    """When each shown frame starts, from 0, and when the last one ends."""

    times: list[Fraction]
    end: Fraction
    video_bytes: int

    def window(self, start: float = 0, seconds: float | None = None) -> list[Fraction]:
        low, high = _bounds(start, seconds)
        inside = [time for time in self.times if low <= time < high]
        return [time - inside[0] for time in inside]


def input_url(path: Path | str) -> str:
    """A name that FFmpeg cannot take for an option or a protocol."""
    return f"file:{Path(path).absolute()}"


@contextmanager
def open_clip(path: Path | str, *, threads: int = 0) -> Iterator["Clip"]:
    """`threads=0` decodes on every core."""
    with _open_container(Path(path)) as container:
        yield Clip(container, threads)


def frames(
    path: Path | str, start: float = 0, seconds: float | None = None, *, threads: int = 0
) -> Iterator[TimedFrame]:
    with open_clip(path, threads=threads) as clip:
        yield from clip.frames(start, seconds)


def pictures(
    path: Path | str,
    start: float = 0,
    seconds: float | None = None,
    *,
    size: tuple[int, int] | None = None,
    threads: int = 0,
) -> Iterator[Picture]:
    """Each frame upright, with square pixels, at its displayed size or at `size` (w, h)."""
    with open_clip(path, threads=threads) as clip:
        for timed in clip.frames(start, seconds):
            yield clip.picture(timed.frame, size)


def timeline(path: Path | str) -> Timeline:
    """The frames' times, read without decoding more than the first."""
    with open_clip(path, threads=1) as clip:
        return clip.timeline()


class Clip:
    """An open file's main video track. Call `frames` or `timeline`, once."""

    def __init__(self, container: InputContainer, threads: int) -> None:
        self.container = container
        self.stream = _main_track(container)
        self.time_base = self.stream.time_base or Fraction(1)
        self.sample_aspect_ratio = self.stream.sample_aspect_ratio or Fraction(1)
        self.window_start = Fraction(0)  # The clip's own time of the window's first frame.
        self._threads = threads
        self._packets = self._read_packets()
        self._stamps: list[int] = []
        self._last_stamp = self._last_duration = self._packet_count = self._video_bytes = 0
        self._ahead: list[av.VideoFrame] = []
        self._first: av.VideoFrame | None = None

    @property
    def first_frame(self) -> av.VideoFrame:
        if self._first is None:
            self._start_decoder()
            for packet in self._packets:
                if decoded := self._decode(packet):
                    self._first, self._ahead = decoded[0], decoded
                    break
            else:
                raise Refusal("The video track has no frame that decodes. Export the clip again.")
        return self._first

    @cached_property
    def orientation(self) -> Orientation:
        return Orientation.of(self.first_frame)

    @property
    def display_size(self) -> tuple[int, int]:
        first = self.first_frame
        return self.orientation.size(round(first.width * self.sample_aspect_ratio), first.height)

    def picture(self, frame: av.VideoFrame, size: tuple[int, int] | None = None) -> Picture:
        """One of this clip's frames, upright. An odd width or height loses its last line."""
        orientation = self.orientation
        width, height = orientation.size(*(size or self.display_size))
        picture = Picture.from_frame(frame, (width, height))
        if not (any(orientation.steps) or width % 2 or height % 2):
            return picture
        rows, columns = height // 2, width // 2
        y, cb, cr = (
            np.ascontiguousarray(orientation.turn(plane[: rows * step, : columns * step]))
            for plane, step in zip(picture.planes, (2, 1, 1), strict=True)
        )
        return Picture(y, cb, cr, picture.transfer)

    def frames(self, start: float = 0, seconds: float | None = None) -> Iterator[TimedFrame]:
        low, high = _bounds(start, seconds)
        zero = held = None
        for frame, time in self._timed_frames(start):
            if time < low:
                continue
            if zero is None:
                zero = self.window_start = time
            if held:
                yield held._replace(duration=time - zero - held.time)
            if time >= high:
                break
            held = TimedFrame(frame, time - zero, self._seconds(frame.duration))
        else:
            if held:
                yield held
        if held is None:
            raise Refusal(f"The clip has no frame in the window from {start:g} s. Start earlier.")

    def timeline(self) -> Timeline:
        origin = self.first_frame.pts or 0
        for _ in self._packets:
            pass
        if self._packet_count < len(self.stream.index_entries) and self._is_fully_indexed:
            raise Refusal(CUT_SHORT)
        # Frames from before the first one need pictures that the file does not hold.
        times = [(stamp - origin) * self.time_base for stamp in sorted(set(self._stamps))]
        times = [time for time in times if time >= 0] or [Fraction(0)]
        return Timeline(times, times[-1] + self._seconds(self._last_duration), self._video_bytes)

    @property
    def _is_fully_indexed(self) -> bool:
        return self.container.format.name.startswith("mov")

    def _seconds(self, duration: int | None) -> Fraction:
        if duration and duration > 0:
            return duration * self.time_base
        return 1 / (self.stream.average_rate or Fraction(30))

    def _start_decoder(self) -> None:
        decoder = self.stream.codec_context
        if decoder is None:
            raise Refusal("The video's codec is not known. Export it as HEVC, AV1, VP9 or H.264.")
        if max(decoder.width, decoder.height) > limits.MAX_SIDE or (
            decoder.width * decoder.height > limits.MAX_PIXELS
        ):
            raise Refusal(
                f"At {decoder.width}x{decoder.height} the picture is over the limit of 8K. "
                "Scale it down."
            )
        decoder.options = {"max_pixels": str(2 * limits.MAX_PIXELS)}
        decoder.thread_type, decoder.thread_count = "AUTO", self._threads

    def _read_packets(self) -> Iterator[av.Packet]:
        with _refusing_damage():
            for packet in self.container.demux(self.stream):
                if packet.size:
                    self._note(packet)
                yield packet

    def _note(self, packet: av.Packet) -> None:
        if packet.is_corrupt:
            raise Refusal(CUT_SHORT)
        self._packet_count += 1
        if self._packet_count > limits.MAX_FRAMES:
            raise Refusal(f"The clip is over the limit of {limits.MAX_FRAMES:,} frames. Trim it.")
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or packet.is_discard:
            return
        self._video_bytes += packet.size
        if is_shown(packet, self.stream.codec_context.name):
            self._stamps.append(stamp)
            if stamp >= self._last_stamp:
                self._last_stamp, self._last_duration = stamp, packet.duration or 0

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        with _refusing_damage():
            return self.stream.decode(packet)

    def _timed_frames(self, start: float) -> Iterator[tuple[av.VideoFrame, Fraction]]:
        origin = self.first_frame.pts or 0
        ahead, self._ahead = self._ahead, []
        if start > 2 and self.container.format.name.startswith(("mov", "matroska")):
            # Seeking goes by decoding time, which runs a little ahead of the time shown.
            with _refusing_damage():
                self.container.seek(origin + int((start - 1) / self.time_base), stream=self.stream)
            ahead, self._packets = [], self._read_packets()
        colour, last = _colour_of(self.first_frame), float("-inf")
        for frame in chain(ahead, chain.from_iterable(map(self._decode, self._packets))):
            if frame.is_corrupt or frame.pts is None:
                raise Refusal("The video has a damaged frame. Copy or export it again.")
            if frame.pts < last:
                raise Refusal("The frames' times go backwards. Export the clip again.")
            if _colour_of(frame) != colour:
                raise Refusal("The colour format changes part-way. Split the clip where it does.")
            # Of two frames with one time, players show one.
            if frame.pts > last:
                yield frame, (frame.pts - origin) * self.time_base
            last = frame.pts


def _colour_of(frame: av.VideoFrame) -> tuple[str, int]:
    kind = TRANSFER_KINDS.get(frame.color_trc, "sdr")
    return kind, frame.format.components[0].bits


def _bounds(start: float, seconds: float | None) -> tuple[Fraction, Fraction | float]:
    low = Fraction(start) - TIME_TOLERANCE
    return low, float("inf") if seconds is None else low + Fraction(seconds)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        cause = error.strerror
        raise Refusal(f"The video is damaged ({cause}). Copy or export it again.") from error


def _open_container(path: Path) -> InputContainer:
    try:
        if not path.is_file():
            raise Refusal("There is no such file. Check the path.")
        size = path.stat().st_size
        with path.open("rb") as file:
            head = file.read(12)
            if is_cut_short(file, size):
                raise Refusal(CUT_SHORT)
    except OSError as error:
        raise Refusal(f"The file cannot be read ({error.strerror}). Check the path.") from error
    limits.check_file_size(size)
    try:
        return av.open(
            input_url(path),
            container_options=SAFE_INPUT_OPTIONS,
            options={"max_pixels": str(2 * limits.MAX_PIXELS)},
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        if head[4:8] == b"ftyp" or head.startswith(MATROSKA):
            raise Refusal("The file is cut short or damaged. Copy or export it again.") from error
        if head.lstrip().startswith((b"#EXTM3U", b"ffconcat")):
            raise Refusal(
                "This is a playlist, not a video. Give the clips that it lists."
            ) from error
        kind = "an AVI file, which has no frame times" if b"AVI " in head else "not a video file"
        raise Refusal(f"This is {kind}. Give an MP4, MOV, MKV or WebM clip.") from error


def _main_track(container: InputContainer) -> VideoStream:
    """The first track that players show. The largest may be a motion photo's still."""
    tracks = [track for track in container.streams.video if not track.disposition & NOT_A_MOVIE]
    if not tracks:
        holds = "audio but no video" if container.streams.audio else "no video"
        raise Refusal(f"The file holds {holds}. Give a video clip.")
    return min(tracks, key=lambda one: (one.frames == 1, not one.disposition & Disposition.default))

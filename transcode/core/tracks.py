"""An encoder and its track in the file. Packets come out timed by frame number."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, cast

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from ingest.core.decode import input_url
from ingest.core.picture import PIXEL_FORMAT, Picture
from transcode.core.child import Child
from transcode.core.encoders import Encoding

COLOUR_TAGS = ("color_primaries", "color_trc", "colorspace", "color_range")


class Track(Protocol):
    def encode(self, picture: Picture) -> Iterable[av.Packet]: ...
    def drain(self) -> Iterable[av.Packet]: ...
    def close(self) -> None: ...


def open_track(container: OutputContainer, encoding: Encoding, first: Picture) -> Track:
    frame = first.to_frame()
    tags = {tag: int(getattr(frame, tag)) for tag in COLOUR_TAGS}
    # PyAV's libvpx is built for 8 bits only.
    return (ChildTrack if encoding.codec == "vp9" else LibraryTrack)(container, encoding, tags)


class LibraryTrack:
    def __init__(
        self, container: OutputContainer, encoding: Encoding, tags: dict[str, int]
    ) -> None:
        name, options = encoding.encoder()
        self._tick, self._count, self._drained = 1 / encoding.encoder_fps, 0, False
        self._stream = cast(VideoStream, container.add_stream(name, encoding.encoder_fps, options))
        encoder = self._stream.codec_context
        encoder.width, encoder.height = encoding.size
        encoder.pix_fmt, encoder.time_base = PIXEL_FORMAT, self._tick
        for tag, value in tags.items():
            setattr(encoder, tag, value)
        if encoding.codec == "hevc":
            encoder.codec_tag = "hvc1"  # Safari refuses the default, hev1.

    def encode(self, picture: Picture) -> list[av.Packet]:
        frame = picture.to_frame()
        frame.pts, frame.time_base = self._count, self._tick
        self._count += 1
        packets = self._stream.encode(frame)
        # Run as root, as in a container, SVT-AV1 makes the thread that opens it real-time. That
        # would starve the web server and everything else on the machine.
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_FIFO:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        return packets

    def drain(self) -> list[av.Packet]:
        self._drained = True
        return self._stream.encode(None)

    def close(self) -> None:
        # SVT-AV1 must see the end of its stream before it is freed.
        if not self._drained and self._stream.codec_context.is_open:
            self.drain()


class ChildTrack:
    """A child writes a draft at an even rate, and its packets are then taken over."""

    def __init__(
        self, container: OutputContainer, encoding: Encoding, tags: dict[str, int]
    ) -> None:
        name, options = encoding.encoder()
        self._container = container
        self._folder = TemporaryDirectory(dir=Path(container.name.removeprefix("file:")).parent)
        self._draft = input_url(Path(self._folder.name, "draft.mp4"))
        tagging = "setparams=color_primaries={}:color_trc={}:colorspace={}:range={}"
        options = {"vf": tagging.format(*tags.values()), "c:v": name, **options}
        words = [word for key, value in options.items() for word in (f"-{key}", value)]
        self._child = Child(encoding.size, encoding.encoder_fps, [*words, self._draft])

    def encode(self, picture: Picture) -> list[av.Packet]:
        self._child.write(picture)
        return []

    def drain(self) -> Iterator[av.Packet]:
        self._child.finish()
        with av.open(self._draft) as draft:
            stream = self._container.add_stream_from_template(draft.streams.video[0], opaque=True)
            for number, packet in enumerate(draft.demux()):
                if packet.size:
                    packet.stream, packet.pts = stream, number
                    yield packet

    def close(self) -> None:
        self._child.close()
        self._folder.cleanup()

"""Take in a clip that was encoded elsewhere, without touching its pictures."""

from pathlib import Path

import av

from common.refusal import Refusal
from ingest.core import decode
from ingest.core.probe import probe
from transcode.core import mp4
from transcode.core.encode import timescale_for
from transcode.core.outputs import EncodedClip
from transcode.core.tracks import COLOUR_TAGS
from transcode.core.verify import FaultyOutput, describe

BROWSER_CODECS = ("av1", "hevc", "vp9", "h264")


def adopt(path: Path, target: Path) -> EncodedClip:
    """Copy the video track alone into an MP4 that starts fast. Audio and tags stay behind."""
    facts = probe(path, "any")
    if not facts.accepted:
        raise Refusal(facts.problems[0])
    if facts.codec not in BROWSER_CODECS:
        raise Refusal(f"Browsers do not play {facts.codec}. Export it as AV1, HEVC, VP9 or H.264.")
    try:
        _copy_track(path, target)
    except av.FFmpegError as error:
        raise Refusal(
            f"Its video cannot be copied into an MP4 file ({error.strerror}). Export it as MP4."
        ) from error
    copied = probe(target, "any")
    for name in ("frames", "width", "height", "transfer", "mastering_display", "content_light"):
        if getattr(copied, name) != getattr(facts, name):
            raise FaultyOutput(f"its {name} is not the imported file's.")
    if sum(1 for _ in decode.frames(target, threads=2)) != facts.frames:
        raise Refusal("The video is damaged: some frames do not decode. Copy or export it again.")
    return describe(target, copied, facts.duration or 0)


def _copy_track(path: Path, target: Path) -> None:
    with decode.open_clip(path, threads=1) as clip:
        first, end = clip.first_frame, clip.timeline().end
    with decode.open_clip(path, threads=1) as clip:
        # Some phones give a frame a decoding time after the time it is shown, which muxers refuse.
        packets = clip.container.demux(clip.stream)
        lead = max((one.dts - one.pts for one in packets if one.dts and one.pts), default=0)
    with decode.open_clip(path, threads=1) as clip:
        timescale = timescale_for(clip.time_base)
        options = mp4.muxer_options(timescale)
        with av.open(decode.input_url(target), "w", "mp4", container_options=options) as container:
            stream = container.add_stream_from_template(clip.stream, opaque=True)
            # Browsers may trust the container, which must say what the frames say.
            for tag in COLOUR_TAGS:
                setattr(stream.codec_context, tag, getattr(first, tag))
            if clip.stream.codec_context.name == "hevc":
                stream.codec_context.codec_tag = "hvc1"
            # The muxer hides what comes before time 0, as the source's edit list did.
            origin = first.pts or 0
            for packet in clip.container.demux(clip.stream):
                if packet.size:
                    packet.stream = stream
                    packet.pts = None if packet.pts is None else packet.pts - origin
                    packet.dts = None if packet.dts is None else packet.dts - origin - max(lead, 0)
                    container.mux(packet)
    mp4.end_at(target, round(end * timescale))

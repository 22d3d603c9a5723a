"""Find out what a clip is, from its packets and its first decoded frame."""

from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from common.refusal import Refusal
from ingest.core import limits, signalling
from ingest.core.acceptance import judge
from ingest.core.decode import Clip, Timeline, open_clip
from ingest.core.facts import ClipFacts

__all__ = ["ClipFacts", "probe"]


def probe(path: Path | str, profile: str = "hdr") -> ClipFacts:
    """Never raises for a bad file: `problems` says why it is refused. "any" admits SDR too."""
    facts = ClipFacts(path=str(path))
    try:
        with open_clip(path, threads=1) as clip:
            _read_header(clip, facts)
            _read_first_frame(clip, facts)
            _read_timing(clip, facts)
    except Refusal as refusal:
        facts.refuse(str(refusal))
    else:
        judge(facts, profile)
    return facts


def _read_header(clip: Clip, facts: ClipFacts) -> None:
    container, stream = clip.container, clip.stream
    facts.size_bytes = container.size
    facts.video_index, facts.video_streams = stream.index, len(container.streams.video)
    facts.audio = [
        track.codec_context.codec.canonical_name if track.codec_context else "unknown"
        for track in container.streams.audio
    ]
    facts.location_tag = any("location" in key.lower() for key in container.metadata)
    facts.header_frames = stream.frames or None
    facts.header_fps = float(stream.average_rate) if stream.average_rate else None
    if decoder := stream.codec_context:
        facts.codec = decoder.codec.canonical_name
        facts.codec_tag = "".join(filter(str.isalnum, decoder.codec_tag))
    elif size := signalling.stated_size(stream):
        facts.width, facts.height = size
    if record := signalling.dolby_vision(stream):
        facts.dolby_vision_profile, facts.dolby_vision_compat_id = record
        # Profiles 4 and 7 always have a usable base layer, whatever an old record says.
        if facts.dolby_vision_compat_id == 0 and facts.dolby_vision_profile not in (4, 7):
            raise Refusal(
                f"Dolby Vision profile {facts.dolby_vision_profile} has no compatible base layer, "
                "so it would show purple and green. Export it as HDR10 or HLG."
            )
    if (container.duration or 0) / 1e6 > limits.MAX_SECONDS:
        raise Refusal(f"The clip is over the limit of {limits.MAX_SECONDS // 60} minutes. Trim it.")


def _read_first_frame(clip: Clip, facts: ClipFacts) -> None:
    # Decoding overwrites these with what the bitstream says.
    header = clip.stream.codec_context
    stated = (header.color_trc, header.color_primaries) if header else (0, 0)
    frame = clip.first_frame

    facts.pixel_format = frame.format.name
    facts.bit_depth = frame.format.components[0].bits
    facts.transfer = signalling.TRANSFER_KINDS.get(frame.color_trc, "unknown")
    facts.transfer_tag = signalling.TRANSFERS.get(frame.color_trc, "unknown")
    facts.primaries = signalling.PRIMARIES.get(frame.color_primaries, "unknown")
    facts.matrix = signalling.MATRICES.get(frame.colorspace, "unknown")
    facts.range = signalling.RANGES.get(frame.color_range, "unknown")
    facts.interlaced = bool(frame.interlaced_frame)
    facts.coded_width, facts.coded_height = frame.width, frame.height
    facts.width, facts.height = clip.display_size
    facts.sample_aspect_ratio = "{}:{}".format(*clip.sample_aspect_ratio.as_integer_ratio())
    facts.rotation, facts.mirrored = clip.orientation.rotation, clip.orientation.mirrored
    facts.mastering_display = signalling.mastering_display(frame)
    facts.content_light = signalling.content_light(frame)
    facts.hdr10plus = signalling.has_hdr10plus(frame)

    for what, in_container, in_frames in (
        ("transfer", signalling.TRANSFER_KINDS.get(stated[0]), facts.transfer),
        ("primaries", signalling.PRIMARIES.get(stated[1]), facts.primaries),
    ):
        if in_container and in_container != in_frames:
            facts.warnings.append(
                f"The container gives the {what} as {in_container}, but the decoded frames say "
                f"{in_frames}. The frames are trusted."
            )


def _read_timing(clip: Clip, facts: ClipFacts) -> None:
    timeline = clip.timeline()
    facts.frames = len(timeline.times)
    facts.duration = round(float(timeline.end), 6)
    facts.kbps = round(timeline.video_bytes / 125 / float(timeline.end), 1)
    facts.variable_frame_rate = _is_variable(timeline, clip.time_base)
    # The header's rate is free of rounding, but also counts frames that an edit list hides.
    measured = float(facts.frames / timeline.end)
    agrees = facts.header_fps and abs(facts.header_fps / measured - 1) < 0.005
    facts.fps = facts.header_fps if agrees else measured


def _is_variable(timeline: Timeline, tick: Fraction) -> bool:
    gaps = [later - earlier for earlier, later in pairwise(timeline.times)]
    rounding = min(tick, Fraction(1, 500))
    return bool(gaps) and max(gaps) - min(gaps) > max(rounding, min(gaps) / 50)

"""The full check of a clip. One decode finds damage and gives all that is measured on pixels."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av

from common.refusal import Refusal
from ingest.core.decode import TIME_TOLERANCE, Clip, open_clip
from ingest.core.facts import ClipFacts
from ingest.core.fingerprint import Fingerprinter
from ingest.core.picture import Picture
from ingest.core.probe import probe

DESCRIBED_FRAMES_A_SECOND = 10
FINGERPRINT_SECONDS = 60


@dataclass
class Examination:
    facts: ClipFacts
    sha256: str = ""
    fingerprint: bytes = b""
    descriptors: dict[str, float] = field(default_factory=dict)
    thumbnail: bytes = b""


def examine(
    path: Path,
    profile: str = "hdr",
    start: float = 0,
    seconds: float | None = None,
    *,
    describe: bool = True,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Examination:
    """Never raises for a bad file. Descriptors and the thumbnail are of the trim window."""
    found = glance(path, profile, start)
    if found.facts.accepted:
        end = min(found.facts.duration or 0, start + (seconds or float("inf")))
        try:
            _decode(path, found, start, end, describe, progress)
        except Refusal as refusal:
            found.facts.refuse(str(refusal))
            return Examination(found.facts)
        with path.open("rb") as file:
            found.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def glance(path: Path, profile: str, start: float) -> Examination:
    """The part of `examine` that decodes one frame."""
    facts = probe(path, profile)
    if facts.accepted and start >= (facts.duration or 0):
        facts.refuse(
            f"The trim starts at {start:g} s, but the clip ends at {facts.duration:.2f} s. "
            "Start earlier."
        )
    return Examination(facts)


def _decode(
    path: Path,
    found: Examination,
    start: float,
    end: float,
    describe: bool,
    progress: Callable[[float], None],
) -> None:
    # Footage around the window is fingerprinted too: another trim of one take leaks as well.
    margin = max(FINGERPRINT_SECONDS - (end - start), 0)
    duration = found.facts.duration or 0
    span_start = max(min(start - margin / 2, duration - FINGERPRINT_SECONDS, start), 0)
    span = min(end - start + margin, duration - span_start)
    describer = _Describer((end - start) / 2) if describe else None
    shown = 0
    with open_clip(path) as clip:
        fingerprinter = Fingerprinter(clip.orientation)
        for frame, time, lasts in clip.frames(span_start, span):
            into_window = clip.window_start + time + TIME_TOLERANCE - Fraction(start)
            inside = 0 <= into_window < end - start
            fingerprinter.add(frame, time + lasts, watch_motion=inside)
            shown += inside
            if inside and describer:
                describer.add(clip, frame, into_window)
            progress(time / span)
    if not shown:
        raise Refusal(f"The clip has no frame in the window from {start:g} s. Start earlier.")
    found.fingerprint = fingerprinter.fingerprint
    found.facts.static = not fingerprinter.moves
    if found.facts.static:
        found.facts.warnings.append("It is static: nothing in the picture moves.")
    if describer:
        found.descriptors, found.thumbnail = describer.result()


class _Describer:
    def __init__(self, thumbnail_time: float) -> None:
        from ingest.core.descriptors import Descriptors

        self._descriptors = Descriptors()
        self._thumbnail_time = thumbnail_time
        self._previous: av.VideoFrame | None = None
        self._described = 0

    def add(self, clip: Clip, frame: av.VideoFrame, time: Fraction) -> None:
        if time <= self._thumbnail_time or self._previous is None:
            self._poster = clip, frame
        if time * DESCRIBED_FRAMES_A_SECOND >= self._described:
            self._described = int(time * DESCRIBED_FRAMES_A_SECOND) + 1
            # No descriptor depends on which way up the picture is.
            before = Picture.from_frame(self._previous) if self._previous else None
            self._descriptors.add(Picture.from_frame(frame), before)
        self._previous = frame

    def result(self) -> tuple[dict[str, float], bytes]:
        from ingest.core.thumbnail import thumbnail

        clip, frame = self._poster
        return self._descriptors.result(), thumbnail(clip.picture(frame))

"""Read an output back, and check that it is what was asked for."""

from dataclasses import astuple
from fractions import Fraction
from math import isclose
from pathlib import Path

from common.refusal import Refusal
from ingest.core import decode
from ingest.core.facts import ClipFacts, MasteringDisplay
from ingest.core.probe import probe
from transcode.core import mp4
from transcode.core.encoders import Encoding
from transcode.core.outputs import EncodedClip

CODEC_TAGS = {"av1": "av01", "hevc": "hvc1", "vp9": "vp09"}
# AV1 stores chromaticities in 16 bits and the black level in steps of 1/16384 nit.
MASTERING_TOLERANCE = 1e-4


class FaultyOutput(Refusal):
    def __init__(self, fault: str) -> None:
        super().__init__(f"An output failed its check and was discarded: {fault} Report this.")


def verify(path: Path, encoding: Encoding, transfer: str, times: list[Fraction]) -> EncodedClip:
    """`times` has each frame's start, and then the last one's end. Every frame is decoded."""
    facts = probe(path, "any")
    if not facts.accepted:
        raise FaultyOutput(facts.problems[0])
    hdr = transfer != "sdr"
    expected = {
        "codec_tag": CODEC_TAGS[encoding.codec],
        "bit_depth": 10,
        "transfer": transfer,
        "primaries": "bt2020" if hdr else "bt709",
        "matrix": "bt2020nc" if hdr else "bt709",
        "range": "limited",
        "width": encoding.size[0],
        "height": encoding.size[1],
        "sample_aspect_ratio": "1:1",
        "rotation": 0,
        "content_light": encoding.mastering.light,
        "audio": [],
        "location_tag": False,
    }
    for name, wanted in expected.items():
        if (found := getattr(facts, name)) != wanted:
            raise FaultyOutput(f"its {name} is {found}, not {wanted}.")
    if not _same_display(facts.mastering_display, encoding.mastering.display):
        raise FaultyOutput("its mastering display is not the source's.")
    if [timed.time for timed in decode.frames(path, threads=1)] != times[:-1]:
        raise FaultyOutput("its frames are not at the source's times.")
    return describe(path, facts, float(times[-1]))


def describe(path: Path, facts: ClipFacts, duration: float) -> EncodedClip:
    frames = facts.frames or 0
    kbits = (facts.kbps or 0) * (facts.duration or 0)
    return EncodedClip(
        path=path,
        codec=facts.codec or "",
        codec_string=mp4.codec_string(path),
        transfer=facts.transfer if facts.is_hdr else "sdr",
        bit_depth=facts.bit_depth or 0,
        width=facts.width or 0,
        height=facts.height or 0,
        frames=frames,
        fps=frames / duration,
        duration=duration,
        size_bytes=path.stat().st_size,
        achieved_kbps=round(kbits / duration, 1),
    )


def _same_display(found: MasteringDisplay | None, wanted: MasteringDisplay | None) -> bool:
    if found is None or wanted is None:
        return found is wanted
    return all(
        isclose(one, other, rel_tol=1e-3, abs_tol=MASTERING_TOLERANCE)
        for one, other in zip(astuple(found), astuple(wanted), strict=True)
    )

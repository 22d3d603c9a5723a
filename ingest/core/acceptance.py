"""Which clips a profile accepts, and what to warn of."""

from collections.abc import Iterator

from ingest.core import limits
from ingest.core.facts import ClipFacts

PROFILES = ("hdr", "any")
SHORT_SECONDS = 4
SMALL_SIDE = 720
ADMIT_SDR = "Export it as PQ or HLG, or accept SDR: in the collection, or with --profile any."


def judge(facts: ClipFacts, profile: str) -> None:
    if profile not in PROFILES:
        raise ValueError(f"The profile is one of {PROFILES}, not {profile!r}.")
    facts.problems.extend(_problems(facts, profile))
    facts.warnings.extend(_warnings(facts))
    facts.accepted = not facts.problems


def _problems(facts: ClipFacts, profile: str) -> Iterator[str]:
    name = facts.transfer.upper()
    if facts.is_hdr:
        if (facts.bit_depth or 0) < 10:
            yield f"It is tagged {name} but has {facts.bit_depth} bits. Export HDR with 10 or more."
        if facts.primaries != "bt2020":
            yield f"It is tagged {name} but its primaries are {facts.primaries}. Export as BT.2020."
        elif facts.matrix not in ("bt2020nc", "unknown"):
            yield f"It is tagged {name} but its matrix is {facts.matrix}. Export it as bt2020nc."
    elif facts.transfer == "unknown" and facts.transfer_tag != "unknown":
        yield f"Its transfer is {facts.transfer_tag}. Export it as PQ, HLG or BT.709."
    elif profile == "hdr":
        yield f"{_why_not_hdr(facts)} {ADMIT_SDR}"
    sides = (facts.width or 0, facts.height or 0)
    if min(sides) < 2:
        yield "The picture is under 2 pixels wide or high. Give a larger clip."
    if max(sides) > limits.MAX_SIDE:
        yield f"Shown at {sides[0]}x{sides[1]}, the picture is over the limit of 8K. Scale it down."
    if facts.rotation % 90:
        yield f"It is shown tilted by {facts.rotation} degrees. Export it upright."


def _why_not_hdr(facts: ClipFacts) -> str:
    depth = f"{facts.bit_depth}-bit"
    if facts.transfer == "unknown":
        return f"This {depth} clip has no transfer tag, so it plays as SDR, not as PQ or HLG."
    if facts.primaries == "bt2020":
        return f"This {depth} clip has BT.2020 colours but an SDR transfer ({facts.transfer_tag})."
    return f"This {depth} clip is SDR (transfer {facts.transfer_tag})."


def _warnings(facts: ClipFacts) -> Iterator[str]:
    if facts.transfer == "unknown" and not facts.problems:
        yield "It has no transfer tag, and is taken as SDR."
    if facts.is_hdr and facts.matrix == "unknown":
        yield "It has no matrix tag, and is taken as BT.2020."
    if facts.mastering_display and (faults := facts.mastering_display.faults):
        yield f"Its mastering display data is impossible: {' and '.join(faults)}."
    if facts.content_light and (faults := facts.content_light.faults):
        yield f"Its content light levels are impossible: {' and '.join(faults)}."
    if facts.header_frames and facts.header_frames != facts.frames:
        yield f"The header counts {facts.header_frames} frames, but {facts.frames} are shown."
    if facts.variable_frame_rate:
        yield "Its frame rate varies. Each frame keeps its own time."
    if facts.interlaced:
        yield "It is interlaced, so motion will show combing."
    if facts.video_streams > 1:
        yield f"It has {facts.video_streams} video tracks. Track {facts.video_index} is used."
    if (facts.duration or 0) < SHORT_SECONDS:
        yield f"It is short: {facts.duration:.2f} s."
    if min(facts.width or 0, facts.height or 0) < SMALL_SIDE:
        yield f"It is small: {facts.width}x{facts.height}."

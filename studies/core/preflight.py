"""What stands in the way of a launch."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from studies.core.design import Design
from studies.core.items import Clip, by_content, golden_pairs

MAX_PAIRS = 1_000_000
MAX_LENGTH_GAP_SECONDS = 0.25


def some(names: Iterable[str]) -> str:
    listed = sorted(names)
    more = f" and {len(listed) - 3:,} more" if len(listed) > 3 else ""
    return ", ".join(listed[:3]) + more


def lack(design: Design, versions: list[Clip]) -> str:
    """What a source is missing for this design, if anything."""
    if not versions:
        return "No clips to rate"
    if design.needs_reference and not any(clip.is_reference for clip in versions):
        return "No reference clip"
    if design.anchor and all(clip.condition != design.anchor for clip in versions):
        return f"No version in the anchor condition “{design.anchor}”"
    if design.clips_per_trial == 2 and len(versions) < 2:
        return "No second version to compare"
    return ""


def complete_clips(design: Design, clips: Iterable[Clip]) -> list[Clip]:
    groups = by_content(clips).values()
    return [clip for versions in groups if not lack(design, versions) for clip in versions]


def problems(
    design: Design, sources: Collection[str], clips: list[Clip], golden: Mapping[str, float]
) -> Iterator[str]:
    if not clips:
        yield (
            "The collection has no clips of the kinds and conditions that the design asks for. "
            "Make its ladders or stutter levels, or widen the design."
        )
        return
    groups, usable = by_content(clips), complete_clips(design, clips)
    if not (design.skip_incomplete_sources and usable):
        lacking = {source: lack(design, groups.get(source, [])) for source in sources}
        for what in sorted(set(lacking.values()) - {""}):
            names = some(source for source in lacking if lacking[source] == what)
            yield f"{what} for {names}. Make those clips, or skip incomplete sources in the design."
    if unknown := set(design.conditions) - {clip.condition for clip in clips}:
        yield f"No clip has the condition {some(unknown)}. Take it out of the design."
    content_of = {clip.name: clip.content for clip in usable}
    if len(content_of) < len(usable):
        twice = [name for name, n in Counter(clip.name for clip in usable).items() if n > 1]
        yield f"Two clips share the name {some(twice)}. Choose one kind of clip in the design."
    yield from _source_problems(design, by_content(usable))
    yield from golden_problems(design, golden, content_of)


def _source_problems(design: Design, groups: Mapping[str, list[Clip]]) -> Iterator[str]:
    if design.needs_reference and (
        unclear := [name for name in groups if sum(c.is_reference for c in groups[name]) > 1]
    ):
        yield f"More than one reference for {some(unclear)}. Choose conditions with only one."
    lengths = ((name, [clip.duration for clip in groups[name]]) for name in groups)
    if design.side_by_side and (
        uneven := [name for name, s in lengths if max(s) - min(s) > MAX_LENGTH_GAP_SECONDS]
    ):
        yield (
            f"The versions of {some(uneven)} differ in length, so they cannot play in sync. "
            "Show them one after the other."
        )
    if design.protocol == "pair" and groups:
        sizes = [len(versions) for versions in groups.values()]
        if any(clip.condition == "tie" for versions in groups.values() for clip in versions):
            yield "A condition is called “tie”, which is the word for a tied answer. Rename it."
        if 0 < design.comparisons_per_source < max(sizes) - 1:
            yield (
                f"{design.comparisons_per_source} comparisons cannot connect {max(sizes)} "
                f"versions of a source. Ask for {max(sizes) - 1} or more."
            )
        if sum(size * (size - 1) // 2 for size in sizes) > MAX_PAIRS:
            yield f"The study has over {MAX_PAIRS:,} pairs. Choose fewer conditions or sources."


def golden_problems(
    design: Design, golden: Mapping[str, float], content_of: Mapping[str, str]
) -> Iterator[str]:
    scale = design.scale
    if unknown := golden.keys() - content_of.keys():
        yield f"The study has no clip {some(unknown)}. Name golden clips as source/condition."
    elif design.protocol == "pair":
        if golden and not any(golden_pairs(golden, content_of)):
            yield "No two golden clips make a pair. Give two versions of a source different scores."
    elif outside := [name for name in golden if not scale.low <= golden[name] <= scale.high]:
        yield (
            f"The golden score of {some(outside)} is off the scale. "
            f"Give one from {scale.low:g} to {scale.high:g}."
        )

"""From a design and its clips to the items of a plan: each a clip or a pair, with a target."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations, pairwise
from random import Random
from typing import NamedTuple

from studies.core.design import Design

# Each use takes an item's place in the queue one step along the Park-Miller generator, in SQL.
SHUFFLES = 2**31 - 1
SHUFFLE_STEP = 48_271
# Golden clips of one source make a golden pair if their scores are this share of the range apart.
CLEAR_GAP = 0.5


class Clip(NamedTuple):
    rendition_id: int
    content: str
    condition: str
    is_reference: bool
    transfer: str = "pq"
    duration: float = 0

    @property
    def name(self) -> str:
        return f"{self.content}/{self.condition}"


class NewItem(NamedTuple):
    clip: Clip
    other: Clip | None
    wanted: int
    shuffle: int


def by_content(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    groups = defaultdict(list)
    for clip in clips:
        groups[clip.content].append(clip)
    return groups


def new_items(design: Design, clips: Iterable[Clip], random: Random) -> Iterator[NewItem]:
    for versions in by_content(clips).values():
        if design.protocol == "pair":
            for (one, other), wanted in _pair_targets(design, versions, random).items():
                yield NewItem(one, other, wanted, random.randrange(1, SHUFFLES))
            continue
        # With a hidden reference a source's clips stay together, so that one rater rates them all.
        together = random.randrange(1, SHUFFLES) if design.hidden_reference else 0
        references = (clip for clip in versions if clip.is_reference)
        reference = next(references) if design.clips_per_trial == 2 else None
        for clip in versions:
            shuffle = together or random.randrange(1, SHUFFLES)
            yield NewItem(clip, reference, design.votes_per_clip, shuffle)


def _pair_targets(
    design: Design, versions: list[Clip], random: Random
) -> dict[tuple[Clip, Clip], int]:
    """Spread a source's answers evenly over its pairs. A chain comes first and connects them."""
    chain = [(min(link), max(link)) for link in pairwise(random.sample(versions, len(versions)))]
    rest = sorted(set(combinations(sorted(versions), 2)) - set(chain))
    pairs = chain + random.sample(rest, len(rest))
    each, extra = divmod(first_comparisons(design, len(versions)), len(pairs))
    return {pair: each + (index < extra) for index, pair in enumerate(pairs)}


def first_comparisons(design: Design, conditions: int) -> int:
    """What a source gets at launch: all its answers, or the round that active choice starts on."""
    budget = design.comparisons_for(conditions)
    return min(budget, 2 * conditions) if design.pairs == "active" else budget


def golden_pairs(
    golden: Mapping[str, float], content_of: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """(worse, better) for each pair of one source's golden clips that is clearly apart."""
    groups = defaultdict(list)
    for name in sorted(golden, key=golden.__getitem__):
        groups[content_of[name]].append(name)
    for names in groups.values():
        gap = CLEAR_GAP * (golden[names[-1]] - golden[names[0]])
        for worse, better in combinations(names, 2):
            if golden[better] - golden[worse] >= gap > 0:
                yield worse, better


def known_scores(
    design: Design, golden: Mapping[str, float], content_of: Mapping[str, str]
) -> Callable[[str, str | None], float | None]:
    """From the names of an item's clip and its other clip to the score expected of it, if any."""
    if design.protocol != "pair":
        return lambda clip, _: golden.get(clip)
    scores: dict[tuple[str, str | None], float] = {}
    for worse, better in golden_pairs(golden, content_of):
        scores |= {(better, worse): 1, (worse, better): -1}
    return lambda clip, other: scores.get((clip, other))

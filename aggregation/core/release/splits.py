"""Seeded splits by source."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from aggregation.core.release.options import SPLITS
from common.refusal import Refusal
from common.tables.columns import quoted


def split_sources(
    contents: Collection[str],
    seed: int = 0,
    shares: Sequence[int] = (70, 10, 20),
    twins: Iterable[tuple[str, str]] = (),
    earlier: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Each source's split. Twins share one, and a source keeps its `earlier` split.

    Twins may name sources outside `contents`, which still link the ones inside.
    """
    earlier = earlier or {}
    lacking = _sizes(len(contents), shares)
    splits: dict[str, str] = {}

    def place(group: list[str], split: str) -> None:
        splits.update(dict.fromkeys(group, split))
        lacking[split] -= len(group)

    free = []
    for group, linked in _groups(contents, twins):
        kept = {earlier[name] for name in linked if name in earlier}
        if len(kept) > 1:
            raise Refusal(
                f"{quoted(group[0])} has near duplicates that the earlier version split apart. "
                "Make a release that follows no earlier one."
            )
        if kept:
            place(group, kept.pop())
        else:
            free.append(group)
    free.sort(key=lambda group: hashlib.sha256(f"{seed}:{group[0]}".encode()).digest())
    for group in free:
        fitting = (split for split in reversed(SPLITS) if lacking[split] >= len(group))
        place(group, next(fitting, max(SPLITS, key=lacking.__getitem__)))
    return splits


def _sizes(count: int, shares: Sequence[int]) -> dict[str, int]:
    """Every split that has a share gets a source, if there are enough."""
    sizes = {split: count * share // 100 for split, share in zip(SPLITS, shares, strict=True)}
    share_of = dict(zip(SPLITS, shares, strict=True))
    while sum(sizes.values()) < count:
        sizes[max(SPLITS, key=lambda split: count * share_of[split] - 100 * sizes[split])] += 1
    for split in ("train", "test", "val"):
        largest = max(SPLITS, key=sizes.__getitem__)
        if share_of[split] and not sizes[split] and sizes[largest] > 1:
            sizes[split], sizes[largest] = 1, sizes[largest] - 1
    return sizes


def _groups(
    contents: Collection[str], twins: Iterable[tuple[str, str]]
) -> list[tuple[list[str], set[str]]]:
    """Each group's sources, and all the names that are linked to them."""
    # scipy has a DisjointSet, but importing it would take a third of a small command's time.
    linked = {name: {name} for name in contents}
    for pair in twins:
        smaller, larger = sorted((linked.setdefault(name, {name}) for name in pair), key=len)
        if smaller is not larger:
            larger |= smaller
            linked.update(dict.fromkeys(smaller, larger))
    groups = defaultdict(list)
    for name in sorted(contents):
        groups[id(linked[name])].append(name)
    return [(group, linked[group[0]]) for group in groups.values()]

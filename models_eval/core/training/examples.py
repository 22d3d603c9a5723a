"""Choosing among a split's examples."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from models_eval.core.training.data import Example

Item = TypeVar("Item")


def sample(items: Sequence[Item], most: int, seed: int = 0) -> list[Item]:
    """At random, because a regular stride could fall on one condition every time."""
    return [items[place] for place in np.random.default_rng(seed).permutation(len(items))[:most]]


def versions_by_source(examples: Sequence[Example]) -> list[list[Example]]:
    """The versions of each source, or of each excerpt where a release has that column."""
    groups: dict[tuple[str, str], list[Example]] = {}
    for example in examples:
        groups.setdefault((example.content, example.columns.get("excerpt", "")), []).append(example)
    return list(groups.values())


def best_versions(examples: Sequence[Example]) -> list[Example]:
    """One for each source."""
    return [max(some, key=lambda one: one.score or 0) for some in versions_by_source(examples)]

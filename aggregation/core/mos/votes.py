"""The vote list as integer codes, and the shape of every method's answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from common.refusal import Refusal

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Flags = NDArray[np.bool_]

Z95 = 1.959964
BLOCK_VOTES = 16_000


@dataclass(frozen=True)
class Block:
    """All the votes of a run of stimuli or raters, few enough to stay in the cache."""

    own: slice
    other: Codes
    score: Floats
    n: Codes
    starts: Codes

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def per_vote(self, values: NDArray) -> NDArray:
        return np.repeat(values, self.n)


@dataclass(frozen=True)
class Votes:
    """One entry for each vote, ordered by stimulus. Codes index the sorted names."""

    rater: Codes
    score: Floats
    raters: pd.Index
    stimuli: pd.DataFrame  # stimulus, and content and condition where the table has them
    rater_n: Codes
    stimulus_n: Codes
    scale: tuple[float, float] | None = None

    @cached_property
    def stimulus(self) -> Codes:
        return self.per_vote(np.arange(len(self.stimuli)))

    @cached_property
    def standard_units(self) -> tuple[float, float]:
        """The votes' mean, and their standard deviation, which is exactly 0 if all are equal."""
        centre = float(self.score.mean())
        squares = sum(((block.score - centre) ** 2).sum() for block in self.blocks())
        return centre, float(np.sqrt(squares / len(self.score))) if np.ptp(self.score) else 0.0

    @property
    def starts(self) -> Codes:
        return np.cumsum(self.stimulus_n) - self.stimulus_n

    def per_vote(self, values: NDArray) -> NDArray:
        return np.repeat(values, self.stimulus_n)

    def blocks(self) -> list[Block]:
        """Runs of stimuli, with each vote's rater."""
        return _blocks(self.stimulus_n, self.rater, self.score)

    def rater_blocks(self) -> list[Block]:
        """Runs of raters, with each vote's stimulus."""
        order = _stable_order(self.rater)
        score = self.score[order]
        stimulus = self.per_vote(np.arange(len(self.stimuli), dtype=np.int32))
        return _blocks(self.rater_n, _taken_into(order, stimulus), score)

    def sum_by_rater(self, values: NDArray) -> Floats:
        return sum_by(self.rater, values, len(self.raters))

    def sum_by_stimulus(self, values: NDArray) -> Floats:
        return np.add.reduceat(values, self.starts, dtype=float)

    def mean_by_rater(self, values: NDArray) -> Floats:
        return self.sum_by_rater(values) / self.rater_n

    def mean_by_stimulus(self, values: NDArray) -> Floats:
        return self.sum_by_stimulus(values) / self.stimulus_n

    def spread_by_rater(self, values: Floats) -> Floats:
        return np.sqrt(self.mean_by_rater((values - self.mean_by_rater(values)[self.rater]) ** 2))


@dataclass
class Fit:
    """Scores in the order of `Votes.stimuli`, and rater figures in that of `Votes.raters`."""

    score: Floats
    low: Floats
    high: Floats
    n: Codes
    bias: Floats
    inconsistency: Floats
    reasons: NDArray[np.str_] | None = None  # why each rater was left out; "" for those kept
    rater_columns: dict[str, Floats] = field(default_factory=dict)
    stimulus_columns: dict[str, Floats] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _blocks(n: Codes, other: Codes, score: Floats) -> list[Block]:
    edges = np.concatenate([[0], np.cumsum(n)])
    firsts = np.unique(np.searchsorted(edges, range(0, len(score), BLOCK_VOTES), "right") - 1)
    blocks = []
    for first, last in pairwise([*firsts, len(n)]):
        rows, own = slice(edges[first], edges[last]), slice(first, last)
        blocks.append(Block(own, other[rows], score[rows], n[own], edges[own] - edges[first]))
    return blocks


def _slices(size: int) -> Iterator[slice]:
    """Past some millions of votes, a temporary array costs more in fresh memory than in sums."""
    return (slice(start, min(start + BLOCK_VOTES, size)) for start in range(0, size, BLOCK_VOTES))


def _stable_order(codes: NDArray) -> Codes:
    """Sorting one packed key is several times quicker than argsort on millions of votes."""
    order = np.arange(len(codes))
    for rows in _slices(len(codes)):
        order[rows] |= codes[rows].astype(np.intp) << 32
    order.sort()
    order &= 0xFFFFFFFF
    return order


def _taken_into(order: Codes, values: NDArray) -> Codes:
    """`values[order]`, written over `order`."""
    for rows in _slices(len(order)):
        order[rows] = values[order[rows]]
    return order


def sum_by(group: Codes, values: NDArray, groups: int) -> Floats:
    return np.bincount(group, values, groups).astype(float, copy=False)


def linked_groups(size: int, first: Codes, second: Codes) -> Codes:
    """For each item, the lowest item that a chain of pairs links it to."""
    group, step = np.arange(size), max(4 * size, BLOCK_VOTES)
    for start in range(0, len(first), step):
        a, b = first[start : start + step], second[start : start + step]
        while (group[a] != group[b]).any():
            a, b = group[a], group[b]
            np.minimum.at(group, np.maximum(a, b), np.minimum(a, b))
            while (group[group] != group).any():
                group = group[group]
        if not group.any():
            break
    return group


def require_columns(table: pd.DataFrame, columns: tuple[str, ...]) -> None:
    if absent := [name for name in columns if name not in table.columns]:
        raise Refusal(f"The table has no column {absent[0]!r}. It needs {', '.join(columns)}.")
    if table.empty:
        raise Refusal("The table has no votes. Collect or import some first.")


def _codes(column: pd.Series) -> tuple[NDArray, pd.Index]:
    if isinstance(column.array, pd.Categorical):
        return column.array.codes, column.array.categories
    return pd.factorize(column)


def encode_names(column: pd.Series, dtype: type = np.intp) -> tuple[NDArray, pd.Index]:
    """Codes and sorted names, whatever the order of the rows or of a categorical's categories."""
    codes, found = _codes(column)
    if (codes < 0).any():
        row = int(np.argmin(codes)) + 1
        raise Refusal(f"Vote {row} has no {column.name}. Fill it in or remove the row.")
    used = np.zeros(len(found), dtype=bool)
    ranks: NDArray = np.zeros(len(found), dtype=dtype)
    used[codes] = True
    ranks[used], names = pd.factorize(pd.Index(np.asarray(found[used])), sort=True)
    return ranks[codes], pd.Index(names)


def encode(table: pd.DataFrame, scale: tuple[float, float] | None = None) -> Votes:
    require_columns(table, ("rater", "stimulus", "score"))
    score = checked_scores(table["score"], scale)
    rater, raters = encode_names(table["rater"], np.int32)
    stimulus, names = encode_names(table["stimulus"], np.int32)
    stimuli = pd.DataFrame({"stimulus": names})
    for label in ("content", "condition"):
        if label in table.columns:
            stimuli[label] = _label_of_stimuli(table[label], stimulus, names)
    if "content" in stimuli:
        stimuli["content"] = stimuli["content"].mask(stimuli["content"] == "")
    order = _stable_order(stimulus)
    score, rater = score[order], _taken_into(order, rater)
    stimulus_n = np.zeros(len(names), dtype=np.intp)
    np.add.at(stimulus_n, stimulus, 1)
    return Votes(rater, score, raters, stimuli, np.bincount(rater), stimulus_n, scale)


def checked_scores(column: pd.Series, scale: tuple[float, float] | None = None) -> Floats:
    numbers = column if column.dtype == float else pd.to_numeric(column, errors="coerce")
    score = numbers.to_numpy(dtype=float, na_value=np.nan)
    if not (finite := np.isfinite(score)).all():
        row = int(np.argmin(finite))
        raise Refusal(
            f"Vote {row + 1} has the score {str(column.iloc[row])!r}, which is not a number. "
            "Correct it or remove the row."
        )
    if scale and (outside := (score < scale[0]) | (score > scale[1])).any():
        row = int(np.argmax(outside))
        raise Refusal(
            f"Vote {row + 1} has the score {score[row]:g}, outside the scale {scale[0]:g} to "
            f"{scale[1]:g}. Correct the vote or the scale."
        )
    return score


def _label_of_stimuli(column: pd.Series, stimulus: NDArray, names: pd.Index) -> NDArray:
    codes, labels = _codes(column)
    of_stimulus = np.empty(len(names), dtype=codes.dtype)
    of_stimulus[stimulus] = codes
    for rows in _slices(len(codes)):
        if (differs := of_stimulus.take(stimulus[rows]) != codes[rows]).any():
            raise Refusal(
                f"The stimulus {str(names[stimulus[rows][differs][0]])!r} has more than one "
                f"{column.name}. Give each clip a name of its own."
            )
    return np.asarray(pd.Categorical.from_codes(of_stimulus, labels))

"""Which pairs to ask next."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from aggregation.core.jod.answers import encode, winners_lead
from aggregation.core.jod.posterior import posterior
from aggregation.core.jod.thurstone import SIGMA
from aggregation.core.mos.votes import Codes, Floats, linked_groups, require_columns

COLUMNS = ["rater", "content", "condition_a", "condition_b", "winner"]
CANDIDATES_PER_CONDITION = 12


def next_pairs(
    comparisons: pd.DataFrame, conditions: pd.DataFrame, size: int | None = None, seed: int = 0
) -> pd.DataFrame:
    """The next `size` pairs for each content, best first: content, condition_a, condition_b.

    `conditions` lists every content and condition on offer, and `comparisons` the answers so far,
    which may be none. The default size is one less than the content's number of conditions, which
    is enough to link them all.
    """
    require_columns(conditions, ("content", "condition"))
    offer = conditions[["content", "condition"]]
    if comparisons.empty:
        comparisons = pd.DataFrame(columns=COLUMNS)
    else:
        require_columns(comparisons, tuple(COLUMNS))
    answers = encode(comparisons, winners_lead(comparisons), offer)
    offered = pd.MultiIndex.from_frame(answers.items).isin(pd.MultiIndex.from_frame(offer))
    belief = posterior(answers, tolerance=0.03)
    groups = linked_groups(len(answers.items), answers.first, answers.second)
    random = np.random.default_rng([seed, len(comparisons)])
    batches = [np.empty((0, 2), dtype=np.intp)]
    for start, covariance in zip(answers.edges, belief.covariances, strict=False):
        # A random order breaks ties between pairs, and between the sides of a pair.
        own = random.permutation(np.flatnonzero(offered[start : start + len(covariance)]))
        if len(own) > 1:
            items, count = start + own, len(own) - 1 if size is None else size
            covariance = covariance[np.ix_(own, own)]
            batches.append(
                items[_batch(belief.mean[items], covariance, groups[items], count, random)]
            )
    a, b = random.permuted(np.concatenate(batches), axis=1).T
    content, condition = (answers.items[name].to_numpy() for name in ("content", "condition"))
    return pd.DataFrame(
        {"content": content[a], "condition_a": condition[a], "condition_b": condition[b]}
    )


def _information(difference: Floats, variance: Floats) -> Floats:
    """The precision that one answer is expected to add to a pair's difference."""
    total = SIGMA**2 + variance
    z = np.minimum(np.abs(difference) / np.sqrt(total), 30)
    tail = ndtr(-z)
    explained = np.exp(-z * z) / (2 * np.pi * tail * (1 - tail) * total)
    return explained / (1 - explained * variance)


def _of_pairs(matrix: Floats, a: Codes, b: Codes) -> Floats:
    diagonal = matrix.diagonal()
    return diagonal[a] + diagonal[b] - 2 * matrix[a, b]


def _batch(
    mean: Floats, covariance: Floats, groups: Codes, count: int, random: np.random.Generator
) -> Codes:
    """Take in turn the pair whose answer is expected to remove most of the scale's variance."""
    a, b = np.triu_indices(len(mean), 1)
    if len(a) > CANDIDATES_PER_CONDITION * len(mean):
        a, b = _shortlist(mean, covariance, a, b, random)
    variance, reach = _of_pairs(covariance, a, b), _of_pairs(covariance @ covariance, a, b)
    information = _information(mean[a] - mean[b], variance)
    covariance, groups = covariance.copy(), groups.copy()
    unlinked = len(np.unique(groups)) - 1
    chosen = np.empty(count, dtype=np.intp)
    for turn in range(count):
        gain = reach * information / (1 + information * variance)
        if unlinked:
            gain[groups[a] == groups[b]] = -1
            unlinked -= 1
        best = chosen[turn] = gain.argmax()
        groups[groups == groups[a[best]]] = groups[b[best]]
        # Count the pair as answered, so that the rest of the batch looks elsewhere.
        shift = covariance[a[best]] - covariance[b[best]]
        shift *= np.sqrt(information[best] / (1 + information[best] * variance[best]))
        echo = covariance @ shift
        moved = shift[a] - shift[b]
        reach += moved * (moved * (shift @ shift) - 2 * (echo[a] - echo[b]))
        variance -= moved**2
        covariance -= np.outer(shift, shift)
    return np.column_stack([a[chosen], b[chosen]])


def _shortlist(
    mean: Floats, covariance: Floats, a: Codes, b: Codes, random: np.random.Generator
) -> tuple[Codes, Codes]:
    """A draw of pairs that favours close ones, and a chain through all, so that all can link."""
    information = _information(mean[a] - mean[b], _of_pairs(covariance, a, b))
    priority = random.exponential(size=len(a)) / (information**2 + 1e-300)
    priority[b == a + 1] = 0
    kept = np.argpartition(priority, CANDIDATES_PER_CONDITION * len(mean))
    kept = random.permutation(kept[: CANDIDATES_PER_CONDITION * len(mean)])
    return a[kept], b[kept]

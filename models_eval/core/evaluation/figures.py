"""A model's figures, with their spread over resampled sources."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from models_eval.core.evaluation import metrics
from models_eval.core.evaluation.labels import Labels
from models_eval.core.evaluation.logistic import fitted

BOOTSTRAPS = 1000
LEVEL = 0.05
# A smaller difference is rounding.
TIE = 1e-9
MAIN = ("srcc", "krcc", "plcc", "rmse")
# Resamples are worked on in batches that fit the processor's cache.
CELLS_AT_ONCE = 150_000

# From how often each resample holds each source, to the figure in each resample.
Measure = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Figures:
    values: dict[str, float]
    draws: dict[str, np.ndarray]
    mapped: np.ndarray
    sources: int

    def interval(self, name: str) -> tuple[float, float] | None:
        """Hesterberg's expanded percentiles: plain ones are too narrow with few sources."""
        from scipy.special import ndtr, stdtrit

        if not len(self.draws[name]):
            return None
        tail = ndtr(_widening(self.sources) * stdtrit(self.sources - 1, LEVEL / 2))
        low, high = np.quantile(self.draws[name], [tail, 1 - tail])
        return float(low), float(high)


def measure(
    predictions: np.ndarray,
    labels: Labels,
    bootstraps: int = BOOTSTRAPS,
    seed: int = 0,
    mapped: np.ndarray | None = None,
) -> Figures:
    """The same labels and seed give the same resamples, so two models' draws are paired.

    The logistic is fitted once, to all the clips, unless its result is given as `mapped`.
    """
    x, y = labels.comparable(predictions), labels.comparable(labels.scores)
    mapped = fitted(x, y) if mapped is None else mapped
    ranked = _mean_of_sources if labels.within else _pooled
    measures = {
        "srcc": ranked(metrics.spearman, predictions, labels.scores, labels),
        "krcc": ranked(metrics.kendall, predictions, labels.scores, labels),
        "plcc": _pooled(metrics.pearson, mapped, y, labels),
        "rmse": _pooled(metrics.rms_error, mapped, y, labels),
        "plcc_raw": _pooled(metrics.pearson, x, y, labels),
        "rmse_raw": _pooled(metrics.rms_error, x, y, labels),
    }
    sources = labels.source_count
    batches = [
        [one(counts) for one in measures.values()]
        for counts in _resamples(labels, bootstraps if sources > 1 else 0, seed)
    ]
    draws = np.hstack(batches) if batches else np.empty((len(measures), 0))
    return Figures(
        {name: float(one(metrics.once(sources))[0]) for name, one in measures.items()},
        dict(zip(measures, draws, strict=True)),
        mapped,
        sources,
    )


def p_value(difference: float, draws: np.ndarray, other: np.ndarray, sources: int) -> float:
    """Two-sided: Student's t on the difference over its paired bootstrap error."""
    from scipy.special import stdtr

    if len(draws) < 2 or abs(difference) < TIE:
        return 1.0
    error = max(np.std(draws - other, ddof=1) * _widening(sources), 1e-12)
    # However steady the gap, a coin favours one model in every source this often.
    by_chance = 0.5 ** (sources - 1) if error <= 1e-6 else 0.0
    return max(float(2 * stdtr(sources - 1, -abs(difference) / error)), by_chance)


def tied_ranks(values: Sequence[float], draws: Sequence[np.ndarray], sources: int) -> list[int]:
    """For values in falling order. Each shares a rank until one is significantly below its head.

    One source allows no test, so there only equal values share a rank.
    """
    ranks, head = [], 0
    for place, value in enumerate(values):
        gap = values[head] - value
        if p_value(gap, draws[head], draws[place], sources) < LEVEL or (sources == 1 and gap > TIE):
            head = place
        ranks.append(head + 1)
    return ranks


def _widening(sources: int) -> float:
    return (sources / (sources - 1)) ** 0.5


def _resamples(labels: Labels, count: int, seed: int) -> Iterator[np.ndarray]:
    # Boards store draws to pair with later ones, and only RandomState's stream is frozen.
    random, sources = np.random.RandomState(seed), labels.source_count
    batch = max(CELLS_AT_ONCE // len(labels), 16)
    for done in range(0, count, batch):
        drawn = random.randint(sources, size=(min(batch, count - done), sources))
        yield np.array([np.bincount(row, minlength=sources) for row in drawn], float)


def _pooled(
    metric: Callable[..., np.ndarray], x: np.ndarray, y: np.ndarray, labels: Labels
) -> Measure:
    return lambda counts: metric(x, y, counts.take(labels.sources, axis=1))


def _mean_of_sources(
    metric: Callable[..., np.ndarray], x: np.ndarray, y: np.ndarray, labels: Labels
) -> Measure:
    sources = [labels.sources[rows[0]] for rows in labels.groups]
    each = np.array(
        [metric(x[rows], y[rows], metrics.once(len(rows)))[0] for rows in labels.groups]
    )
    return lambda counts: counts[:, sources] @ each / counts[:, sources].sum(axis=1).clip(1)

"""What the labels' own uncertainty says: Krasula's analysis and the noise ceiling."""

import numpy as np

from models_eval.core.evaluation import metrics
from models_eval.core.evaluation.figures import MAIN, measure
from models_eval.core.evaluation.labels import Labels

MOST_PAIRS = 200_000
# Krasula et al. call a pair different when the normal CDF of its z-score passes 0.95.
DIFFERENT_Z = 1.6449
# Enough simulated clips, over all rounds, to settle a ceiling's second decimal.
CEILING_CLIPS, CEILING_ROUNDS = 5000, 100


def krasula(predictions: np.ndarray, labels: Labels) -> dict[str, float | None] | None:
    """Does the model tell different pairs from similar ones, and the better from the worse?

    Krasula, Fliegel, Le Callet and Klíma, QoMEX 2016. None if the labels have no errors.
    """
    if labels.errors is None:
        return None
    a, b = _pairs(labels)
    error = np.hypot(labels.errors[a], labels.errors[b])
    a, b, error = (values[np.isfinite(error)] for values in (a, b, error))
    gap, predicted = labels.scores[a] - labels.scores[b], predictions[a] - predictions[b]
    different = np.abs(gap) > DIFFERENT_Z * error
    lead = (predicted * np.sign(gap))[different]
    return {
        "pairs": len(gap),
        "different": len(lead),
        "auc_different": _auc(np.abs(lead), np.abs(predicted[~different])),
        "auc_better": _auc(lead, -lead),
        "correct": float((np.sign(lead).mean() + 1) / 2) if len(lead) else None,
    }


def ceiling(labels: Labels) -> dict[str, float] | None:
    """What a model that knew each true score would reach against labels as noisy as these.

    The labels, shrunk to the variance that is not noise, stand in for the truth.
    """
    if labels.errors is None:
        return None
    typical = np.sqrt(np.nanmean(labels.errors**2))
    errors = np.where(np.isfinite(labels.errors), labels.errors, typical)
    scores = labels.comparable(labels.scores)
    # Not the usual seed 0, whose stream may be the very one that made simulated labels.
    random = np.random.default_rng(list(b"ceiling"))
    noises = [
        labels.comparable(random.normal(0, np.abs(errors)))
        for _ in range(min(CEILING_CLIPS // len(labels) + 1, CEILING_ROUNDS))
    ]
    truth = scores * np.sqrt(max(1 - np.mean(np.square(noises)) / scores.var(), 0))
    rounds = [
        measure(
            truth,
            Labels(labels.names, truth + noise, labels.contents, within=labels.within),
            bootstraps=0,
            mapped=truth,
        ).values
        for noise in noises
    ]
    return {name: float(np.mean([values[name] for values in rounds])) for name in MAIN}


def _pairs(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Every pair that can be compared, or a seeded sample if there are too many."""
    total = sum(len(rows) * (len(rows) - 1) // 2 for rows in labels.groups)
    random, pairs = np.random.default_rng(0), []
    for rows in labels.groups:
        size = len(rows)
        if total <= MOST_PAIRS:
            first, second = np.triu_indices(size, 1)
        else:
            first = random.integers(size, size=-(-size * (size - 1) * MOST_PAIRS // (2 * total)))
            second = (first + random.integers(1, size, size=len(first))) % size
        pairs.append((rows[first], rows[second]))
    a, b = np.hstack(pairs)
    return a, b


def _auc(positive: np.ndarray, negative: np.ndarray) -> float | None:
    if not (len(positive) and len(negative)):
        return None
    both = np.concatenate([positive, negative])
    ranks = metrics.centred_ranks(both, metrics.once(len(both)))[0]
    return float(0.5 + ranks[: len(positive)].mean() / len(negative))

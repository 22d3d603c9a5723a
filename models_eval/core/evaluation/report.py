"""Everything that is said of one model, as plain values that JSON can hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from models_eval.core.evaluation.figures import BOOTSTRAPS, LEVEL, MAIN, Figures, measure, p_value
from models_eval.core.evaluation.labels import FEWEST, Labels
from models_eval.core.evaluation.logistic import PARAMETERS
from models_eval.core.evaluation.noise import krasula

FEW_CLIPS, FEW_SOURCES = 50, 10
MOST_SLICES = 60
TITLES = {
    "srcc": "SRCC",
    "krcc": "KRCC",
    "plcc": "PLCC",
    "rmse": "RMSE",
    "plcc_raw": "PLCC, raw",
    "rmse_raw": "RMSE, raw",
}


@dataclass(frozen=True)
class Evaluation:
    figures: Figures
    report: dict[str, Any]


def evaluate(
    predictions: np.ndarray,
    labels: Labels,
    *,
    lower_is_better: bool = False,
    bootstraps: int = BOOTSTRAPS,
    seed: int = 0,
) -> Evaluation:
    """`predictions` are finite, and in the order of the labels."""
    labels.check()
    predictions = -predictions if lower_is_better else predictions
    figures = measure(predictions, labels, bootstraps, seed)
    report: dict[str, Any] = {
        "n": len(labels),
        "sources": labels.source_count,
        **figures.values,
        "intervals": {name: figures.interval(name) for name in figures.values},
        "within_source": labels.within,
        "krasula": krasula(predictions, labels),
        "slices": {
            key: _slices(values, predictions, figures.mapped, labels)
            for key, values in labels.slices.items()
            if 1 < len(set(values)) <= MOST_SLICES
        },
        "warnings": _warnings(predictions, figures, labels),
    }
    if lower_is_better:
        report["rmse_raw"] = report["intervals"]["rmse_raw"] = None
    return Evaluation(figures, report)


def compare(first: Figures, second: Figures) -> dict[str, dict[str, Any]]:
    """First less second. A correlation counts by its strength, whichever way the model points."""
    signs = [np.sign(one.values["srcc"]) or 1 for one in (first, second)]
    found = {}
    for name in MAIN:
        a, b = signs if name in ("srcc", "krcc") else (1, 1)
        difference = float(a * first.values[name] - b * second.values[name])
        p = p_value(difference, a * first.draws[name], b * second.draws[name], first.sources)
        found[name] = {"difference": difference, "p": p, "significant": p < LEVEL}
    return found


def cautions(clips: int, sources: int) -> list[str]:
    found = []
    if clips <= PARAMETERS:
        found.append(f"With only {clips} clips, PLCC and RMSE are after a line, not the logistic.")
    elif clips < FEW_CLIPS:
        found.append(f"With only {clips} clips, the logistic fit flatters PLCC and RMSE.")
    if sources == 1:
        found.append(
            "All clips come from one source, so there are no intervals, and no gap is tested."
        )
    elif sources < FEW_SOURCES:
        found.append(f"With only {sources} sources, the intervals and tests are rough.")
    return found


def _slices(
    values: np.ndarray, predictions: np.ndarray, mapped: np.ndarray, labels: Labels
) -> list[dict[str, Any]]:
    rows = []
    for value in sorted(set(values)):
        chosen = values == value
        part = labels.where(chosen)
        found: dict[str, float] = {}
        if len(part) >= FEWEST and part.groups:
            fit = part.comparable(mapped[chosen])
            found = measure(predictions[chosen], part, bootstraps=0, mapped=fit).values
        rows.append({"value": value, "n": len(part)} | {name: found.get(name) for name in TITLES})
    return rows


def _warnings(predictions: np.ndarray, figures: Figures, labels: Labels) -> list[str]:
    found = []
    if not any(np.ptp(predictions[rows]) for rows in labels.groups):
        found.append("The predictions are constant and order nothing, so each correlation is 0.")
    elif figures.values["srcc"] < 0:
        found.append(
            "The predictions fall as the labels rise. If lower is better for this metric, "
            "say so to turn the signs. The fitted PLCC and RMSE hold either way."
        )
    if labels.within and (flat := labels.source_count - len(labels.groups)):
        found.append(f"Sources left out of SRCC and KRCC because their labels do not vary: {flat}.")
    return found + cautions(len(labels), labels.source_count)

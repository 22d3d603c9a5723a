"""A model's predictions against the labels."""

from typing import Any

import numpy as np

from models_eval.core.evaluation.labels import Labels
from models_eval.core.evaluation.metrics import standardised
from portal.charts import Series, chart

CURVE_POINTS = 200


def scatter(
    predictions: np.ndarray, mapped: np.ndarray, labels: Labels, manifest: dict[str, Any]
) -> str:
    x, y = labels.comparable(predictions), labels.comparable(labels.scores)
    centred = ", less the source's mean" if labels.within else ""
    x_label, size, spread = f"Prediction{centred}", np.abs(x).max(), np.ptp(x)
    # Ticks have four digits, and could not tell such values apart.
    if size and not (1e-9 < size < 1e9 and (spread == 0 or spread > size / 100)):
        x, x_label = standardised(x), f"Standardised prediction{centred}"
    along = np.argsort(x)[np.linspace(0, len(x) - 1, CURVE_POINTS).astype(int)]
    return chart(
        [Series(x, y, "Test clips"), Series(x[along], mapped[along], "Logistic fit", "line")],
        title="Simulated labels against predictions"
        if manifest.get("simulated")
        else "Labels against predictions",
        x_label=x_label,
        y_label=f"{manifest.get('unit') or 'Score'}{centred}",
    )

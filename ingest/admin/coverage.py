"""Plots of how a collection spreads over the descriptors."""

from typing import Any

from ingest.core.descriptors import DESCRIPTORS
from portal.charts import Series, Svg, chart

PLOTS = [
    ("Light", "peak_luminance", "mean_luminance"),
    ("Detail and motion", "si", "ti"),
    ("Colour", "mean_saturation", "outside_bt709"),
    ("Highlights and mid-tones", "highlight_share", "midtone_contrast"),
    ("Shadows", "mean_luminance", "shadow_variance"),
]
LOGARITHMIC = ("peak_luminance", "mean_luminance")


def coverage_charts(rows: list[dict[str, Any]]) -> list[Svg]:
    """`rows` are the sources' descriptors."""
    return [
        chart(
            [Series(_values(rows, x), _values(rows, y))],
            title=title,
            x_label=_label(x),
            y_label=_label(y),
            log_x=x in LOGARITHMIC,
        )
        for title, x, y in PLOTS
    ]


def _values(rows: list[dict[str, Any]], key: str) -> list[float]:
    scale = 100 if DESCRIPTORS[key].unit == "share" else 1
    return [scale * row.get(key, float("nan")) for row in rows]


def _label(key: str) -> str:
    label, unit = DESCRIPTORS[key]
    return f"{label} ({'%' if unit == 'share' else unit})" if unit else label

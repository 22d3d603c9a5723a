"""The points of the public page's plots. They are drawn from the public tables alone."""

from typing import Any

import numpy as np
import pandas as pd

from aggregation.core.release.contents import Contents

MOST_RANKED, MOST_POINTS, MOST_CONDITIONS = 80, 800, 30
MEAN, PEAK = "Mean luminance (nits)", "Peak luminance (nits)"


def plots_of(contents: Contents) -> dict[str, Any]:
    """`charts` are arguments for `portal.charts`, and `conditions` are the rows of a table."""
    scored = contents.stimuli.dropna(subset="score").sort_values(["score", "stimulus"])
    if scored.empty:
        return {}
    unit = contents.manifest["unit"] + " (simulated raters)" * contents.manifest["simulated"]
    counts, edges = np.histogram(scored["score"], bins=int(np.clip(len(scored) ** 0.5, 5, 30)))
    bars = {"x": (edges[1:] + edges[:-1]) / 2, "y": counts}
    ranked = _thinned(scored.assign(rank=np.arange(1, len(scored) + 1)), MOST_RANKED)
    dots = {"x": ranked["rank"], "y": ranked["score"]}
    if ranked["ci_low"].notna().any():
        dots["low"] = ranked["ci_low"].fillna(ranked["score"])
        dots["high"] = ranked["ci_high"].fillna(ranked["score"])
    title = "Scores in order" + ", with 95% intervals" * ("low" in dots)
    charts = [
        _chart("Distribution of scores", unit, "Clips", bars, style="bars"),
        _chart(title, "Rank", unit, dots),
    ]
    sources = contents.others["sources"]
    for table, x, y, *labels in [
        (scored, "achieved_kbps", "score", "Score and bitrate", "kbit/s", unit),
        (sources, "si", "ti", "Detail and motion of the sources", "SI", "TI"),
        (sources, "mean_luminance", "peak_luminance", "Light of the sources", MEAN, PEAK),
    ]:
        if len(rows := _thinned(table.reindex(columns=[x, y]).dropna(), MOST_POINTS)):
            chart = _chart(labels[0], labels[1], labels[2], {"x": rows[x], "y": rows[y]})
            charts.append(chart | {"log_x": x == "achieved_kbps"})
    means = scored.groupby("condition")["score"].agg(["size", "mean", "min", "max"])
    means = means.sort_values("mean") if 1 < len(means) <= MOST_CONDITIONS else means[:0]
    return {"charts": charts, "conditions": means.reset_index().to_dict("records")}


def _thinned(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    return rows.iloc[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def _chart(
    title: str, x_label: str, y_label: str, points: dict[str, Any], style: str = "points"
) -> dict[str, Any]:
    series = {key: [float(value) for value in values] for key, values in points.items()}
    labels = {"title": title, "x_label": x_label, "y_label": y_label}
    return {**labels, "series": {**series, "style": style}}

"""A run's history, thinned to a few hundred points, and its charts."""

from collections import defaultdict
from statistics import fmean

from models_eval.core.training.folder import Record
from portal.charts import Series, Svg, chart

POINTS_IN_A_CURVE = 120

# For each chart's title, each stage's points of (step of the run, value).
Curves = dict[str, dict[str, list[list[float]]]]


def curves_of(history: list[Record]) -> Curves:
    """The loss and each validation figure. Neighbouring steps are averaged."""
    points: Curves = defaultdict(lambda: defaultdict(list))
    for record in history:
        figures = {f"Validation: {name}": value for name, value in record.get("val", {}).items()}
        if "loss" in record.get("train", {}):
            figures["Loss"] = record["train"]["loss"]
        for title, value in figures.items():
            points[title][record["stage"]].append([record["done"], value])
    return {
        title: {stage: _thinned(curve) for stage, curve in stages.items()}
        for title, stages in points.items()
    }


def charts_of(curves: Curves) -> list[Svg]:
    # PostgreSQL does not keep the order of a JSON object's keys.
    starts = {stage: points[0][0] for stages in curves.values() for stage, points in stages.items()}
    charts = []
    for title, stages in sorted(curves.items()):
        # Every chart lists every stage, so that a stage keeps its colour.
        lines = {stage: stages.get(stage, []) for stage in sorted(starts, key=starts.__getitem__)}
        series = [
            Series([x for x, _ in line], [y for _, y in line], stage if line else "", "line")
            for stage, line in lines.items()
        ]
        charts.append(chart(series, title=title, x_label="Step", y_label=title.split(": ")[-1]))
    return charts


def _thinned(points: list[list[float]]) -> list[list[float]]:
    size = -(-len(points) // POINTS_IN_A_CURVE)
    groups = (points[start : start + size] for start in range(0, len(points), size))
    return [[group[-1][0], round(fmean(y for _, y in group), 5)] for group in groups]

"""The report's charts."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from aggregation.core.report.context import Context
from aggregation.core.scaling import Scaled
from portal.charts import COLOURS, Series, Svg, chart

SHOWN_SOURCES = 12
BITRATE = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([km])(?:bps|b)?(?![a-z\d])", re.IGNORECASE)
SMALLEST_KBPS = 17  # "4K" and "8K" are sizes of picture.


def score_distribution(scaled: Scaled) -> Svg:
    scores = scaled.stimuli["score"].dropna()
    counts, edges = np.histogram(scores, bins=int(np.clip(np.sqrt(len(scores)) * 1.5, 5, 40)))
    bars = Series((edges[:-1] + edges[1:]) / 2, counts, style="bars")
    return chart([bars], title="Score distribution", x_label=scaled.recipe.unit, y_label="Clips")


def rater_chart(scaled: Scaled) -> Svg:
    raters = scaled.raters
    if scaled.recipe.paired:
        x, y, title = "agreement", "misfit", "Raters: agreement with the scale, and misfit"
    else:
        x, y, title = "bias", "inconsistency", "Raters: bias against inconsistency"
    groups = {"Counted": raters[~raters["excluded"]], "Excluded": raters[raters["excluded"]]}
    series = [Series(rows[x], rows[y], name) for name, rows in groups.items() if len(rows)]
    return chart(series, title=title, x_label=x.capitalize(), y_label=y.capitalize())


def with_bitrates(scaled: Scaled, context: Context) -> pd.DataFrame:
    """The scored stimuli whose bitrate is known, or is in their name as in 720p_500k."""
    stimuli = scaled.stimuli.dropna(subset="score")
    stimuli = stimuli.assign(content=stimuli.get("content", "All clips"))
    names = stimuli.get("condition", stimuli["stimulus"]).astype(str)
    parsed = {name: _split_bitrate(name) for name in names.unique()}
    named = [parsed[name] for name in names.tolist()]
    stimuli = stimuli.assign(
        kbps=stimuli["stimulus"].map(dict(context.kbps)) if context.kbps else [n[0] for n in named],
        family=[
            family.replace(str(content), "").strip("_-. ")
            for (_, family), content in zip(named, stimuli["content"].tolist(), strict=True)
        ],
    )
    return stimuli[stimuli["kbps"] > 0]


def _split_bitrate(name: str) -> tuple[float, str]:
    for found in reversed(list(BITRATE.finditer(name))):
        kbps = float(found[1]) * (1000 if found[2] in "mM" else 1)
        if kbps >= SMALLEST_KBPS:
            rest = name[: found.start()].rstrip("_-. ") + name[found.end() :]
            return kbps, re.sub(r"\.[a-z]\w{1,3}$", "", rest)
    return np.nan, name


def rate_quality_curves(rated: pd.DataFrame, unit: str) -> Iterator[Svg]:
    """The mean curve, then the curves of sources that range from the lowest scored to the best."""
    means = rated.groupby("content", observed=True)["score"].mean().sort_values()
    if len(means) > 1 and "condition" in rated:
        rungs = rated.groupby("condition", observed=True).agg(
            kbps=("kbps", "median"),
            family=("family", "first"),
            score=("score", "mean"),
            ci_low=("ci_low", "mean"),
            ci_high=("ci_high", "mean"),
        )
        yield _curve(rungs, "Mean of all sources, with the mean interval", unit)
    for content in means.index[evenly(len(means), SHOWN_SOURCES)]:
        yield _curve(rated[rated["content"] == content], str(content)[:60], unit)


def evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _curve(clips: pd.DataFrame, title: str, unit: str) -> Svg:
    clips = clips.sort_values("kbps")
    families = clips["family"].nunique()
    separate = 1 < families <= len(COLOURS) and len(clips) >= 2 * families
    series = [
        Series(
            rows["kbps"],
            rows["score"],
            str(name),
            "line" if rows["kbps"].is_unique else "points",
            rows["ci_low"],
            rows["ci_high"],
        )
        for name, rows in (clips.groupby("family") if separate else [("", clips)])
    ]
    return chart(series, title=title, x_label="Bitrate (kbit/s)", y_label=unit, log_x=True)


def ranked_scores(scaled: Scaled) -> Svg:
    ranked = scaled.stimuli.dropna(subset="score").sort_values("score")
    places = evenly(len(ranked), 200)
    shown = ranked.iloc[places]
    series = Series(places + 1, shown["score"], low=shown["ci_low"], high=shown["ci_high"])
    title = "Scores in order, with 95% intervals"
    return chart([series], title=title, x_label="Rank", y_label=scaled.recipe.unit)

"""Lay the report out. Every piece of users' text passes through `escape` here or in a chart."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from aggregation.core.release.wording import counted
from aggregation.core.report import plots
from aggregation.core.report.context import Context
from aggregation.core.report.halves import split_half_srcc
from aggregation.core.report.methods import mean_interval, methods_paragraph
from aggregation.core.scaling import Scaled

SHOWN_ROWS = 1000
SHOWN_CONDITIONS = 60
SIMULATED = "The raters were simulated. These are not people's opinions."


@dataclass(frozen=True)
class Report:
    body: str
    methods: str
    warnings: list[str]
    mean_interval: float | None
    split_half: float | None


def build_report(votes: pd.DataFrame, scaled: Scaled, context: Context) -> Report:
    stimuli, interval = scaled.stimuli, mean_interval(scaled)
    agreement = split_half_srcc(votes, scaled.recipe)
    halves = agreement[0] if agreement else None
    methods = methods_paragraph(votes, scaled, context, agreement)
    warnings = [*context.warnings, *scaled.warnings]
    figures = {
        "Clips": f"{len(stimuli):,}",
        "Votes": f"{len(votes):,}",
        "Raters": f"{len(scaled.raters):,}",
        "Mean width of the 95% interval": interval and f"{interval:.3g}",
        "Split-half SRCC": halves and f"{halves:.3f}",
    }
    overview = [
        plots.score_distribution(scaled),
        plots.ranked_scores(scaled),
        plots.rater_chart(scaled),
    ]
    parts = [
        *(_note(text) for text in [SIMULATED] * context.simulated + warnings),
        '<dl class="nj-figures">',
        *(f"<div><dt>{k}</dt><dd>{value}</dd></div>" for k, value in figures.items() if value),
        "</dl>",
        f"<h3>Methods</h3><p>{escape(methods)}</p>",
        f"<h3>Scores and raters</h3>{_grid(overview)}",
        *_curves(scaled, context),
        *_conditions(scaled),
        *_exclusions(scaled, context),
    ]
    return Report("\n".join(parts), methods, warnings, interval, halves)


def _note(text: str) -> str:
    return f'<p class="nj-note nj-warn">{escape(text)}</p>'


def _grid(charts: Iterable[str]) -> str:
    return f'<div class="nj-grid">{"".join(charts)}</div>'


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.2f}" if np.isfinite(value) else ""
        return escape(str(value))

    body = "".join(f"<tr>{''.join(f'<td>{cell(v)}</td>' for v in row)}</tr>" for row in rows)
    head = "".join(f"<th>{escape(text)}</th>" for text in heads)
    return f'<table class="nj-table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _curves(scaled: Scaled, context: Context) -> Iterator[str]:
    rated = plots.with_bitrates(scaled, context)
    yield "<h3>Rate-quality curves</h3>"
    if rated["kbps"].nunique() < 2:
        yield "<p>There are none: no bitrates are known, or named as in 720p_500k.</p>"
        return
    if (sources := rated["content"].nunique()) > plots.SHOWN_SOURCES:
        yield f"<p>{plots.SHOWN_SOURCES} of {sources:,} sources, from the lowest scored up.</p>"
    yield _grid(plots.rate_quality_curves(rated, scaled.recipe.unit))


def _conditions(scaled: Scaled) -> Iterator[str]:
    if "condition" not in scaled.stimuli:
        return
    scores = scaled.stimuli.groupby("condition", observed=True)["score"]
    table = scores.agg(["mean", "min", "max", "count"]).sort_values("mean", ascending=False)
    if len(table) <= SHOWN_CONDITIONS:
        heads = ["Condition", f"Mean {scaled.recipe.unit}", "Lowest", "Highest", "Clips"]
        yield "<h3>Conditions</h3>" + _table(heads, table.itertuples(name=None))
    if scaled.significance is not None:
        differing, pairs = int(scaled.significance["significant"].sum()), len(scaled.significance)
        yield f"<p>Significant differences: {differing:,} of {counted(pairs, 'pair')}.</p>"


def _exclusions(scaled: Scaled, context: Context) -> Iterator[str]:
    raters = scaled.raters
    flagged = raters[raters["excluded"] | raters.get("outlier", False)]
    rows = [
        (
            context.rater_names.get(rater, rater),
            "All votes, by the method" if excluded else "Nothing; flagged only",
            reason,
        )
        for rater, excluded, reason in flagged[["rater", "excluded", "reason"]].to_numpy()
    ]
    rows += [(rater, "One session, by screening", why) for rater, why in context.screened_out]
    yield "<h3>Who was excluded, and why</h3>"
    yield _table(["Rater", "Left out", "Why"], rows[:SHOWN_ROWS]) if rows else "<p>Nobody.</p>"
    if len(rows) > SHOWN_ROWS:
        yield f"<p>And {len(rows) - SHOWN_ROWS:,} more.</p>"

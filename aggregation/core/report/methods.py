"""The methods paragraph. It states only what the votes or the study's records show."""

import math

import pandas as pd

from aggregation.core.release.wording import counted
from aggregation.core.report.context import Context
from aggregation.core.scaling import Scaled, methods_for


def methods_paragraph(
    votes: pd.DataFrame,
    scaled: Scaled,
    context: Context,
    split_half: tuple[float, int] | None,
) -> str:
    sentences = [
        "The raters were simulated; these are not people's opinions." * context.simulated,
        context.procedure,
        _screening(context),
        _amounts(votes, scaled),
        _scaling(scaled),
        _exclusions(scaled.raters),
    ]
    if (width := mean_interval(scaled)) is not None:
        sentences.append(f"The 95% intervals are {width:.3g} wide on average.")
    if split_half is not None:
        srcc, splits = split_half
        compared = "scales" if scaled.recipe.paired else "mean votes"
        sentences.append(
            f"Over {counted(splits, 'random split')} of the raters into halves, the median SRCC "
            f"between the halves' {compared} is {srcc:.3f}."
        )
    return " ".join(filter(None, sentences))


def mean_interval(scaled: Scaled) -> float | None:
    """The mean width of the intervals, but for the anchors', which is 0 by definition."""
    stimuli = scaled.stimuli
    is_anchor = stimuli.get("condition", stimuli["stimulus"]) == scaled.recipe.anchor
    width = float((stimuli["ci_high"] - stimuli["ci_low"])[~is_anchor].mean())
    return width if math.isfinite(width) else None


def _screening(context: Context) -> str:
    if not context.sessions:
        return ""
    text = (
        f"Screening set aside {len(context.screened_out):,} of "
        f"{counted(context.sessions, 'completed session')}"
    )
    if context.overridden:
        text += f", after a researcher overrode it for {counted(context.overridden, 'session')}"
    return f"{text}."


def _amounts(votes: pd.DataFrame, scaled: Scaled) -> str:
    stimuli, paired = scaled.stimuli, scaled.recipe.paired
    clips = counted(len(stimuli), "stimulus", "stimuli")
    if "content" in stimuli:
        clips += f" from {counted(stimuli['content'].nunique(), 'source')}"
    least, most = int(stimuli["n"].min()), int(stimuli["n"].max())
    each = f"{most}" if least == most else f"{least} to {most}, median {stimuli['n'].median():g},"
    return (
        f"The analysis covers {counted(len(votes), 'comparison' if paired else 'vote')} by "
        f"{counted(len(scaled.raters), 'rater')} on {clips} ({each} for each stimulus)."
    )


def _scaling(scaled: Scaled) -> str:
    recipe = scaled.recipe
    text = (
        f"Scores ({recipe.unit}) were computed with Nitjury's method "
        f"“{recipe.method}” ({methods_for(recipe.protocol)[recipe.method]})."
    )
    if recipe.protocol == "pair":
        text += " A difference of 1 JOD is a 75% preference."
    if recipe.paired:
        origin = f"“{recipe.anchor}” at 0" if recipe.anchor else "a mean of 0"
        text += f" Each source has its own scale, with {origin}."
        if recipe.bootstrap:
            text += f" Intervals draw on {recipe.bootstrap:,} bootstrap resamples of the raters."
    if "dmos" in scaled.stimuli:
        text += (
            " DMOS is a stimulus's score less its hidden reference's, plus the top of the scale."
        )
    return text


def _exclusions(raters: pd.DataFrame) -> str:
    excluded = int(raters["excluded"].sum())
    return f"The method excluded {counted(excluded, 'rater') if excluded else 'no rater'}."

"""One entry to the right scaling for each protocol, with one shape of result."""

from dataclasses import dataclass

import pandas as pd

from aggregation.core.jod import PRIORS, JodResult, cmos, jod
from aggregation.core.mos import METHODS, mos
from common.refusal import Refusal

SCORE_COLUMNS = ["score", "ci_low", "ci_high", "n"]
LABELS = ["stimulus", "content", "condition"]
CCR_METHODS = {"least_squares": "Least squares over the graded differences"}


def methods_for(protocol: str) -> dict[str, str]:
    """Each method's name and description. The first is the default."""
    return {"pair": PRIORS, "ccr": CCR_METHODS}.get(protocol, METHODS)


@dataclass(frozen=True)
class Recipe:
    """All that, with the votes, decides the scores."""

    protocol: str = "acr"
    method: str = ""
    scale: tuple[float, float] | None = None
    reference: str | list[str] | None = None
    anchor: str | None = None
    bootstrap: int = 500
    seed: int = 0
    exclude_outliers: bool = False

    def __post_init__(self) -> None:
        methods = methods_for(self.protocol)
        object.__setattr__(self, "method", self.method or next(iter(methods)))
        if self.method not in methods:
            raise Refusal(
                f"There is no method {self.method!r} for these votes. "
                f"Choose one of {', '.join(methods)}."
            )

    @property
    def paired(self) -> bool:
        return self.protocol in ("pair", "ccr")

    @property
    def unit(self) -> str:
        if self.method == "zscore":
            return "z-score"
        return {"pair": "JOD", "ccr": "CMOS", "dcr": "DMOS"}.get(self.protocol, "MOS")


@dataclass(frozen=True)
class Scaled:
    """`stimuli` has stimulus, score, ci_low, ci_high, n and whatever else the method gives."""

    recipe: Recipe
    stimuli: pd.DataFrame
    raters: pd.DataFrame
    warnings: list[str]
    significance: pd.DataFrame | None = None


def scale_votes(votes: pd.DataFrame, recipe: Recipe) -> Scaled:
    if not recipe.paired:
        rated = mos(votes, recipe.method, recipe.scale, recipe.reference)
        return Scaled(recipe, rated.stimuli, rated.raters, rated.warnings)
    result = _compare(votes, recipe)
    stimuli = result.conditions.rename(columns={"jod": "score"})
    names = stimuli["content"].astype(str) + "/" + stimuli["condition"].astype(str)
    return Scaled(
        recipe, stimuli.assign(stimulus=names), result.raters, result.warnings, result.significance
    )


def _compare(votes: pd.DataFrame, recipe: Recipe) -> JodResult:
    options = (recipe.anchor, recipe.bootstrap, recipe.seed, recipe.exclude_outliers)
    return (
        cmos(votes, *options) if recipe.protocol == "ccr" else jod(votes, recipe.method, *options)
    )

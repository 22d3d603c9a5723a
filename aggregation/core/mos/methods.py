"""The one entry to every MOS method."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aggregation.core.mos import classic
from aggregation.core.mos.differential import differential_scores
from aggregation.core.mos.package import ambiguity
from aggregation.core.mos.pooled import pooled
from aggregation.core.mos.projection import sureal
from aggregation.core.mos.robust import robust
from aggregation.core.mos.votes import Fit, Votes, encode
from common.refusal import Refusal

_METHODS: dict[str, tuple[Callable[[Votes], Fit], str]] = {
    "robust": (robust, "SUREAL's model with priors, rater gain and a spammer mixture"),
    "pooled": (pooled, "Robust, and sharing strength across each source's conditions"),
    "sureal": (sureal, "SUREAL's model of rater bias and inconsistency (ITU-T P.910 Annex E)"),
    "mean": (classic.mean, "The plain mean of the votes"),
    "zscore": (classic.zscore, "The mean of each rater's z-scores"),
    "bt500": (classic.bt500, "The mean after ITU-R BT.500 rater screening"),
    "p913": (classic.p913, "The mean after ITU-T P.913 bias removal and rater screening"),
    "ambiguity": (ambiguity, "The sureal package's model with content ambiguity; small studies"),
}
METHODS = {name: description for name, (_, description) in _METHODS.items()}


@dataclass(frozen=True)
class MosResult:
    """Both tables are sorted by name.

    `stimuli` has stimulus, score, ci_low, ci_high (95%) and n, then content and condition if the
    votes had them. `raters` has rater, n, bias, inconsistency, excluded and reason. A method may
    add columns to either.
    """

    method: str
    stimuli: pd.DataFrame
    raters: pd.DataFrame
    warnings: list[str]


def mos(
    votes: pd.DataFrame,
    method: str = "robust",
    scale: tuple[float, float] | None = None,
    reference: str | Collection[str] | None = None,
) -> MosResult:
    """Score each stimulus from rows of rater, stimulus, score and optionally content, condition.

    A vote outside `scale` is refused, and robust intervals end at it, but no score depends on it.
    `reference` names the hidden references, as one condition or as a list of stimuli, and adds
    the columns dmos, dmos_ci_low and dmos_ci_high.
    """
    if method not in _METHODS:
        raise Refusal(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    coded = encode(votes, scale)
    fit = _METHODS[method][0](coded)
    stimuli = coded.stimuli[["stimulus"]].assign(
        score=fit.score, ci_low=fit.low, ci_high=fit.high, n=fit.n
    )
    stimuli = stimuli.join(coded.stimuli.drop(columns="stimulus")).assign(**fit.stimulus_columns)
    if reference is not None:
        top = 0 if method == "zscore" else scale[1] if scale else coded.score.max()
        stimuli = stimuli.join(differential_scores(stimuli, reference, float(top)))
        if lone := int((stimuli["dmos"].isna() & stimuli["score"].notna()).sum()):
            fit.warnings.append(f"{lone} of {len(stimuli)} stimuli have no reference, so no DMOS.")
        if not scale and method != "zscore":
            fit.warnings.append(
                f"With no stated scale, DMOS puts references at the highest vote, {top:g}."
            )
    reasons = np.full(len(coded.raters), "") if fit.reasons is None else fit.reasons
    raters = pd.DataFrame(
        {
            "rater": coded.raters,
            "n": coded.rater_n,
            "bias": fit.bias,
            "inconsistency": fit.inconsistency,
            "excluded": reasons != "",
            "reason": reasons,
            **fit.rater_columns,
        }
    )
    return MosResult(method, stimuli, raters, fit.warnings)

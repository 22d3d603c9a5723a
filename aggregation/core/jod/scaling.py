"""From a table of comparisons to each content's scale."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtr

from aggregation.core.jod.answers import Answers, encode, winners_lead
from aggregation.core.jod.content import Content, Estimate
from aggregation.core.jod.posterior import posterior
from aggregation.core.jod.raters import choice_misfit, grade_misfit, rater_table
from aggregation.core.mos.votes import Z95, Floats, checked_scores, linked_groups, require_columns
from common.refusal import Refusal

PRIORS = {
    "learned": "Thurstone case V, with a prior learned across sources",
    "none": "Thurstone case V by maximum likelihood, with no prior",
}
MAX_BOOTSTRAP = 100_000
NAMED = 5  # contents, groups or conditions in one message

_PAIR_COLUMNS = ("rater", "content", "condition_a", "condition_b")


@dataclass(frozen=True)
class JodResult:
    """The tables are sorted by name.

    conditions: content, condition, jod, ci_low, ci_high (95%), n.
    raters: rater, n, agreement, misfit, outlier, excluded, reason.
    significance: content, condition_a, condition_b, difference (a - b), p_value, significant.
    """

    conditions: pd.DataFrame
    raters: pd.DataFrame
    significance: pd.DataFrame
    warnings: list[str]
    prior_spread: float | None = None  # the learned prior's standard deviation, in JOD


def jod(
    comparisons: pd.DataFrame,
    prior: str = "learned",
    anchor: str | None = None,
    bootstrap: int = 500,
    seed: int = 0,
    exclude_outliers: bool = False,
) -> JodResult:
    """Scale rows of rater, content, condition_a, condition_b and winner (a condition or "tie").

    Each content has mean 0, or its `anchor` condition at 0. A content that cannot be scaled has
    empty scores and a warning; if none can be, that is a refusal. With `bootstrap=0` the intervals
    are the model's own, which take all raters to be alike.
    """
    if prior not in PRIORS:
        raise Refusal(f"There is no prior {prior!r}. Choose {' or '.join(PRIORS)}.")
    require_columns(comparisons, (*_PAIR_COLUMNS, "winner"))
    answers = encode(comparisons, winners_lead(comparisons))
    return _Scaling(prior, anchor, bootstrap, seed).run(answers, exclude_outliers)


def cmos(
    comparisons: pd.DataFrame,
    anchor: str | None = None,
    bootstrap: int = 500,
    seed: int = 0,
    exclude_outliers: bool = False,
) -> JodResult:
    """Scale graded comparisons (CCR) by least squares, as `jod` scales choices.

    The column score says by how much condition_a was better than condition_b. The result is in
    those units, so it has a column score in place of jod.
    """
    require_columns(comparisons, (*_PAIR_COLUMNS, "score"))
    answers = encode(comparisons, checked_scores(comparisons["score"]))
    return _Scaling("graded", anchor, bootstrap, seed).run(answers, exclude_outliers)


@dataclass(frozen=True)
class _Scaling:
    kind: str
    anchor: str | None
    bootstrap: int
    seed: int

    def run(self, answers: Answers, exclude_outliers: bool) -> JodResult:
        if not 0 <= self.bootstrap <= MAX_BOOTSTRAP:
            raise Refusal(f"Ask for 0 to {MAX_BOOTSTRAP} bootstraps, not {self.bootstrap}.")
        estimates, warnings, spread = self._estimate(answers, not exclude_outliers)
        raters = self._raters(answers, estimates, exclude_outliers)
        if exclude_outliers:
            answers = answers.where(~raters["excluded"].to_numpy()[answers.rater])
            estimates, warnings, spread = self._estimate(answers, True)
        elif outliers := list(raters["rater"][raters["outlier"]]):
            warnings.append(
                f"The answers of {_some(outliers)} fit the common scale far worse than the "
                "others'. They are still counted: look at them, and exclude outliers if need be."
            )
        conditions, significance = self._tables(answers, estimates)
        return JodResult(conditions, raters, significance, warnings, spread)

    def _estimate(
        self, answers: Answers, resample: bool
    ) -> tuple[dict[int, Estimate], list[str], float | None]:
        problems = self._problems(answers)
        warnings = list(problems.values())[:NAMED]
        if len(problems) == len(answers.sizes):
            raise Refusal(warnings[0])
        if len(problems) > NAMED:
            warnings.append(f"{len(problems) - NAMED} more contents have no scores either.")
        belief, estimates, unbounded = None, {}, []
        for index, rows in enumerate(answers.rows_by_content()):
            if index in problems:
                continue
            start, size = int(answers.edges[index]), int(answers.sizes[index])
            random = np.random.default_rng(self.seed)
            content = Content(answers.where(rows), start, size, self.bootstrap * resample, random)
            if self._graded:
                estimates[index] = content.graded()
            elif self.kind == "none" and not content.is_unbounded():
                estimates[index] = content.without_prior()
            else:
                belief = belief or posterior(answers)
                estimates[index] = content.with_prior(
                    belief.mean[start : start + size],
                    belief.covariances[index],
                    belief.prior_variance,
                    belief.reliability[index],
                )
                if self.kind == "none":
                    unbounded.append(answers.items["content"].iloc[start])
        if unbounded:
            warnings.append(
                f"In {_some(unbounded)}, unanimous answers leave no finite scale without a prior, "
                "so the learned prior was used there."
            )
        return estimates, warnings, float(np.sqrt(belief.prior_variance)) if belief else None

    @property
    def _graded(self) -> bool:
        return self.kind == "graded"

    def _is_anchor(self, answers: Answers) -> np.ndarray:
        return (answers.items["condition"].astype(str) == str(self.anchor)).to_numpy()

    def _problems(self, answers: Answers) -> dict[int, str]:
        """Why each content that cannot be scaled cannot."""
        groups = linked_groups(len(answers.items), answers.first, answers.second)
        contents, conditions = (answers.items[name].to_numpy() for name in ("content", "condition"))
        is_anchor = self._is_anchor(answers)
        problems = {}
        for index, (start, stop) in enumerate(pairwise(answers.edges)):
            own, names = groups[start:stop], conditions[start:stop]
            content = f"The content {str(contents[start])!r}"
            if len(own) == 1:
                problems[index] = f"{content} has only one condition. Compare it with another."
            elif (own != start).any():
                parts = [f"({_some(list(names[own == group]))})" for group in np.unique(own)]
                problems[index] = (
                    f"{content} is disconnected: no answer links the groups {_some(parts, str)}. "
                    "Add comparisons between them to get its scores."
                )
            elif self.anchor is not None and not is_anchor[start:stop].any():
                problems[index] = (
                    f"{content} has no condition {self.anchor!r} to anchor at 0. "
                    f"Choose one of {_some(list(names))}."
                )
        return problems

    def _raters(
        self, answers: Answers, estimates: dict[int, Estimate], exclude: bool
    ) -> pd.DataFrame:
        scale = np.full(len(answers.items), np.nan)
        for index, estimate in estimates.items():
            scale[answers.edges[index] : answers.edges[index + 1]] = estimate.scale
        scaled = answers.where(~np.isnan(scale[answers.first]))
        misfit = (grade_misfit if self._graded else choice_misfit)(scaled, scale)
        return rater_table(scaled, scale, misfit, exclude)

    def _tables(
        self, answers: Answers, estimates: dict[int, Estimate]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        items, is_anchor = answers.items, self._is_anchor(answers)
        scale, error = np.full((2, len(items)), np.nan)
        pairs = []
        for index, estimate in estimates.items():
            own = slice(answers.edges[index], answers.edges[index + 1])
            scale[own], (error[own], between) = estimate.scale, estimate.errors()
            if self.anchor is not None:
                anchor = is_anchor[own].argmax()
                scale[own], error[own] = estimate.scale - estimate.scale[anchor], between[anchor]
            a, b = np.triu_indices(len(between), 1)
            pairs.append((a + own.start, b + own.start, between[a, b]))
        conditions = items.assign(
            **{"score" if self._graded else "jod": scale},
            ci_low=scale - Z95 * error,
            ci_high=scale + Z95 * error,
            n=np.bincount(np.concatenate([answers.first, answers.second]), minlength=len(items)),
        )
        return conditions, _significance(
            items, scale, *map(np.concatenate, zip(*pairs, strict=True))
        )


def _significance(
    items: pd.DataFrame, scale: Floats, a: np.ndarray, b: np.ndarray, error: Floats
) -> pd.DataFrame:
    difference = scale[a] - scale[b]
    p_value = 2 * ndtr(-np.abs(difference) / np.maximum(error, 1e-9))
    return pd.DataFrame(
        {
            "content": items["content"].array[a],
            "condition_a": items["condition"].array[a],
            "condition_b": items["condition"].array[b],
            "difference": difference,
            "p_value": p_value,
            "significant": p_value < 0.05,
        }
    )


def _some(names: list, show: Callable[[str], str] = repr) -> str:
    shown = ", ".join(show(str(name)) for name in names[:NAMED])
    return shown if len(names) <= NAMED else f"{shown} and {len(names) - NAMED} more"

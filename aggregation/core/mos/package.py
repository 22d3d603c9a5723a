"""Calls into the sureal package, for the model of content ambiguity."""

import contextlib
import io
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from aggregation.core.mos.projection import collapse_warnings
from aggregation.core.mos.votes import Fit, Votes
from common.refusal import Refusal

# The package holds every clip against every rater, and sweeps that table thousands of times.
MOST_CELLS = 200_000


def run_package(votes: Votes, model: str) -> dict[str, Any]:
    """The result of the package's model of this class name. Its lists follow the votes' codes."""
    from sureal import subjective_model
    from sureal.dataset_reader import RawDatasetReader

    opinions: list[dict[str, list[float]]] = [{} for _ in range(len(votes.stimuli))]
    for stimulus, rater, score in zip(votes.stimulus, votes.rater, votes.score, strict=True):
        opinions[stimulus].setdefault(f"{rater:09}", []).append(score)
    content = _contents(votes).tolist()
    dataset = SimpleNamespace(
        ref_videos=[{"content_id": code, "path": ""} for code in range(max(content) + 1)],
        dis_videos=[
            {"content_id": code, "asset_id": index, "path": str(index), "os": opinions[index]}
            for index, code in enumerate(content)
        ],
    )
    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        return getattr(subjective_model, model)(RawDatasetReader(dataset)).run_modeling()


def _contents(votes: Votes) -> np.ndarray:
    return pd.factorize(votes.stimuli["content"], use_na_sentinel=False)[0]


def ambiguity(votes: Votes) -> Fit:
    if "content" not in votes.stimuli:
        raise Refusal("The method ambiguity needs each clip's content. Add that column.")
    repeats = np.unique(votes.stimulus * len(votes.raters) + votes.rater, return_counts=True)[1]
    if (cells := len(votes.stimuli) * len(votes.raters) * repeats.max()) > MOST_CELLS:
        raise Refusal(
            f"The method ambiguity takes up to {MOST_CELLS:,} clips x raters x repeats, and these "
            f"votes have {cells:,}. Use the method robust."
        )
    result = run_package(votes, "MaximumLikelihoodEstimationModel")
    score, half = np.array(result["quality_scores"]), np.array(result["quality_scores_ci95"][0])
    if not np.isfinite(score).all():
        raise Refusal("The sureal package found no fit for these votes. Use the method robust.")
    inconsistency = np.array(result["observer_inconsistency"])
    unclear = np.array(result["content_ambiguity"])[_contents(votes)]
    least_noise = np.full(len(inconsistency), np.inf)
    np.minimum.at(
        least_noise, votes.rater, np.hypot(inconsistency[votes.rater], votes.per_vote(unclear))
    )
    return Fit(
        score,
        score - half,
        score + half,
        votes.stimulus_n,
        np.array(result["observer_bias"]),
        inconsistency,
        stimulus_columns={"ambiguity": unclear},
        warnings=collapse_warnings(least_noise, float(np.std(votes.score - votes.per_vote(score)))),
    )

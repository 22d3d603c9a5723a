import numpy as np
import pandas as pd
import pytest
from scipy import stats

from aggregation.core.mos import mos
from aggregation.core.mos.package import run_package
from aggregation.core.mos.votes import encode


@pytest.fixture
def difference_scores(shared_data):
    """Continuous and dense, so that the package's screening has neither of its faults."""
    return pd.read_csv(shared_data / "ratings/vqeg_frtv_525_high.csv")


@pytest.mark.parametrize(
    ("method", "model"),
    [
        ("mean", "MosModel"),
        ("zscore", "ZscoringMosModel"),
        ("bt500", "SubjrejMosModel"),
        ("p913", "BiasremvSubjrejMosModel"),
    ],
)
def test_it_matches_the_sureal_package(difference_scores, method, model):
    ours, theirs = mos(difference_scores, method), run_package(encode(difference_scores), model)
    assert np.allclose(ours.stimuli.score, theirs["quality_scores"], atol=1e-9)
    assert list(ours.raters.excluded) == theirs.get("observer_rejected", [False] * 70)


def test_a_mean_has_students_interval_and_one_vote_has_none():
    votes = pd.DataFrame({"rater": [0, 1, 2, 0], "stimulus": list("aaab"), "score": [1, 2, 4, 3]})
    result = mos(votes, "mean")
    expected = stats.ttest_1samp([1, 2, 4], 0).confidence_interval()
    assert list(result.stimuli.loc[0, ["ci_low", "ci_high"]]) == pytest.approx(list(expected))
    assert np.isnan(result.stimuli.ci_low[1])
    assert "1 of 2 stimuli" in result.warnings[0]


def test_screening_judges_raters_by_their_own_votes_in_a_sparse_design(difference_scores):
    def rejected(votes):
        return mos(votes, "bt500").raters.excluded.sum()

    panels = [
        difference_scores.assign(
            rater=lambda v, copy=copy: v.rater + 10_000 * copy,
            stimulus=lambda v, copy=copy: v.stimulus + f"/{copy}",
        )
        for copy in range(10)
    ]
    assert rejected(pd.concat(panels)) == 10 * rejected(difference_scores) > 0


def test_unanimous_stimuli_get_nobody_rejected(difference_scores):
    rejected = mos(difference_scores, "bt500").raters.query("excluded").rater
    others = difference_scores[~difference_scores.rater.isin(rejected)]
    unanimous = others.assign(stimulus=others.stimulus + "/flat", score=0.1)
    with_them = mos(pd.concat([difference_scores, unanimous]), "bt500").raters.query("excluded")
    assert list(with_them.rater) == list(rejected)


def test_content_ambiguity_comes_from_the_package_and_follows_the_noise(capsys):
    random = np.random.default_rng(0)
    rater, clip = np.indices((8, 24)).reshape(2, -1)
    score = clip / 5 + random.normal(0, np.where(clip < 12, 1.5, 0.4))
    votes = pd.DataFrame({"rater": rater, "stimulus": clip, "content": clip // 12, "score": score})
    found = mos(votes, "ambiguity").stimuli
    assert found.ambiguity[0] > 2 * found.ambiguity[23]
    assert np.abs(found.score - found.stimulus / 5)[12:].max() < 0.5
    assert capsys.readouterr().out == ""

import numpy as np
import pandas as pd
import pytest

from aggregation.core.mos import mos
from tests.support.ratings import CROWDS, Crowd, coverage, held_out_error, rmse, separate_panels


@pytest.mark.parametrize("kind", CROWDS)
@pytest.mark.parametrize("each", [5, 20])
def test_intervals_cover_and_scores_beat_a_mean(kind, each):
    random = np.random.default_rng(0)
    crowd = Crowd(random, random.uniform(10, 90, 2000), kind, raters=400)
    votes = crowd.vote(each)
    found = mos(votes).stimuli
    assert 0.93 <= coverage(found, crowd.truth) <= 0.97
    assert rmse(found, crowd.truth) < 0.92 * rmse(mos(votes, "mean").stimuli, crowd.truth)


def test_a_rater_with_one_vote_does_not_collapse_an_interval(shared_data):
    votes = pd.read_csv(shared_data / "ratings/avt_uhd1_hdr.csv")
    before, after = mos(votes), mos(pd.concat([votes, votes[:1].assign(rater="new")]))
    widths = [result.stimuli.ci_high - result.stimuli.ci_low for result in (before, after)]
    assert (widths[1] / widths[0]).between(0.9, 1.1).all()
    assert after.raters.inconsistency.min() > 0.3


def test_a_sparse_crowd_stays_in_the_scale_and_predicts_another_crowd(shared_data):
    ja, en = (pd.read_csv(shared_data / f"ratings/vcc2020_{name}.csv.gz") for name in ("ja", "en"))
    result, other = mos(ja), mos(en, "mean").stimuli.score
    assert result.stimuli.score.between(1, 5).all()
    assert result.raters.inconsistency.min() > 0.3
    assert result.stimuli.score.corr(other) > mos(ja, "mean").stimuli.score.corr(other) + 0.01


@pytest.mark.parametrize("shared_clips", [0, 2, 20])
@pytest.mark.parametrize("each", [5, 15])
def test_it_beats_a_mean_when_separate_panels_saw_different_clips(each, shared_clips):
    random, errors = np.random.default_rng(0), []
    for _ in range(4):
        votes, truth = separate_panels(random, each, shared_clips)
        errors.append([rmse(mos(votes, method).stimuli, truth) for method in ("robust", "mean")])
    robust, mean = np.mean(errors, axis=0)
    assert robust < mean


def test_raters_habits_are_recovered_and_only_spammers_are_excluded():
    random = np.random.default_rng(0)
    crowd = Crowd(random, random.uniform(10, 90, 300), raters=60)
    votes = crowd.vote(20)
    spam = [random.uniform(0, 100, len(votes)), 70, 100 - votes.score]
    votes["score"] = np.select([votes.rater == rater for rater in range(3)], spam, votes.score)
    raters = mos(votes).raters
    assert list(raters.query("excluded").rater) == [0, 1, 2]
    for column, truth in zip(["bias", "gain", "inconsistency"], crowd.people, strict=True):
        assert np.corrcoef(raters[column][3:], truth[3:])[0, 1] > 0.85


def test_nobody_is_excluded_when_the_clips_are_all_alike():
    crowd = Crowd(np.random.default_rng(0), np.full(200, 50.0), raters=40)
    assert not mos(crowd.vote(10)).raters.excluded.any()


def test_it_needs_fewer_real_votes_than_sureal(shared_data):
    votes = pd.read_csv(shared_data / "ratings/vqeg_frtv_525_high.csv")
    robust = held_out_error(votes, lambda drawn: mos(drawn).stimuli, 13)
    assert robust < held_out_error(votes, lambda drawn: mos(drawn, "sureal").stimuli, 16)

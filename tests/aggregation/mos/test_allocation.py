import numpy as np
import pandas as pd
import pytest

from aggregation.core.mos import mos, next_votes
from common.refusal import Refusal
from tests.support.ratings import Crowd, coverage, rate_adaptively

STIMULI = pd.DataFrame(
    [
        ("done", 0, 9, 8),
        ("nearly", 0, 11, 10),
        ("vague", 0, 30, 10),
        ("capped", 0, 30, 40),
        ("lucky", 0, 1, 3),
        ("unrated", np.nan, np.nan, np.nan),
    ],
    columns=["stimulus", "ci_low", "ci_high", "n"],
)


def test_votes_go_to_the_least_certain_clips_within_the_limits():
    wanted = next_votes(STIMULI, width=10, max_votes=40)
    assert wanted.values.tolist() == [["unrated", 5], ["lucky", 2], ["vague", 10], ["nearly", 2]]


@pytest.mark.parametrize(("budget", "votes"), [(0, []), (4, [3, 1]), (9, [5, 2, 2])])
def test_a_budget_is_spent_on_the_least_certain_first(budget, votes):
    assert list(next_votes(STIMULI, width=10, max_votes=40, budget=budget).votes) == votes


def test_a_width_of_zero_is_refused():
    with pytest.raises(Refusal, match="above 0"):
        next_votes(STIMULI, width=0)


@pytest.mark.parametrize("kind", ["slider", "spammers", "ambiguous clips"])
def test_adaptive_rating_reaches_the_width_with_honest_intervals(kind):
    random = np.random.default_rng(0)
    crowd = Crowd(random, random.uniform(10, 90, 1000), kind, raters=200)
    found = rate_adaptively(crowd, lambda votes: mos(votes).stimuli, width=15)
    assert ((found.ci_high - found.ci_low <= 15) | (found.n == 60)).all()
    assert 0.93 <= coverage(found, crowd.truth) <= 0.97
    if kind == "ambiguous clips":
        assert np.corrcoef(found.n, crowd.ambiguity)[0, 1] > 0.7

import numpy as np
import pandas as pd
import pytest

from aggregation.core.jod import jod, next_pairs
from aggregation.core.mos.votes import linked_groups
from tests.support.comparisons import answer, conditions_of, random_pairs, true_scales


@pytest.mark.parametrize("size", [2, 14, 200])
def test_the_first_batch_links_every_condition_and_is_no_star(size):
    pairs = next_pairs(pd.DataFrame(), conditions_of(np.zeros((1, size))))
    a, b = pairs.condition_a.to_numpy(), pairs.condition_b.to_numpy()
    assert len(pairs) == size - 1
    assert not linked_groups(size, a, b).any()
    assert np.bincount([*a, *b]).max() <= 4


def test_unanimous_answers_do_not_hold_the_sampler_on_one_pair():
    conditions, answers = conditions_of(np.zeros((1, 6))), pd.DataFrame()
    for _ in range(30):
        pairs = next_pairs(answers, conditions)
        winner = np.maximum(pairs.condition_a, pairs.condition_b)
        answers = pd.concat([answers, pairs.assign(rater=0, winner=winner)])
    asked = (answers.condition_a * answers.condition_b + 100 * answers.winner).value_counts()
    assert asked.max() < len(answers) / 4


def test_only_conditions_on_offer_are_paired_and_the_seed_fixes_the_batch():
    random = np.random.default_rng(0)
    truth = true_scales(random, 2, 6, 4)
    answers = answer(random, truth, random_pairs(random, truth, 30))
    offer = conditions_of(truth).query("content == 1 and condition != 2")
    pairs = next_pairs(answers, offer, size=25)
    assert len(pairs) == 25
    assert set(pairs.content) == {1}
    assert {*pairs.condition_a, *pairs.condition_b} == {0, 1, 3, 4, 5}
    assert pairs.equals(next_pairs(answers[::-1], offer, size=25))


@pytest.mark.parametrize(("spread", "saving"), [(2, 0), (5, 0.2), (10, 0.35)])
def test_active_pairs_save_answers_and_keep_the_slope(spread, saving):
    random = np.random.default_rng(0)
    truth, answers = true_scales(random, 100, 14, spread), pd.DataFrame()
    for _ in range(15):
        pairs = next_pairs(answers, conditions_of(truth))
        answers = pd.concat([answers, answer(random, truth, pairs)])
    more = answer(random, truth, random_pairs(random, truth, round(195 / (1 - saving))))
    active, passive = (jod(rows, bootstrap=0).conditions.jod for rows in (answers, more))
    truth = truth.ravel()
    assert np.std(active - truth) < np.std(passive - truth)
    assert active @ truth / (truth @ truth) == pytest.approx(1, abs=0.05)

"""Each reward against an example worked by hand, and the slips that the papers' formulas invite."""

from itertools import combinations

import numpy as np
import pytest
from numpy import array, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from models_eval.core.hdr_q import rewards as hdr_q
from models_eval.core.hdr_vlm import rewards as hdr_vlm
from models_eval.core.vlm.answers import Scale, parse


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("<think>Flat.</think><answer>-2.5</answer>", -2.5),
        (" <think>A\nB</think>\n<answer> +10 </answer>\n", 10),
        ("<think>Good.</think><answer>11</answer>", None),
        ("<think>Good.</think><answer>nan</answer>", None),
        ("<think>Good.</think><answer>3 or 4</answer>", None),
        ("<think>Good.</think><answer>3", None),
        ("<answer>3</answer>", None),
        ("<think><answer>1</answer></think><answer>3</answer>", None),
        ("<think></think><answer>3</answer><answer>4</answer>", None),
        ("It scores 7.", None),
    ],
)
def test_only_a_well_formed_answer_has_a_score(text, score):
    assert parse(text, Scale(-6, 10)).score == score


def test_format_and_gaussian_rewards():
    scores = array([[70, 73, 64, nan]])
    assert_array_equal(hdr_q.format_reward(scores), [[1, 1, 1, 0]])
    assert_allclose(hdr_q.score_reward(scores, array([70]), 3), [[1, 0.6065, 0.1353, 0]], atol=1e-4)


def test_sigma_starts_wide_because_three_is_silent_past_fifteen():
    sigmas = [hdr_q.annealed_sigma(27, 3, fraction) for fraction in (0, 0.5, 1)]
    assert_allclose(sigmas, [27, 9, 3])
    first, _, last = (hdr_q.score_reward(array([[55.0]]), array([70]), s).item() for s in sigmas)
    assert first > 0.8
    assert last < 1e-5


def test_the_self_reward_is_a_majority_vote():
    scores = array([[50, 51, 80, nan], [10, 40, 70, nan], [nan] * 4, [5, 5, 5, 5]])
    assert_array_equal(hdr_q.self_reward(scores, 2), [[1, 1, 0, 0], [0] * 4, [0] * 4, [1] * 4])


def test_prompts_are_drawn_evenly_over_bands_however_skewed_the_labels():
    labels = array([5, 50, *[95] * 98])
    bands = hdr_q.score_bands(labels, 5)
    drawn = labels[hdr_q.draw_evenly(bands, 30, np.random.default_rng(0))]
    assert np.unique(drawn, return_counts=True)[1].tolist() == [10, 10, 10]
    assert [band.tolist() for band in hdr_q.score_bands([7, 7], 5)] == [[0, 1]]


def test_the_number_of_tiers_follows_the_labels():
    assert hdr_vlm.tiers(array([8, -3, 8.2, -3.1, 7.9]), 6, 0.03).tolist() == [1, 0, 1, 0, 1]
    assert hdr_vlm.tiers(array([8, -3, 2, -3.1, 2.2, 8]), 6, 0.03).tolist() == [2, 0, 1, 0, 1, 2]
    assert hdr_vlm.tiers(array([1.0, 1, 1]), 6, 0.03).tolist() == [0, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_tiers_are_the_best_of_all_cuts(seed):
    labels = np.sort(np.random.default_rng(seed).uniform(-6, 10, 9))

    def cost(parts):
        return sum(len(p) * p.var() for p in parts) / (9 * labels.var()) + 0.03 * len(parts)

    cuts = [cut for count in (1, 2, 3) for cut in combinations(range(1, 9), count)]
    tiers = hdr_vlm.tiers(labels, 4, 0.03)
    found = [labels[tiers == tier] for tier in np.unique(tiers)]
    assert cost(found) == pytest.approx(min(cost(np.split(labels, cut)) for cut in cuts))


def test_order_agreement_is_spearmans_and_zero_for_a_constant_list():
    values = array([3.0, 1, 3, 7, 5])
    assert hdr_vlm.order_agreement(values) == pytest.approx(spearmanr(values, range(5))[0])
    assert hdr_vlm.order_agreement(array([2.0, 2, 2])) == hdr_vlm.order_agreement(array([2.0])) == 0


def test_the_rank_rewards_by_hand():
    tiers, labels = array([0, 1, 2]), array([-4.0, 0, 4])
    scores = array([[0.0, 6], [4, 6], [9, 1]])  # The tiers' means are 3, 5 and 5.
    tied = 0.75**0.5
    expected = [[tied, -tied], [1, 0.5], [1, -0.5]]
    assert_allclose(hdr_vlm.rank_reward(scores, tiers, scores), expected)
    assert_allclose(hdr_vlm.rank_reward(scores, tiers, labels), [[tied, -0.5], [tied, 0.5], [1, 1]])


def test_both_rank_rewards_list_the_tiers_in_one_order():
    tiers, labels = array([2, 0, 1]), array([6.0, -3, 1])
    right = labels[:, None]
    assert_allclose(hdr_vlm.rank_reward(right, tiers, right), 1)
    assert_allclose(hdr_vlm.rank_reward(right, tiers, labels), 1)
    assert_allclose(hdr_vlm.rank_reward(-right, tiers, -right), -1)


def test_a_tier_of_malformed_answers_is_left_out_and_they_earn_least():
    scores = array([[1.0], [nan], [0.0]])
    rewards = hdr_vlm.rank_reward(scores, array([0, 1, 2]), scores)
    assert_allclose(hdr_vlm.penalise_malformed(rewards, scores), [[-1], [-1.5], [-1]])


def test_sign_and_distance_rewards():
    scores, labels = array([[1.0, -1, 0, 10]]), array([2.5])
    assert_array_equal(hdr_vlm.sign_reward(scores, labels), [[0.5, 0, 0, 0.5]])
    assert_allclose(hdr_vlm.distance_reward(scores, labels, 5), [[0.7, 0.3, 0.5, 0]])


def test_the_kl_weight_warms_up_and_decays():
    weights = [hdr_vlm.kl_weight(0.02, 0.04, 0.2, share) for share in (0, 0.1, 0.2, 0.6, 1)]
    assert_allclose(weights, [0.02, 0.03, 0.04, 0.02, 0], atol=1e-12)

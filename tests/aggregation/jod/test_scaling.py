import numpy as np
import pandas as pd
import pytest

from aggregation.core.jod import PRIORS, cmos, jod
from common.refusal import Refusal
from tests.support.comparisons import answer, random_pairs, true_scales


def table(*outcomes, content="c"):
    """Each outcome is (a, b, winner, how many raters said so)."""
    rows = [(a, b, winner) for a, b, winner, times in outcomes for _ in range(times)]
    frame = pd.DataFrame(rows, columns=["condition_a", "condition_b", "winner"])
    return frame.assign(content=content, rater=frame.index)


def scores(result):
    return result.conditions.set_index("condition")["jod"]


@pytest.fixture
def tmo(shared_data):
    return pd.read_csv(shared_data / "comparisons/pwcmp_tmo.csv")


@pytest.mark.parametrize("name", ["pwcmp_tmo", "krasula_sharpening"])
def test_without_a_prior_it_matches_pwcmp(shared_data, name):
    folder = shared_data / "comparisons"
    expected = pd.read_csv(folder / f"expected/{name}.csv")
    both = jod(pd.read_csv(folder / f"{name}.csv"), "none").conditions.merge(expected)
    assert len(both) == len(expected)
    assert np.abs(both.jod - both.jod_no_prior).max() < 1e-4


@pytest.mark.parametrize("prior", PRIORS)
def test_a_preference_of_three_to_one_is_one_jod(prior):
    result = jod(table(("a", "b", "a", 3000), ("a", "b", "b", 1000)), prior, "b", bootstrap=20)
    assert scores(result).to_dict() == pytest.approx({"a": 1, "b": 0}, abs=1e-3)


def test_a_tie_is_half_an_answer_for_each_side():
    result = jod(table(("a", "b", "a", 10), ("b", "a", "tie", 10)), "none", "b")
    assert scores(result)["a"] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("prior", PRIORS)
def test_unanimous_pairs_give_finite_scores_that_grow_with_the_evidence(prior):
    gaps = []
    for times in (1, 10, 1000):
        result = jod(table(("a", "b", "a", times), ("b", "c", "b", times)), prior, bootstrap=50)
        assert scores(result).is_monotonic_decreasing
        assert (result.conditions.ci_high - result.conditions.ci_low > 0.5).all()
        assert ("unanimous" in " ".join(result.warnings)) == (prior == "none")
        gaps.append(scores(result)["a"] - scores(result)["b"])
    assert 0 < gaps[0] < gaps[1] < gaps[2] < 15


def test_the_anchor_is_exactly_zero_and_the_rest_are_differences_from_it(tmo):
    free, anchored = jod(tmo), jod(tmo, anchor="ferwerda96").conditions
    at_anchor = anchored.condition == "ferwerda96"
    assert (anchored.loc[at_anchor, ["jod", "ci_low", "ci_high"]] == 0).all(axis=None)
    pairs = free.significance.query("condition_a == 'ferwerda96'")
    others = anchored[~at_anchor]
    assert np.allclose(others.jod, -pairs.difference)
    assert list((others.ci_low > 0) | (others.ci_high < 0)) == list(pairs.significant)
    assert np.allclose(free.conditions.groupby("content").jod.mean(), 0)


def test_a_disconnected_design_is_named_and_not_scaled():
    apart = table(("a", "b", "a", 3), ("x", "y", "y", 3), content="split")
    with pytest.raises(Refusal, match=r"'split' is disconnected.*\('a', 'b'\), \('x', 'y'\)"):
        jod(apart)
    result = jod(pd.concat([apart, table(("a", "b", "a", 3), content="whole")]))
    assert list(result.conditions.jod.isna()) == [True] * 4 + [False] * 2
    assert "'split' is disconnected" in result.warnings[0]
    assert set(result.significance.content) == {"whole"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"winner": "z"}, {}, "Answer 1 has the winner 'z'"),
        ({"content": None}, {}, "Answer 1 lacks a content"),
        ({"condition_b": "a"}, {}, "only one condition"),
        ({}, {"anchor": "z"}, "no condition 'z'"),
        ({}, {"prior": "flat"}, "no prior 'flat'"),
        ({}, {"bootstrap": -1}, "bootstraps"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    with pytest.raises(Refusal, match=message):
        jod(table(("a", "b", "a", 3)).assign(**change), **options)


def test_row_order_sides_types_and_rater_names_change_nothing(tmo):
    other = tmo.sample(frac=1, random_state=0).assign(rater=lambda rows: rows.rater.str[::-1])
    other = other.rename(columns={"condition_a": "condition_b", "condition_b": "condition_a"})
    pd.testing.assert_frame_equal(jod(tmo).conditions, jod(other.astype("category")).conditions)


def test_a_rater_who_answers_backwards_is_flagged_and_can_be_excluded():
    random = np.random.default_rng(0)
    truth = true_scales(random, 6, 7, 5)
    answers = answer(random, truth, random_pairs(random, truth, 200))
    backwards = answers.condition_a + answers.condition_b - answers.winner
    answers["winner"] = answers.winner.mask(answers.rater == 3, backwards)
    counted, dropped = jod(answers), jod(answers, exclude_outliers=True)
    assert list(counted.raters.query("outlier and not excluded").rater) == [3]
    assert list(dropped.raters.query("excluded").rater) == [3]
    pd.testing.assert_frame_equal(dropped.conditions, jod(answers.query("rater != 3")).conditions)


@pytest.mark.parametrize(("spread", "taste"), [(2, 0), (10, 0), (5, 0.7)])
def test_the_scale_keeps_its_slope_and_intervals_cover(spread, taste):
    random = np.random.default_rng(1)
    truth = true_scales(random, 60, 14, spread)
    answers = answer(random, truth, random_pairs(random, truth, 400), raters=12, taste=taste)
    found, truth = jod(answers, bootstrap=100).conditions, truth.ravel()
    assert found.jod @ truth / (truth @ truth) == pytest.approx(1, abs=0.05)
    assert 0.93 < ((found.ci_low < truth) & (truth < found.ci_high)).mean() < 0.99


def test_graded_comparisons_are_scaled_by_least_squares():
    rows = [("a", "b", 1), ("b", "c", 1), ("c", "a", -3)] * 4
    grades = pd.DataFrame(rows, columns=["condition_a", "condition_b", "score"])
    found = cmos(grades.assign(content="c", rater=grades.index // 3), anchor="c").conditions
    assert list(found.score) == pytest.approx([8 / 3, 4 / 3, 0])
    assert found.ci_low[0] < 8 / 3 < found.ci_high[0]

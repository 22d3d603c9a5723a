import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from models_eval.core.evaluation import metrics
from models_eval.core.evaluation.figures import measure, p_value, tied_ranks
from models_eval.core.evaluation.labels import Labels
from models_eval.core.evaluation.logistic import fitted
from models_eval.core.evaluation.noise import ceiling, krasula
from models_eval.core.evaluation.report import compare, evaluate

SCIPY = {
    metrics.spearman: stats.spearmanr,
    metrics.kendall: stats.kendalltau,
    metrics.pearson: stats.pearsonr,
}


def labelled(scores, clips_per_source=1, **fields):
    numbers = np.arange(len(scores))
    return Labels(numbers, np.array(scores, float), numbers // clips_per_source, **fields)


def clustered(random, sources, clips=5):
    return np.repeat(random.normal(size=sources), clips) + random.normal(0, 0.4, sources * clips)


@given(st.lists(st.tuples(*(st.integers(0, top) for top in (6, 20, 3))), min_size=2, max_size=60))
def test_each_metric_agrees_with_scipy_on_resamples_with_ties(rows):
    x, y, counts = np.array([*rows, (1, 1, 1)]).T
    a, b = np.repeat(x, counts), np.repeat(y, counts)
    for ours, theirs in SCIPY.items():
        expected = theirs(a, b)[0] if np.ptp(a) and np.ptp(b) else 0
        assert ours(x, y, counts[None] * 1.0) == pytest.approx([expected], abs=1e-9)
    assert metrics.rms_error(x, y, counts[None]) == pytest.approx([np.mean((a - b) ** 2) ** 0.5])


@pytest.mark.parametrize("shape", [np.tanh, np.exp, np.cbrt, np.negative, np.sign])
@pytest.mark.parametrize("seed", range(3))
def test_the_logistic_fits_as_well_as_scipys_curve_fit(shape, seed):
    def curve(x, high, low, centre, width):
        return low + (high - low) * special.expit((x - centre) / abs(width))

    random = np.random.default_rng(seed)
    x = random.normal(size=300)
    y = shape(x) + random.normal(0, 0.3, 300)
    with warnings.catch_warnings(action="ignore"):
        best = optimize.curve_fit(curve, x, y, [y.max(), y.min(), 0, 0.5], maxfev=100_000)[0]
    assert np.std(fitted(x, y) - y) == pytest.approx(np.std(curve(x, *best) - y), rel=2e-3)


@pytest.mark.parametrize("scale, offset", [(1e-200, 0), (1e200, 0), (-3, 0), (1, 1e8)])
def test_the_predictions_units_change_no_fitted_figure(scale, offset):
    y = (x := np.linspace(-2, 2, 60)) + np.random.default_rng(0).normal(0, 0.5, 60)
    plain, moved = (evaluate(one, labelled(y)).report for one in (x, x * scale + offset))
    assert (moved["plcc"], moved["rmse"]) == pytest.approx((plain["plcc"], plain["rmse"]), 1e-5)
    assert abs(moved["srcc"]) == pytest.approx(plain["srcc"]) and np.isfinite(moved["rmse_raw"])


def test_one_wild_prediction_does_not_spoil_the_fit():
    y = np.tanh(x := np.linspace(-2, 2, 100))
    assert np.std(fitted(np.append(x[:-1], 1e6), y) - y) < 0.01


def test_intervals_agree_with_scipys_bootstrap_of_sources():
    random = np.random.default_rng(0)
    x = (y := clustered(random, 150)) + clustered(random, 150)

    def srcc(sources):
        return stats.spearmanr(*(v.reshape(-1, 5)[sources].ravel() for v in (x, y)))[0]

    theirs = stats.bootstrap([np.arange(150)], srcc, n_resamples=1000, method="percentile", rng=0)
    by_source, by_clip = (measure(x, labelled(y, size)).interval("srcc") for size in (5, 1))
    assert by_source == pytest.approx(tuple(theirs.confidence_interval), abs=0.015)
    assert np.ptp(by_source) > 1.5 * np.ptp(by_clip)


@pytest.mark.parametrize("sources", [3, 12])
def test_equal_models_are_seldom_called_different(sources):
    random, called = np.random.default_rng(0), 0
    for _ in range(100):
        labels = labelled(y := clustered(random, sources), 5)
        a, b = (measure(y + clustered(random, sources), labels, 100, mapped=y) for _ in "ab")
        called += compare(a, b)["srcc"]["significant"]
    assert called <= 8


def test_pairing_finds_a_gap_that_overlapping_intervals_hide():
    random = np.random.default_rng(0)
    labels = labelled(y := clustered(random, 60), 5)
    x = y + clustered(random, 60)
    better, worse = measure(x + 0.1 * y, labels), measure(-x, labels)
    assert better.interval("srcc")[0] < -worse.values["srcc"] < better.values["srcc"]
    assert compare(better, worse)["srcc"]["p"] < 0.01
    assert compare(better, better)["srcc"] == {"difference": 0, "p": 1, "significant": False}


def test_the_same_gap_in_two_sources_is_no_proof():
    assert p_value(0.2, np.full(100, 1.0), np.full(100, 0.8), sources=2) == 0.5


def test_within_sources_the_rank_correlations_are_means_over_sources():
    x, y = np.random.default_rng(0).normal(size=(2, 8, 6))
    y[0] = 1
    report = evaluate(x.ravel(), labelled(y.ravel(), 6, within=True)).report
    for name, theirs in {"srcc": stats.spearmanr, "krcc": stats.kendalltau}.items():
        each = [theirs(a, b)[0] for a, b in zip(x[1:], y[1:], strict=True)]
        assert report[name] == pytest.approx(np.mean(each))
    assert any("do not vary: 1" in warning for warning in report["warnings"])


@pytest.mark.parametrize("within", [False, True])
def test_krasulas_analysis_agrees_with_mann_whitney_over_every_pair(within):
    random = np.random.default_rng(0)
    y, errors = random.normal(size=40), random.uniform(0.2, 0.5, 40)
    x = (y + random.normal(size=40)).round(1)
    leads, similar = [], []
    for i, j in itertools.combinations(range(40), 2):
        if not within or i // 8 == j // 8:
            differs = stats.norm.cdf(abs(y[i] - y[j]) / np.hypot(errors[i], errors[j])) > 0.95
            (leads if differs else similar).append((x[i] - x[j]) * np.sign(y[i] - y[j]))
    leads = np.array(leads)
    assert krasula(x, labelled(y, 8, errors=errors, within=within)) == pytest.approx(
        {
            "pairs": len(leads) + len(similar),
            "different": len(leads),
            "auc_different": stats.mannwhitneyu(abs(leads), np.abs(similar))[0]
            / (len(leads) * len(similar)),
            "auc_better": stats.mannwhitneyu(leads, -leads)[0] / len(leads) ** 2,
            "correct": np.mean(leads > 0) + np.mean(leads == 0) / 2,
        }
    )


def test_the_ceiling_is_what_the_truth_itself_reaches():
    random = np.random.default_rng(0)
    truth, errors = random.normal(size=3000), random.uniform(0.2, 0.8, 3000)
    labels = labelled(random.normal(truth, errors), errors=errors)
    reached = measure(truth, labels, bootstraps=0).values
    for name, value in ceiling(labels).items():
        assert value == pytest.approx(reached[name], abs=0.02)


def test_four_clips_are_fitted_by_a_line_as_the_logistic_would_be_perfect():
    x, y = np.array([1.0, 2, 3, 4]), np.array([1, 1.1, 4.9, 5])
    assert evaluate(x, labelled(y)).report["plcc"] == pytest.approx(stats.pearsonr(x, y)[0])


def test_one_source_allows_no_test_so_only_equal_figures_share_a_rank():
    assert tied_ranks([1, 1, 0.5, -1], [np.empty(0)] * 4, sources=1) == [1, 1, 3, 4]

from dataclasses import astuple, replace

import numpy as np
import pytest
import torch
from scipy.stats import pearsonr, spearmanr

from common.refusal import Refusal
from ingest.core.picture import Picture
from models_eval.core.redvqa import losses
from models_eval.core.redvqa.assessment import Assessor, Heads, Readout
from models_eval.core.redvqa.config import PRESETS, Student
from models_eval.core.redvqa.detail import detail_of
from models_eval.core.redvqa.distortions import DISTORTIONS, distorted
from models_eval.core.redvqa.linear import (
    SUMMARY,
    encoding_of,
    encoding_terms,
    fit_linear,
    linear_score,
)
from models_eval.core.redvqa.moments import Moments
from models_eval.core.redvqa.network import Network
from models_eval.core.redvqa.page import explanation_html
from models_eval.core.redvqa.pruning import pruned
from models_eval.core.training.registry import config_of
from models_eval.core.training.video import VideoLoader
from transcode.core.encode import encode_clip

pytestmark = pytest.mark.models
READOUT = Readout(low=1, high=5, gain=1, offset=0)


@pytest.mark.parametrize("seed", range(3))
def test_correlation_losses_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(5, size=20) / 4
    scores = labels + random.normal(0, 0.3, 20)
    pair = torch.tensor(scores), torch.tensor(labels)
    assert 1 - losses.plcc_loss(*pair) == pytest.approx(pearsonr(scores, labels)[0], abs=1e-6)
    assert 1 - losses.rank_loss(*pair, 1e-7) == pytest.approx(spearmanr(scores, labels)[0])


def test_the_rank_loss_corrects_an_order_and_survives_equal_labels():
    scores = torch.tensor([0.5, 0.45, 0.8], requires_grad=True)
    (slope,) = torch.autograd.grad(losses.rank_loss(scores, torch.tensor([0.1, 0.5, 0.9])), scores)
    assert slope[0] > 0 > slope[1]
    (slope,) = torch.autograd.grad(losses.rank_loss(scores, torch.ones(3)), scores)
    assert not slope.any()


def test_the_contrastive_loss_wants_a_grade_together_and_grades_apart():
    labels = torch.tensor([0.05, 0.1, 0.9, 1.0])
    by_grade, across = torch.eye(2)[[0, 0, 1, 1]], torch.eye(2)[[0, 1, 0, 1]]
    assert losses.group_contrastive_loss(by_grade, labels) == pytest.approx(0, abs=1e-6)
    assert losses.group_contrastive_loss(across, labels) == pytest.approx(1, abs=1e-4)


def test_hard_examples_weigh_more_within_bounds():
    errors, chosen = torch.tensor([0.01, 0.1, 5, torch.nan, *[0.1] * 96]), torch.arange(4)
    weights = losses.hard_example_weights(errors, chosen, 1)
    assert weights.mean() == pytest.approx(1)
    assert (weights / weights[3]).tolist() == pytest.approx([0.5, 0.1 * 99 / 14.71, 2, 1])
    assert losses.hard_example_weights(errors, chosen, 0).tolist() == [1] * 4


def test_detail_of_a_moving_ramp():
    ramp = np.tile(3 * np.arange(96, dtype=np.float32), (96, 1))
    middle = detail_of(np.stack([ramp, ramp + 5])[None], 32)[0, 1, 1].reshape(4, 4)
    assert middle.tolist() == [[3 * 2**level, 0, 0, 5] for level in range(4)]


def test_the_linear_part_is_not_misled_by_a_harsher_dataset():
    random = np.random.default_rng(0)
    datasets, truth = np.arange(200) % 2, random.normal(size=SUMMARY)
    summaries = random.normal(size=(200, SUMMARY)) + datasets[:, None]
    labels = np.array(
        [linear_score(s, [*truth, 2 + 9 * d]) for s, d in zip(summaries, datasets, strict=True)]
    )
    assert fit_linear(summaries, labels, datasets, 1e-9) == pytest.approx([*truth, 2], abs=1e-5)


def test_a_file_beyond_the_training_range_counts_as_at_its_edge():
    low, high, beyond = (
        encoding_of(np.zeros(SUMMARY), *file) for file in ((120, 0.01), (360, 0.5), (2160, 9))
    )
    np.testing.assert_equal(encoding_terms(beyond, [low, high]), encoding_terms(high, [low, high]))
    assert encoding_terms(low, [low, high])[4:6] == pytest.approx(-np.log([3, 50]) / 2)


def test_a_distortion_is_where_and_when_its_truth_says():
    random, seen = np.random.default_rng(0), np.zeros(len(DISTORTIONS))
    luma, chroma = (random.integers(300, 700, (3, 2, side, side)) for side in (48, 24))
    clean = Moments(luma.astype(np.float32), chroma.astype(np.float32), "pq")
    for _ in range(60):
        spoiled, truth = distorted(clean, 16, random)
        changed = (spoiled.luma != luma).reshape(3, 2, 3, 16, 3, 16).any((1, 3, 5))
        changed |= (spoiled.chroma != chroma).reshape(3, 2, 3, 8, 3, 8).any((1, 3, 5))
        np.testing.assert_array_equal(changed, truth.quality < 1)
        assert truth.types.any() == changed.any()
        seen += truth.types
    assert seen.all()


def test_pruning_channels_that_have_no_effect_changes_nothing():
    torch.manual_seed(0)
    teacher = Network(replace(PRESETS["tiny"], stages=3)).eval().requires_grad_(False)
    for name, weight in teacher.named_parameters():
        if name.endswith(("conv_pwl.weight", "contract.weight", "se.conv_reduce.weight")):
            weight[:, torch.arange(weight.shape[1]) % 4 != 1] *= "stages.0" in name
    inputs = torch.rand(2, 2, 32, 32, 3), torch.rand(2, 2, 2, 2, 16), torch.zeros(2)
    teacher.standardise(*inputs[:2])
    student = pruned(teacher, Student(keep=0.5, layers=1))
    sizes = [sum(w.numel() for w in network.parameters()) for network in (student, teacher)]
    assert sizes[0] < 0.65 * sizes[1]
    torch.testing.assert_close(student(*inputs), teacher(*inputs), atol=1e-3, rtol=1e-3)


@pytest.fixture(scope="module")
def still_then_dark_and_moving(tmp_path_factory):
    path, chroma = tmp_path_factory.mktemp("redvqa") / "clip.mp4", np.full((32, 48), 512, np.uint16)
    levels = [721] * 40 + [283, 323] * 20
    pictures = (Picture(np.full((64, 96), y, np.uint16), chroma, chroma, "sdr") for y in levels)
    encode_clip(pictures, path, fps=8)
    return path


def by_brightness(inputs):
    """Stands in for a network. At half scale it gives 0.2 more."""
    curve = inputs.frames.mean((1, 2, 3))
    types = np.array([-3, 0.5 - curve.mean(), -3, -3, -3])
    cells = np.broadcast_to(curve[:, None, None], inputs.detail.shape[:3])
    return Heads(curve.mean() + 0.2 * inputs.half, types, cells, curve)


def test_motion_is_sampled_more_and_the_worst_segment_weighs_more(still_then_dark_and_moving):
    assessor = Assessor(PRESETS["tiny"], READOUT, by_brightness)
    score, explanation = astuple(assessor.assess(still_then_dark_and_moving, VideoLoader()))
    times = np.array([point["time"] for point in explanation["curve"]])
    assert ((times < 5).sum(), (times >= 5).sum()) == (5, 10)
    first, second = explanation["segments"]
    assert (first["start"], first["end"], second["end"]) == (0, 5, 10)
    assert first["score"] == pytest.approx(1 + 4 * (0.75 + 0.25 * 0.2), abs=0.02)
    assert score == pytest.approx(0.35 * first["score"] + 0.65 * second["score"], abs=0.002)
    assert explanation["heat_map"]["time"] >= 5
    assert np.shape(explanation["heat_map"]["quality"]) == (4, 6)
    assert (explanation["grade"], explanation["summary"]) == ("fair", "Signs of blocking.")
    hostile = explanation | {"summary": "<script>", "distortions": {'"><script>': 1}}
    assert "<script>" not in explanation_html(hostile)


def test_grades_are_fifths_of_the_scale_and_scores_stay_on_it():
    scores = [READOUT.calibrated(raw) for raw in (-1, 0.19, 0.21, 0.5, 0.79, 0.81, 2)]
    assert 1 < scores[0] < scores[-1] < READOUT.calibrated(3) < 5
    expected = ["bad", "bad", "poor", "fair", "good", "excellent", "excellent"]
    assert [READOUT.grade(score) for score in scores] == expected


@pytest.mark.parametrize(
    "setting",
    ["crop=40", "short_side=32", "frozen.batch=1", "stages=5", "student.keep=0", "heads=3"],
)
def test_settings_that_cannot_work_are_refused(setting):
    with pytest.raises(Refusal, match="RedVQA needs"):
        config_of("redvqa", "tiny", (setting,))

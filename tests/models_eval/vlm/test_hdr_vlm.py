import json

import numpy as np
import pytest
from click.testing import CliRunner

from common.refusal import Refusal
from ingest.core.colour import from_light
from ingest.core.descriptors import describe
from models_eval.core.hdr_vlm.config import ABLATIONS, RewardSettings
from models_eval.core.hdr_vlm.corpus import PLAIN_WORDS, make_pair
from models_eval.core.hdr_vlm.grading import DIMENSIONS, regrade
from models_eval.core.hdr_vlm.model import curriculum_reward
from models_eval.core.training import registry
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train
from models_eval.core.training.video import VideoLoader
from nitjury.cli import main
from tests.support.clips import write_clip
from tests.support.training import (
    assert_learns_either_order,
    assert_resumes_exactly,
    assert_trains_in_two_processes,
    tiny_request,
    weights_of,
)
from tests.support.vlm import changes_by_stage, inputs_of, write_ramp

pytestmark = pytest.mark.models
SHORT = ("steps=2",)


def scene(random):
    return np.exp(random.normal(3, 1.2, (32, 32, 1)) + random.normal(0, 0.2, 3)).astype(np.float32)


@pytest.fixture(scope="module")
def learned(tmp_path_factory, grading_release):
    folder = tmp_path_factory.mktemp("hdr-vlm")
    return assert_learns_either_order("hdr-vlm", folder, grading_release, reward_gain=0.1)


def test_score_answers_with_the_anchor_or_without(learned, grading_release):
    name, prediction = (learned.path / "predictions.csv").read_text().splitlines()[1].split(",")
    command = ["score", str(grading_release / "clips" / f"{name}.mp4"), "--json"]
    command += ["--model", str(learned.path)]
    anchor = ["--anchor", str(grading_release / "clips" / "scene6_sdr.mp4")]
    compared, alone = (
        json.loads(CliRunner().invoke(main, arguments).stdout)
        for arguments in (command + anchor, command)
    )
    assert compared["score"] == pytest.approx(float(prediction), abs=0.01)
    assert (compared["anchored"], alone["anchored"]) == (True, False)
    assert -6 <= alone["score"] <= 10
    assert alone["score"] != compared["score"]
    assert alone["answer"].startswith("<think>")


def test_the_curriculum_ranks_first_while_the_kl_weight_rises_and_falls(learned):
    steps = [r["train"] for r in learned.history if r["stage"] == "preference" and "train" in r]
    calibrating, betas = ([step[name] for step in steps] for name in ("calibrating", "beta"))
    assert calibrating == sorted(calibrating)
    assert np.mean(calibrating) == 0.25
    assert (betas[0], max(betas), betas[-1]) == pytest.approx((0.02, 0.04, 0), abs=1e-3)


def test_the_two_steps_rewards_by_hand():
    labels, scores = np.array([-3.0, 3]), np.array([[4, np.nan], [6, 3.5]])
    ranking = curriculum_reward(RewardSettings(), labels, False, scores)
    np.testing.assert_allclose(ranking, [[1, -1.5], [1 + 0.5, -1 + 0.5]])
    calibration = curriculum_reward(RewardSettings(), labels, True, scores)
    np.testing.assert_allclose(calibration, [[-1, -1.5], [1 + 0.5, 1 + 11 / 12]])


def test_white_is_one_hlg_signal_from_every_transfer_and_hlg_keeps_its_codes(tmp_path):
    model = registry.build("hdr-vlm", registry.config_of("hdr-vlm", "tiny"), 0)
    seen = inputs_of(model.backbone.family.tower.embeddings.patch_embedding)
    grey = np.full((16, 16), 512, np.uint16)
    # BT.2408 puts reference white at 58% in PQ and 75% in HLG.
    for transfer, signal in (("pq", 0.5807), ("hlg", 0.75), ("sdr", 1)):
        luma = np.full((32, 32), round(64 + 876 * signal), np.uint16)
        clip = tmp_path / f"{transfer}.mp4"
        write_clip(clip, transfer, size=(32, 32), frames=1, planes=(luma, grey, grey))
        model.see(clip, VideoLoader())
        np.testing.assert_allclose((seen[-1] + 1) / 2, 0.75, atol=0.005)
    model.see(write_ramp(tmp_path / "ramp.mkv", "hlg"), VideoLoader())
    assert len(seen[-1][0, 1].unique()) == 877


@pytest.mark.parametrize("dimension", DIMENSIONS)
def test_a_regrade_of_no_strength_changes_nothing(dimension):
    light = scene(np.random.default_rng(0))
    np.testing.assert_allclose(regrade(light, dimension, 0), light, rtol=1e-4)


def test_the_corpus_says_what_the_descriptors_measure():
    pairs = [make_pair(n, lambda random: from_light(scene(random), "pq")) for n in range(40)]
    assert {pair.dimension for pair in pairs} == set(DIMENSIONS)
    for pair in pairs:
        key, a, b = DIMENSIONS[pair.dimension].descriptor, describe(pair.a), describe(pair.b)
        assert pair.a.transfer == pair.b.transfer == "hlg"
        assert PLAIN_WORDS[key][b[key] > a[key]] in pair.summary
        assert pair.measurements.count(" in A, ") == 6
    summaries = {pair.summary for pair in pairs if pair.dimension == "exposure"}
    assert summaries == {"B has a darker picture.", "B has a brighter picture."}


def parts_of(names):
    marks = {
        "lora": ("lora_",),
        "projector": ("connector", "merger"),
        "tower": ("vision_", "visual"),
    }
    return {
        next((part for part, words in marks.items() if any(w in name for w in words)), "decoder")
        for name in names
    }


@pytest.mark.parametrize("family", ["smolvlm", "qwen"])
def test_each_stage_changes_only_its_own_weights(tmp_path, monkeypatch, grading_release, family):
    settings = (
        *SHORT,
        f"backbone.name=random:{family}",
        "backbone.precision=bf16",
        "adapter=false",
    )
    request = tiny_request("hdr-vlm", tmp_path / "model", grading_release, settings=settings)
    assert {stage: parts_of(n) for stage, n in changes_by_stage(monkeypatch, request).items()} == {
        "tower": {"tower"},
        "projector": {"tower", "projector"},
        "all": {"tower", "projector", "decoder"},
        "preference": {"lora"},
    }


def test_the_adapter_stands_for_the_projector_on_a_cut_tower(
    tmp_path, monkeypatch, grading_release
):
    settings = (*SHORT, "backbone.tower_depth=1")
    request = tiny_request("hdr-vlm", tmp_path / "model", grading_release, settings=settings)
    changed = changes_by_stage(monkeypatch, request)
    adapter = {"adapter.linear.weight", "adapter.linear.bias"}
    assert changed["projector"] - changed["tower"] == adapter
    assert parts_of(changed["preference"] - adapter) == {"lora"}
    assert changed["preference"] > adapter
    assert all(".layers.0." in name or "post_layernorm" in name for name in changed["tower"])


def test_the_paper_preset_takes_its_steps_on_a_small_qwen(tmp_path, grading_release):
    small = ("backbone.name=random:qwen", "backbone.frame_size=32", "answers.tokens=3", "steps=1")
    small += ("frames=1", "adaptation.batch=1")
    small += tuple(f"adaptation.{part}_steps=1" for part in ("tower", "projector", "all"))
    folder = train(Request("hdr-vlm", "paper", tmp_path / "m", (grading_release,), settings=small))
    assert [stage["steps"] for stage in folder.manifest["stages"]] == [1, 1, 1, 1]
    assert folder.results["malformed"] == 8


def test_training_resumes_exactly(tmp_path, grading_release):
    assert_resumes_exactly("hdr-vlm", tmp_path, release=grading_release, settings=SHORT)


def test_it_trains_in_two_processes(tmp_path, grading_release):
    assert_trains_in_two_processes("hdr-vlm", tmp_path, release=grading_release, settings=SHORT)


def test_stage_1_alone_is_calibrated_too(tmp_path, grading_release):
    folder = train(tiny_request("hdr-vlm", tmp_path / "m", grading_release, settings=["steps=0"]))
    assert weights_of(folder)["calibration.line"].tolist() != [1, 0]


def test_the_ablations_are_different_settings():
    assert len({registry.config_of("hdr-vlm", "cpu", row) for row in ABLATIONS.values()}) == 7


def test_a_release_without_an_sdr_anchor_at_zero_is_refused(tmp_path, quality_release):
    with pytest.raises(Refusal, match="no SDR version with a score of 0"):
        train(tiny_request("hdr-vlm", tmp_path / "model", quality_release))

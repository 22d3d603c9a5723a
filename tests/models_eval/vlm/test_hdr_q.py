import csv
import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from common.refusal import Refusal
from ingest.core.colour import convert, from_light, to_rgb
from models_eval.core.hdr_q import frames
from models_eval.core.hdr_q.config import ABLATIONS
from models_eval.core.training import registry
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train
from models_eval.core.training.video import VideoLoader
from nitjury.cli import main
from tests.support.training import (
    assert_learns_either_order,
    assert_resumes_exactly,
    tiny_request,
    write_release,
)
from tests.support.vlm import changes_by_stage, inputs_of, write_ramp

pytestmark = pytest.mark.models
SHORT = ("encoder.steps=2", "alignment_steps=2", "steps=2", "prompts=2")


def build(*settings):
    return registry.build("hdr-q", registry.config_of("hdr-q", "tiny", settings), 0)


@pytest.fixture(scope="module")
def learned(tmp_path_factory, quality_release):
    folder = tmp_path_factory.mktemp("hdr-q")
    return assert_learns_either_order("hdr-q", folder, quality_release, reward_gain=0.05)


def test_score_prints_the_trained_score_and_its_reasoning(learned, quality_release):
    name, prediction = (learned.path / "predictions.csv").read_text().splitlines()[1].split(",")
    clip = quality_release / "clips" / f"{name}.mp4"
    printed = CliRunner().invoke(main, ["score", str(clip), "--model", str(learned.path), "--json"])
    result = json.loads(printed.stdout)
    assert result["score"] == pytest.approx(float(prediction), abs=0.01)
    assert result["reasoning"] in result["answer"]
    assert result["answer"].endswith(f"</think><answer>{result['score']:.3f}</answer>")


def test_scores_span_the_labels_scale(learned):
    scores = np.loadtxt(learned.path / "predictions.csv", delimiter=",", skiprows=1, usecols=1)
    assert abs(scores.mean() - 52.5) < 15
    assert np.ptp(scores) > 30


def test_captions_are_marked_as_model_written(learned):
    record = json.loads((learned.path / "captions.json").read_text())
    assert (record["origin"], record["model"]) == ("model-written", "random:smolvlm")
    assert {row["clip"] for row in record["captions"]} == {f"scene{n}_reference" for n in range(4)}
    assert "model-written" in (learned.path / "README.md").read_text()


def test_removing_the_hdr_tokens_changes_the_score(learned, quality_release):
    model = learned.load()
    clips = [quality_release / "clips" / f"scene7_{name}.mp4" for name in ("reference", "noise_3")]
    sights = [model.see(clip, VideoLoader()) for clip in clips]
    assert sights[0].hdr.shape[1] == sights[0].sdr.shape[1] == 8, "A token for each of 8 frames."
    with_hdr, without = (
        np.array([model.judge(model.prompt(sight), model.calibration).score for sight in some])
        for some in (sights, [sight._replace(hdr=None) for sight in sights])
    )
    assert abs(with_hdr - without).max() > 5


def test_a_ramp_of_1024_levels_reaches_the_encoder_whole():
    model = build("backbone.precision=bf16")
    seen = inputs_of(model.encoder.tower.embeddings.patch_embedding)
    ramp = (torch.arange(1024) / 1023).reshape(32, 32).expand(1, 3, -1, -1)
    model.encoder.pictures(ramp, None)
    assert len(seen[0].unique()) == 1024


def test_every_code_of_a_clip_reaches_the_encoder_and_its_twin_has_eight_bits(tmp_path):
    model, clip = (
        build("backbone.precision=bf16", "fragments=0"),
        write_ramp(tmp_path / "r.mkv", "pq"),
    )
    hdr = inputs_of(model.encoder.tower.embeddings.patch_embedding)
    sdr = inputs_of(model.backbone.family.tower.embeddings.patch_embedding)
    model.see(clip, VideoLoader())
    assert len(hdr[0][0, 1].unique()) == 877
    assert 150 < len(sdr[0][0, 1].unique()) <= 256


def test_the_twin_is_the_products_tone_map_and_exposures_are_two_stops_apart():
    picture = from_light(np.full((4, 4, 3), 20, np.float32), "pq")
    [twin] = frames.sdr_twins([picture])
    np.testing.assert_allclose(to_rgb(twin), to_rgb(convert(picture, "sdr")), atol=0.003)
    light = frames.encoder_pixels([picture], "exposures")[:, 0, 0, 0] ** 2.4 * 203
    np.testing.assert_allclose(light, [5, 20, 80], rtol=0.02)


def test_the_encoder_stage_lowers_both_of_its_losses(tmp_path, quality_release):
    settings = ("encoder.steps=25", "encoder.rate=0.003", "alignment_steps=0", "steps=0")
    settings += ("encoder.contrast_weight=30",)
    folder = train(tiny_request("hdr-q", tmp_path / "model", quality_release, settings=settings))
    first, *_, last = (record["train"] for record in folder.history)
    assert last["sigmoid"] < first["sigmoid"]
    assert last["hinge"] < first["hinge"] / 2


@pytest.mark.parametrize(
    "settings",
    [("backbone.name=random:ovis", "encoder.input=exposures"), ("backbone.precision=bf16",)],
)
def test_each_stage_changes_only_its_own_weights(tmp_path, monkeypatch, quality_release, settings):
    settings = (*SHORT, "backbone.layers=1", *settings)
    request = tiny_request("hdr-q", tmp_path / "model", quality_release, settings=settings)
    changed = changes_by_stage(monkeypatch, request)
    assert {name.split(".")[0] for name in changed["encoder"]} == {"encoder"}
    assert not any("layers.0" in name or "embeddings" in name for name in changed["encoder"])
    assert changed["alignment"] == {"projector.linear.weight", "projector.linear.bias"}
    lora = changed["full"] - changed["alignment"]
    assert len(lora) > 6
    assert all("lora_" in name and ".layers.1." in name for name in lora)
    assert changed["full"] > changed["alignment"]


def test_the_paper_preset_takes_its_steps_on_a_small_qwen(tmp_path, quality_release):
    small = ("backbone.name=random:qwen", "backbone.frame_size=32", "answers.tokens=3")
    small += ("encoder.name=random:siglip", "encoder.captioner=random:qwen", "encoder.batch=2")
    small += ("encoder.caption_size=32", "encoder.caption_tokens=2", "frames=2", "prompts=1")
    small += ("encoder.steps=1", "alignment_steps=1", "steps=1")
    request = Request("hdr-q", "paper", tmp_path / "model", (quality_release,), settings=small)
    folder = train(request)
    steps = {record["stage"]: record["train"] for record in folder.history if "train" in record}
    assert list(steps) == ["encoder", "alignment", "full"]
    assert steps["full"]["malformed"] == 1
    # Random weights cannot write the form, and no score is made up for them.
    assert folder.results["malformed"] == 8
    assert all(
        row.endswith(",") for row in (folder.path / "predictions.csv").read_text().split()[1:]
    )


def test_training_resumes_exactly(tmp_path, quality_release):
    assert_resumes_exactly("hdr-q", tmp_path, release=quality_release, settings=SHORT)


def test_one_command_runs_the_ablation_table(tmp_path, quality_release):
    command = ["ablate", "hdr-q", "--preset", "tiny", "--seeds", "1"]
    command += ["--release", str(quality_release), "--out", str(tmp_path)]
    command += [f"--set={setting}" for setting in SHORT]
    printed = CliRunner().invoke(main, command)
    rows = list(csv.DictReader(printed.stdout.splitlines()))
    assert [row["variant"] for row in rows] == list(ABLATIONS), printed.stderr
    assert len({row["rmse_raw"] for row in rows}) == 7
    assert "Proxy labels" in printed.stderr
    again = CliRunner().invoke(main, [*command, "--only", "hdr-q"])
    assert list(csv.DictReader(again.stdout.splitlines())) == rows[-1:]
    assert "no variant “PPO”" in CliRunner().invoke(main, [*command, "--only", "PPO"]).stderr


def test_scores_without_a_bounded_scale_are_refused(tmp_path):
    release = write_release(tmp_path / "release", sources=(1, 0, 0), scale=None)
    with pytest.raises(Refusal, match="bounded scale"):
        train(tiny_request("hdr-q", tmp_path / "model", release))


def test_data_that_would_go_unused_is_refused(tmp_path, quality_release):
    request = tiny_request(
        "hdr-q", tmp_path / "m", quality_release, clips=quality_release / "clips"
    )
    with pytest.raises(Refusal, match=r"trains on one release\. Leave out “clips”"):
        train(request)


@pytest.mark.parametrize("setting", ["policy.group=1", "encoder.input=raw", "fragments=3"])
def test_a_setting_that_cannot_work_is_refused(setting):
    with pytest.raises(Refusal, match=setting.split("=")[0].split(".")[-1]):
        registry.config_of("hdr-q", "tiny", (setting,))

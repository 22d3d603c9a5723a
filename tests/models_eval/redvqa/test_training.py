import json

import numpy as np
import pandas as pd
import pytest

from common.refusal import Refusal
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train
from tests.support.clips import write_clip
from tests.support.training import (
    assert_resumes_exactly,
    assert_trains_in_two_processes,
    copy_with,
    tiny_request,
    weights_of,
)

pytestmark = pytest.mark.models
SHORT = ("frozen.steps=3", "unfrozen.steps=3", "distil.steps=3", "dropout=0.1")
SHORT += "detail_share=0.4", "encoding_share=0.3", "onnx=false"


def test_tiny_learns_scores_and_their_cause(trained, release, nitjury):
    steps = pd.DataFrame(record["train"] for record in trained.history if "train" in record)
    left = steps[-10:].mean() / steps[:3].mean()
    assert left[["l1", "plcc", "rank"]].max() < 0.4
    assert left[["types", "map", "curve"]].mean() < 0.85

    clips = [release / "clips" / f"scene7_{name}.mp4" for name in ("reference", "noise_3")]
    result = nitjury("score", *clips, "--model", trained.path, "--json")
    clean, noisy = map(json.loads, result.stdout.splitlines())
    assert (clean["score"], noisy["score"]) == pytest.approx((90, 15), abs=15)
    assert noisy["distortions"]["noise"] > clean["distortions"]["noise"] + 0.2
    assert np.mean(noisy["heat_map"]["quality"]) < np.mean(clean["heat_map"]["quality"]) - 0.2


def test_all_three_stages_resume_exactly(release, tmp_path):
    folder = assert_resumes_exactly("redvqa", tmp_path, release=release, settings=SHORT)
    assert [stage["name"] for stage in folder.manifest["stages"]] == [
        "frozen",
        "unfrozen",
        "distil",
    ]


def test_tiny_trains_in_two_processes(release, tmp_path):
    assert_trains_in_two_processes("redvqa", tmp_path, release=release, settings=SHORT)


def test_the_backbone_is_frozen_and_then_its_last_stage_is_not(trained, release, tmp_path):
    settings = "frozen.steps=2", "unfrozen.steps=0", "onnx=false"
    request = tiny_request(
        "redvqa", tmp_path / "model", release, settings=settings, precision="bf16"
    )
    frozen, unfrozen = weights_of(train(request)), weights_of(trained)
    changed = [
        name for name in frozen if "backbone" in name and (frozen[name] != unfrozen[name]).any()
    ]
    assert changed
    assert all(name.startswith("network.backbone.stages.1.") for name in changed)


@pytest.mark.parametrize("part", ["detail", "encoding"])
def test_a_linear_part_ranks_without_the_network(release, tmp_path, part):
    settings = "frozen.steps=1", "unfrozen.steps=0", f"{part}_share=0.999", "onnx=false"
    folder = train(tiny_request("redvqa", tmp_path / "model", release, settings=settings))
    assert folder.results["srcc"] > 0.9
    assert ("resolution and bitrate" in " ".join(folder.manifest["notes"])) == (part == "encoding")


def test_paper_builds_and_takes_a_step(release, tmp_path):
    """At its own sizes, with a small batch and no download."""
    few = copy_with(release, tmp_path / "few", lambda table: table[:2])
    settings = "pretrained=false", "frozen.steps=0", "unfrozen.steps=1", "unfrozen.batch=2"
    settings += "synthetic_batch=1", "least_moments=1"
    folder = train(Request("redvqa", "paper", tmp_path / "model", (few,), settings=settings))
    assert np.isfinite(folder.history[0]["train"]["loss"])
    assert weights_of(folder)["network.norm.bias"].any(), "It starts at 0."


def test_a_harsher_release_on_another_scale_is_aligned(trained, release, tmp_path):
    def harsher(table):
        return table.assign(score=1 + table["score"] / 50, content="other " + table["content"])

    other = copy_with(release, tmp_path / "other", harsher, scale=[1, 5])
    options = {"settings": ("frozen.steps=30", "unfrozen.steps=0"), "start_from": trained.path}
    folder = train(tiny_request("redvqa", tmp_path / "model", releases=(release, other), **options))
    first, second, *unused = weights_of(folder)["alignment"]
    assert not first.any() and not np.any(unused)
    log_gain, offset = second
    assert log_gain < 0 and offset < -0.02
    predictions = pd.read_csv(folder.path / "predictions.csv")["prediction"]
    assert predictions.mean() == pytest.approx(52.5, abs=10)


@pytest.mark.parametrize("manifest", [{"task": "fluency"}, {"unit": "JOD"}])
def test_scores_that_are_not_absolute_quality_are_refused(release, tmp_path, manifest):
    other = copy_with(release, tmp_path / "other", **manifest)
    with pytest.raises(Refusal, match="compare across sources"):
        train(tiny_request("redvqa", tmp_path / "model", other))


def test_unlabelled_clips_give_a_stated_proxy_and_odd_clips_are_handled(tmp_path, nitjury):
    clips, out = tmp_path / "clips", tmp_path / "model"
    write_clip(clips / "one_frame.mp4", "sdr", frames=1)
    short = "--set", "frozen.steps=2", "--set", "unfrozen.steps=0"
    nitjury("train", "redvqa", "--preset", "tiny", "--clips", clips, "--out", out, *short)
    assert "a proxy on no rating scale" in (out / "README.md").read_text()
    write_clip(clips / "ribbon.mp4", frames=2, size=(512, 64))
    (clips / "text.mp4").write_text("not a clip")
    result = nitjury("score", clips, "--model", out, "--json")
    one_frame, ribbon, text = map(json.loads, result.stdout.splitlines())
    assert len(one_frame["curve"]) == 1
    assert "times longer one way" in ribbon["error"]
    assert "text.mp4: This is not a video" in text["error"]

import json
import shutil

import pandas as pd
import pytest

from common.refusal import Refusal
from models_eval.core.training.scoring import Scorer
from models_eval.core.training.trainer import train
from models_eval.core.training.video import VideoLoader
from tests.support.clips import write_clip
from tests.support.training import (
    LABELS,
    assert_learns,
    assert_resumes_exactly,
    assert_trains_in_two_processes,
    copy_with,
    scores_without_torch,
    tiny_request,
    write_release,
)

pytestmark = pytest.mark.models
SHORT = (
    "pretrain.steps=3",
    "rank.steps=3",
    "finetune.steps=3",
    "drop_path=0.2",
    "noise=1",
    "vary_scenes=true",
    "onnx=false",
)


@pytest.fixture(scope="module")
def fluency(tmp_path_factory):
    return write_release(tmp_path_factory.mktemp("flunet") / "fluency", "fluency")


@pytest.fixture(scope="module")
def quality(tmp_path_factory):
    return write_release(tmp_path_factory.mktemp("flunet") / "quality", sources=(1, 1, 0))


@pytest.fixture(scope="module")
def folder(fluency):
    return assert_learns("flunet", fluency.parent, fluency, srcc=0.85)


def test_tiny_learns_and_scores_on_the_scale_of_its_labels(folder, fluency, nitjury):
    losses = [r["train"]["loss"] for r in folder.history if "train" in r and r["stage"] == "rank"]
    assert sum(losses[-5:]) < sum(losses[:5]) / 3
    assert [stage["name"] for stage in folder.manifest["stages"]] == ["rank", "finetune"]
    clips = [fluency / "clips" / f"scene7_stutter_{level}.mp4" for level in (0, 6)]
    result = nitjury("score", *clips, "--model", folder.path, "--json")
    smooth, jerky = map(json.loads, result.stdout.splitlines())
    assert smooth["score"] == pytest.approx(5, abs=0.8)
    assert jerky["score"] == pytest.approx(1, abs=1.2)
    assert [point["time"] for point in smooth["curve"]] == [0, 0.133, 0.267, 0.4]
    assert LABELS in result.stderr
    refused = nitjury("score", clips[0], "--anchor", clips[1], "--model", folder.path)
    assert "Leave out --anchor" in refused.stderr


def test_the_graph_scores_as_torch_does_without_torch(folder, fluency):
    tested = pd.read_csv(folder.path / "predictions.csv")
    clips = [fluency / "clips" / f"{name}.mp4" for name in tested["video"]]
    scores = [result["score"] for result in scores_without_torch(*clips, "--model", folder.path)]
    assert scores == pytest.approx(tested["prediction"].tolist(), abs=1e-3)


def test_a_clip_shorter_than_the_graphs_span_is_scored_too(folder, tmp_path):
    clip = write_clip(tmp_path / "short.mp4", frames=12)
    assert Scorer(folder)(clip)["score"] == folder.load().assess(clip, VideoLoader()).score


def test_scores_that_no_stage_would_use_are_refused(fluency, tmp_path):
    releases = fluency, copy_with(fluency, tmp_path / "grades", task="grading")
    with pytest.raises(Refusal, match="no use for the scores of “grades”"):
        train(tiny_request("flunet", tmp_path / "model", releases=releases))


def test_all_three_stages_resume_exactly(fluency, quality, tmp_path):
    folder = assert_resumes_exactly("flunet", tmp_path, releases=(fluency, quality), settings=SHORT)
    assert [s["name"] for s in folder.manifest["stages"]] == ["pretrain", "rank", "finetune"]


def test_tiny_trains_in_two_processes(fluency, tmp_path):
    assert_trains_in_two_processes("flunet", tmp_path, release=fluency, settings=SHORT)


def test_mixed_precision_changes_the_numbers_a_little(fluency, tmp_path):
    losses = []
    for precision in ("fp32", "bf16"):
        request = tiny_request(
            "flunet", tmp_path / precision, fluency, settings=SHORT, precision=precision
        )
        losses.append([r["train"]["loss"] for r in train(request).history if "train" in r])
    assert losses[0] != losses[1]
    assert losses[0] == pytest.approx(losses[1], abs=0.05)


def test_unlabelled_clips_train_the_ranking_alone(tmp_path, nitjury):
    clips, out = tmp_path / "clips", tmp_path / "model"
    write_clip(clips / "long.mp4", frames=20)
    write_clip(clips / "more" / "short.mp4", "sdr", frames=3)
    (clips / "broken.mp4").write_text("not a clip")
    result = nitjury("train", "flunet", "--preset", "tiny", "--clips", clips, "--out", out)
    assert result.stdout == f"{out}\n"
    assert "broken.mp4 is left out" in result.stderr
    card = (out / "README.md").read_text()
    assert "on no rating scale" in card
    assert "too short to rank, and left out: 1" in card

    result = nitjury("score", clips, "--model", out, "--json")
    broken, long, short = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert (broken["score"], short["score"], long["frames"]) == (None, None, 20)
    assert "Fluency needs 8 frames" in short["error"]


def test_a_damaged_test_clip_is_named_and_the_model_is_kept(fluency, tmp_path):
    release = shutil.copytree(fluency, tmp_path / "release")
    (release / "clips" / "scene7_stutter_3.mp4").write_text("damaged")
    folder = train(tiny_request("flunet", tmp_path / "model", release, settings=SHORT))
    assert "scene7_stutter_3 has no score. This is not a video" in folder.manifest["notes"][0]
    assert "scene7_stutter_3,\n" in (folder.path / "predictions.csv").read_text()

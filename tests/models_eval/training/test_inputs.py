"""Releases, settings, and what the commands say before they need torch."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from typing import Literal

import pytest

from common.refusal import Refusal
from models_eval.core.training.data import read_clips, read_release
from models_eval.core.training.request import Request
from models_eval.core.training.settings import as_typed, flattened, with_settings, with_values
from tests.support.clips import write_clip


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_withheld_scores_and_clips(release_copy):
    edit(release_copy / "stimuli.csv", "test,90", "test,")
    edit(release_copy / "stimuli.csv", "clips/scene0_noise_1.mp4", "")
    data = read_release(release_copy)
    assert (len(data.stimuli), len(data.train), len(data.val)) == (16, 7, 4)
    assert [example.score for example in data.test] == [None, 65, 40, 15]
    assert data.test[0].clip == release_copy / "clips" / "scene3_reference.mp4"
    assert data.descriptors["scene0"]["peak_luminance"] > 100


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("stimuli.csv", "scene0,noise_1,train", "scene0,noise_1,test", "in two splits"),
        ("stimuli.csv", "noise_1,val", "noise_1,dev", "Use train, val or test"),
        ("stimuli.csv", "scene0_noise_1,", "scene0_noise_2,", "twice"),
        ("stimuli.csv", "clips/scene0_noise_1", "../scene0_noise_1", "outside the release"),
        ("stimuli.csv", "clips/scene0_noise_1", "clips/gone", "gone.mp4 is missing"),
        ("stimuli.csv", ",clip\n", ",other\n", "includes its clips"),
        ("release.json", '"format": 1', '"format": 9', "later version"),
        ("release.json", "{", "", "damaged"),
    ],
)
def test_a_faulty_release_is_refused_before_anything_is_written(
    release_copy, tmp_path, nitjury, file, old, new, message
):
    edit(release_copy / file, old, new)
    result = nitjury("train", "flunet", "--release", release_copy, "--out", tmp_path / "model")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "model").exists()


def test_unlabelled_clips_keep_one_in_six_for_validation(tmp_path):
    for number in range(7):
        write_clip(tmp_path / f"{number}.mp4", "sdr", frames=2)
    data = read_clips(tmp_path)
    assert (len(data.train), len(data.val), data.labelled) == (6, 1, False)


@dataclass(frozen=True)
class Inner:
    steps: int | None = 3


@dataclass(frozen=True)
class Outer:
    inner: Inner = Inner()
    window: tuple[int, int] = (1, 2)
    stages: tuple[int, ...] = (1,)
    rate: float = 0.5
    on: bool = True
    kind: Literal["a", "b"] = "a"


def test_settings_take_each_kind_of_value_and_print_as_typed():
    typed = ["inner.steps=None", "window=(3, 4)", "stages=", " rate = 1e-3", "on=No", "kind=b"]
    changed = with_settings(Outer(), typed)
    assert changed == Outer(Inner(None), (3, 4), (), 0.001, False, "b")
    printed = [f"{key}={as_typed(value)}" for key, value in flattened(changed).items()]
    assert with_settings(Outer(), printed) == changed
    assert with_values(Outer(), asdict(changed) | {"window": [3, 4]}) == changed


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("steps=1", "Choose from inner.steps, window"),
        ("rate", "key=value"),
        ("rate=nan", "Give a number"),
        ("inner.steps=1.5", "a whole number"),
        ("window=1", "2 values"),
        ("on=maybe", "true or false"),
        ("kind=c", "one of a, b"),
    ],
)
def test_a_bad_setting_names_what_is_wanted(setting, message):
    with pytest.raises(Refusal, match=message):
        with_settings(Outer(), [setting])


def test_without_the_extra_both_commands_say_what_to_install(
    monkeypatch, nitjury, quality_release, tmp_path
):
    monkeypatch.setitem(sys.modules, "torch", None)
    manifest = {"format": 1, "model": "flunet", "preset": "paper", "config": {}, "seed": 0}
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    for words in (
        ("train", "flunet", "--release", quality_release, "--out", tmp_path / "model"),
        ("score", quality_release / "clips", "--model", tmp_path),
    ):
        result = nitjury(*words)
        assert result.exit_code == 1
        assert "pip install '.[models]'" in result.stderr


def test_the_web_process_and_the_presets_load_no_torch():
    script = """
import importlib, pathlib, sys, django
django.setup()
import models_eval.core.baselines
for path in pathlib.Path(models_eval.core.__file__).parent.glob("*/config.py"):
    config = importlib.import_module(f"models_eval.core.{path.parent.name}.config")
    assert set(config.PRESETS) == {"tiny", "cpu", "paper"}
print(*{"torch", "av", "pandas", "models_eval.core.flunet.config"} & set(sys.modules))
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert loaded.split() == ["models_eval.core.flunet.config"]


def test_sources_held_out_by_the_first_release_are_left_out_of_the_rest(
    quality_release, release_copy, tmp_path
):
    edit(release_copy / "stimuli.csv", ",val,", ",train,")
    edit(release_copy / "stimuli.csv", ",test,", ",val,")
    for name in ("scene2.mp4", "scene3_noise_1.mp4", "other.mp4"):
        write_clip(tmp_path / "clips" / name, "sdr", frames=2)
    request = Request(
        "flunet", "tiny", tmp_path, (quality_release, release_copy), tmp_path / "clips"
    )
    _, second, clips = request.datasets()
    assert {example.content for example in second.train} == {"scene0", "scene1"}
    assert not second.val
    assert [example.name for example in clips.train] == ["other.mp4"]

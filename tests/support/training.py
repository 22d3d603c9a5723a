"""A tiny release that a model can learn, and the checks that every model's `tiny` preset passes.

release = write_release(tmp_path / "release", "quality")
assert_learns("redvqa", tmp_path, release, srcc=0.9)
"""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ingest.core.descriptors import describe
from ingest.core.picture import Picture
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train
from tests.support.clips import draw
from transcode.core.encode import encode_clip
from transcode.core.stutter import frame_map

LABELS = "Proxy labels: the strength of a synthetic distortion."
# Each task's unit, scale, and conditions with their scores, from best to worst.
TASKS = {
    "quality": ("MOS", [0, 100], {"reference": 90, "noise_1": 65, "noise_2": 40, "noise_3": 15}),
    "fluency": (
        "MOS",
        [1, 5],
        {"stutter_0": 5, "stutter_3": 3.7, "stutter_4": 2.5, "stutter_6": 1},
    ),
    "grading": ("JOD", [-6, 10], {"bright": 4, "dim": 2, "sdr": 0, "dark": -3}),
}


def _pictures(task, condition, level, seed, size, frames, darken):
    random = np.random.default_rng([seed, level])
    shown = frame_map(frames, int(condition[-1]), seed) if task == "fluency" else range(frames)
    for index in shown:
        y, cb, cr = draw(seed, index, size)
        if darken or task == "grading":
            y = 64 + (y - 64.0) * (1 - 0.25 * level)
        elif task == "quality":
            y = y + random.normal(0, 45 * level, y.shape)
        transfer = "sdr" if condition == "sdr" else "pq"
        yield Picture(y.clip(64, 940).astype(np.uint16), cb, cr, transfer)


def write_release(
    folder,
    task="quality",
    *,
    sources=(4, 2, 2),
    size=(64, 48),
    frames=None,
    darken=False,
    **manifest,
):
    """Four versions each of so many train, val and test sources. It takes about a second."""
    unit, scale, conditions = TASKS[task]
    frames = frames or (16 if task == "fluency" else 8)
    (folder / "clips").mkdir(parents=True)
    splits = np.repeat(["train", "val", "test"], sources)
    stimuli, descriptors = [], []
    for seed, split in enumerate(splits):
        content = f"scene{seed}"
        descriptors.append({"content": content} | describe(Picture(*draw(seed, 0, size), "pq")))
        for level, (condition, score) in enumerate(conditions.items()):
            name = f"{content}_{condition}"
            pictures = _pictures(task, condition, level, seed, size, frames, darken)
            encode_clip(pictures, folder / "clips" / f"{name}.mp4")
            stimuli.append(
                {"stimulus": name, "content": content, "condition": condition, "split": split}
                | {"score": score, "ci_low": None, "ci_high": None, "n": None}
                | {"clip": f"clips/{name}.mp4"}
            )
    pd.DataFrame(stimuli).to_csv(folder / "stimuli.csv", index=False)
    pd.DataFrame(descriptors).to_csv(folder / "sources.csv", index=False)
    facts = {"format": 1, "name": folder.name, "task": task, "scale": scale, "unit": unit}
    facts |= {"simulated": False, "labels": LABELS}
    (folder / "release.json").write_text(json.dumps(facts | manifest))
    return folder


def tiny_request(model, out, release=None, **options):
    """Runs whose folders are side by side share their decoded frames."""
    options.setdefault("cache", out.parent / "frames")
    options["settings"] = tuple(options.get("settings", ()))
    options.setdefault("releases", (release,) if release else ())
    return Request(model, "tiny", out, **options)


def weights_of(folder):
    from safetensors.numpy import load_file

    return load_file(folder.weights)


def copy_with(release, folder, change=lambda table: table, **manifest):
    shutil.copytree(release, folder)
    change(pd.read_csv(folder / "stimuli.csv")).to_csv(folder / "stimuli.csv", index=False)
    facts = json.loads((folder / "release.json").read_text()) | {"name": folder.name} | manifest
    (folder / "release.json").write_text(json.dumps(facts))
    return folder


def assert_learns(model, tmp_path, release, srcc):
    """SRCC on the unseen test sources. An untrained model may reach it, so check more."""
    folder = train(tiny_request(model, tmp_path / f"learned {release.name}", release))
    assert folder.results["srcc"] >= srcc
    return folder


def assert_learns_either_order(model, tmp_path, release, reward_gain):
    """From one start, the labels and then their reverse. No lucky start orders clips both ways."""
    middle = 0 if model == "hdr-vlm" else 50  # An anchor stays at 0.
    turned = copy_with(release, tmp_path / "turned", lambda t: t.assign(score=2 * middle - t.score))
    both = [assert_learns(model, tmp_path, one, srcc=0.25) for one in (release, turned)]
    # Without learning the mean is 0. Over six seeds it was 0.73 or more.
    assert np.mean([folder.results["srcc"] for folder in both]) > 0.5
    # The reward's last quarter is on other terms.
    rewards = np.mean([_rewards(folder) for folder in both], 0)
    first, _, third, _ = map(np.mean, np.array_split(rewards, 4))
    assert third > first + reward_gain
    return both[0]


def _rewards(folder):
    return [r["train"]["reward"] for r in folder.history if "reward" in r.get("train", ())]


class Interrupted(Exception):
    pass


def assert_resumes_exactly(model, tmp_path, **options):
    """Stop a run within each stage. Give `settings` that leave three or four steps in a stage."""
    whole = train(tiny_request(model, tmp_path / "whole", **options))
    request = tiny_request(model, tmp_path / "broken", checkpoint_seconds=0, **options)
    steps = [record for record in whole.history if "train" in record]
    stops = {record["stage"]: record["done"] for record in steps if record["step"] > 1}
    assert stops, "A stage needs two steps, to be stopped within."
    seen = []

    def stop_at(done):
        def report(record):
            if "train" in record:
                seen.append(record["done"])
            if record["done"] == done:
                raise Interrupted

        return report

    for done in stops.values():
        with pytest.raises(Interrupted):
            train(request, stop_at(done))
    resumed = train(request, stop_at(None))
    assert len(seen) == len(steps) + len(stops), "Only the interrupted steps are taken again."
    assert resumed.history == whole.history
    np.testing.assert_equal(weights_of(resumed), weights_of(whole))
    return resumed


def assert_trains_in_two_processes(model, tmp_path, **options):
    """Costs two imports of torch. Give `settings` for a few steps."""
    alone = train(tiny_request(model, tmp_path / "alone", **options))
    records = []
    pair = train(tiny_request(model, tmp_path / "pair", processes=2, **options), records.append)
    assert pair.manifest["processes"] == 2
    assert records == pair.history
    assert records[-1]["done"] == records[-1]["total"] > 0
    ours, theirs = weights_of(pair), weights_of(alone)
    assert all(np.isfinite(tensor).all() for tensor in ours.values())
    assert any((ours[name] != theirs[name]).any() for name in ours), "The second had no effect."
    return pair


def register_release(folder, owner, name="trainable", prefix=""):
    """A ready `Release` with a folder's clips and scores. `prefix` renames its sources."""
    from aggregation.core.release.contents import assemble
    from aggregation.models import Release
    from aggregation.services.release_files import store_release
    from aggregation.services.releases import Options, new_release
    from common import storage

    facts = json.loads((folder / "release.json").read_text())
    labels, sources = (pd.read_csv(folder / file) for file in ("stimuli.csv", "sources.csv"))
    for table in (labels, sources):
        table["content"] = prefix + table["content"]
    clips = {clip: storage.store(folder / clip, f"{name}/{clip}") for clip in labels["clip"]}
    options = Options(task=facts["task"])
    facts = {key: facts[key] for key in ("unit", "scale", "labels")}
    shutil.rmtree(Release(name=name).folder, ignore_errors=True)  # Left by an earlier test.
    with new_release(name, owner, options, simulated=False) as release:
        store_release(release, assemble(name, options, labels, {"sources": sources}, facts), clips)
    return release


def scores_without_torch(*arguments):
    """What `nitjury score --json` prints in a process that cannot import torch."""
    script = "import sys; sys.modules['torch'] = None; from nitjury.cli import main; main()"
    printed = subprocess.check_output([sys.executable, "-c", script, "score", "--json", *arguments])
    return list(map(json.loads, printed.splitlines()))

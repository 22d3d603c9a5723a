import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from common.refusal import Refusal
from models_eval.core.training import registry
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.trainer import train
from tests.support.training import (
    LABELS,
    Interrupted,
    assert_resumes_exactly,
    copy_with,
    tiny_request,
    weights_of,
)

pytestmark = pytest.mark.models
TOY = "tests.models_eval.training.toy"


@pytest.fixture(autouse=True)
def toy(monkeypatch, quality_release, tmp_path):
    monkeypatch.setitem(registry.MODELS, "toy", registry.Entry("Toy", TOY, "nothing"))

    def request(name="model", *settings, release=quality_release, **options):
        return tiny_request("toy", tmp_path / name, release, settings=settings, **options)

    return request


def stop_at(done):
    def report(record):
        if record["done"] == done:
            raise Interrupted

    return report


def test_the_folder_holds_trained_weights_alone_and_loads_whole(toy):
    folder = train(toy())
    assert {path.name for path in folder.path.iterdir()} == {
        "model.json", "model.safetensors", "README.md", "history.jsonl", "predictions.csv",
        "sources.json",
    }  # fmt: skip
    saved = weights_of(folder)
    assert set(saved) == {"head.weight", "head.bias", "hub.1.weight", "hub.1.bias", "steps_taken"}
    fresh, loaded = registry.build("toy", folder.config, 0), folder.load().cpu()
    assert loaded.hub[0].weight.item() == fresh.hub[0].weight.item()
    assert loaded.hub[1].weight.item() == saved["hub.1.weight"].item() != fresh.hub[1].weight.item()


def test_a_malformed_answer_is_counted_and_gets_no_score(toy):
    folder = train(toy())
    assert folder.results == {"srcc": pytest.approx(1), "malformed": 1}
    assert "scene3_noise_3,\n" in (folder.path / "predictions.csv").read_text()


def test_the_card_names_proxy_and_simulated_labels(toy, release_copy):
    manifest = json.loads((release_copy / "release.json").read_text())
    (release_copy / "release.json").write_text(json.dumps(manifest | {"simulated": True}))
    first = train(toy(release=release_copy))
    second = train(toy("second", start_from=first.path))
    for folder in (first, second):
        card = (folder.path / "README.md").read_text()
        assert f"Simulated. {LABELS}" in card
        assert "have not been reproduced" in card
    assert weights_of(second)["steps_taken"] == 24


def test_the_seed_decides_the_run(toy):
    runs = [train(toy(f"run{n}", seed=seed)).history for n, seed in enumerate((1, 1, 2))]
    assert runs[0] == runs[1] != runs[2]


def test_momentum_and_state_survive_a_stop(quality_release, tmp_path):
    folder = assert_resumes_exactly("toy", tmp_path, release=quality_release)
    assert weights_of(folder)["steps_taken"] == 12


def test_a_run_cannot_start_from_weights_that_learned_its_test_sources(
    toy, quality_release, tmp_path
):
    def renamed(name, contents):
        return copy_with(quality_release, tmp_path / name, lambda table: table.replace(contents))

    first = train(toy())
    others = renamed("others", {f"scene{n}": f"other{n}" for n in range(4)})
    second = train(toy("second", release=others, start_from=first.path))
    swapped = renamed("swapped", {"scene0": "scene3", "scene3": "scene0"})
    for earlier in (first, second):
        with pytest.raises(Refusal, match="learned from the source “scene0”"):
            train(toy("third", release=swapped, start_from=earlier.path))


def test_steps_after_the_last_checkpoint_are_taken_again_and_logged_once(toy):
    with pytest.raises(Interrupted):
        train(toy(), stop_at(9))
    with pytest.raises(Refusal, match="not fully trained"):
        ModelFolder(toy().out).load()
    assert train(toy()).history == train(toy("whole")).history


def test_a_folder_that_holds_anything_else_is_left_alone(toy, tmp_path):
    finished = train(toy())
    before = finished.weights.stat().st_mtime_ns
    with pytest.raises(Refusal, match="differs in its seed"):
        train(toy(seed=1))
    assert train(toy()).weights.stat().st_mtime_ns == before

    with pytest.raises(Interrupted):
        train(toy("halted"), stop_at(9))
    with pytest.raises(Refusal, match="differs in its config"):
        train(toy("halted", "rate=0.01"))

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "README.md").write_text("mine")
    with pytest.raises(Refusal, match="other files"):
        train(toy("mine"))


def test_two_runs_cannot_share_a_folder(toy):
    with pytest.raises(Refusal, match="Another run"):
        train(toy(), lambda record: train(toy()))


def test_divergence_stops_the_run(toy):
    with pytest.raises(Refusal, match=r"diverged at step \d of “head”"):
        train(toy("model", "rate=1e30"))


def test_a_damaged_or_newer_folder_is_refused(toy):
    folder = train(toy())
    folder.weights.write_bytes(folder.weights.read_bytes()[:-3])
    with pytest.raises(Refusal, match="damaged"):
        folder.load()
    (folder.path / "model.json").write_text(json.dumps(folder.manifest | {"format": 2}))
    with pytest.raises(Refusal, match="later version"):
        ModelFolder(folder.path).load()


def test_two_launched_processes_equal_one_with_twice_the_batch(toy, tmp_path):
    request = toy("pair", "noise=0", "batch=2")
    command = [sys.executable, "-m", TOY, request.to_json(), (tmp_path / "meeting").as_uri()]
    shared = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}
    shared |= {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "CUDA_VISIBLE_DEVICES": ""}
    children = [
        subprocess.Popen(command, env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [child.wait(300) for child in children] == [0, 0]
    finally:
        for child in children:
            child.kill()
    pair, alone = ModelFolder(request.out), train(toy("alone", "noise=0", "batch=4"))
    for name, weight in weights_of(alone).items():
        np.testing.assert_allclose(weights_of(pair)[name], weight, atol=1e-5)
    assert pair.results == alone.results

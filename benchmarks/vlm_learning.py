"""Train the `cpu` presets on proxy labels, beside plain GRPO, the untrained start and baselines.

    python -m benchmarks.vlm_learning hdr-q|hdr-vlm [FOLDER]

Each model takes 10 to 20 minutes of one core, so with no model named this trains nothing.
FOLDER holds the releases and the runs. Finished runs are read, not repeated.
"""

import shutil
import sys
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks import proxy_labels
from benchmarks.vlm_grading import grading_release
from models_eval.core import baselines
from models_eval.core.hdr_vlm.sources import anchors
from models_eval.core.training import registry
from models_eval.core.training.agreement import agreement
from models_eval.core.training.data import Dataset, read_release
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train
from models_eval.core.training.video import VideoLoader
from models_eval.core.vlm.ablation import variants

SEEDS, BATCH = (0, 1, 2), 14
ALONE = "HDR-VLM, scored without the anchor"
FURTHER = {"hdr-q": "GRPO with the HDR encoder", "hdr-vlm": ALONE}
# One step at a rate of 0, so that the ranges of the features are measured.
UNTRAINED = {
    "hdr-q": "encoder.steps=0 alignment_steps=0 steps=1 rate=0 projector_rate=0",
    "hdr-vlm": "steps=1 rate=0 adapter_rate=0 adaptation.tower_steps=0 "
    "adaptation.projector_steps=0 adaptation.all_steps=0",
}


def srcc(predictions, examples) -> float:
    return agreement(list(predictions), [example.score for example in examples])["srcc"]


@torch.no_grad()
def ridge_on_features(model_name: str, data: Dataset, loader: VideoLoader) -> float:
    """On the mean of the frozen features that the policy sees. Validation picks the penalty."""
    model = registry.build(model_name, registry.config_of(model_name, "cpu"), 0)
    anchor_of = anchors(data) if model_name == "hdr-vlm" else {}

    def features(clip: Path) -> np.ndarray:
        seen = model.see(clip, loader)
        parts = (seen, seen - model.see(anchor_of[clip], loader)) if anchor_of else seen
        return torch.cat([part.flatten(0, -2).mean(0) for part in parts]).numpy()

    train, val, test = (
        np.array([features(example.clip) for example in split], float)
        for split in (data.train, data.val, data.test)
    )
    train, val, test = ((x - train.mean(0)) / train.std(0) for x in (train, val, test))
    labels = np.array([example.score for example in data.train])
    fits = [
        train.T @ np.linalg.solve(train @ train.T + p * np.eye(len(train)), labels - labels.mean())
        for p in baselines.PENALTIES
    ]
    return srcc(test @ max(fits, key=lambda fit: srcc(val @ fit, data.val)), data.test)


def train_only(release: Path, folder: Path) -> Path:
    """A copy to train on. The test split is scored afterwards, in batches, which is faster."""
    if not folder.exists():
        folder.mkdir(parents=True)
        table = pd.read_csv(release / "stimuli.csv")
        table[table.split == "train"].to_csv(folder / "stimuli.csv", index=False)
        shutil.copy(release / "release.json", folder)
        (folder / "clips").symlink_to(release.resolve() / "clips")
    return folder


@torch.no_grad()
def test_answers(folder: ModelFolder, data: Dataset, loader: VideoLoader, alone: bool):
    path = folder.path.with_name(f"{folder.path.name}{' alone' * alone}.csv")
    if not path.exists():
        model, test = folder.load(), data.test
        if data.task == "grading" and not alone:
            model.anchors = anchors(data)
        batches = (test[start : start + BATCH] for start in range(0, len(test), BATCH))
        verdicts = [verdict for batch in batches for verdict in model.verdicts(batch, loader)]
        pd.DataFrame(verdicts, index=[example.name for example in test]).to_csv(path)
    return pd.read_csv(path)


def main(model: str = "", folder: Path = proxy_labels.DEFAULT_FOLDER.parent) -> None:
    if model not in UNTRAINED:
        print(__doc__)
        return
    torch.set_num_threads(1)
    folder = Path(folder)
    if model == "hdr-q":
        release = proxy_labels.proxy_release(folder / "vmaf-release")
    else:
        release = grading_release(folder / "grading-release")
    data, loader = read_release(release), VideoLoader(folder / "vlm-cache")
    training = train_only(release, folder / model / "release")
    labels, title = [example.score for example in data.test], registry.MODELS[model].title
    table = variants(model) | {"Untrained": tuple(UNTRAINED[model].split())}
    rows = []
    for names in ([title, "Untrained", "GRPO"], [FURTHER[model]]):
        for seed, name in product(SEEDS, names):
            alone = name == ALONE
            run = title if alone else name
            out = folder / model / f"{run} {seed}"
            request = Request(model, "cpu", out, (training,), settings=table[run], seed=seed)
            trained = train(replace(request, cache=loader.cache))
            scores = test_answers(trained, data, loader, alone).score
            rmse = ((scores - labels) ** 2).mean() ** 0.5
            rows.append({"name": name, "srcc": srcc(scores, data.test), "rmse": rmse})
            print(seed, rows[-1], f"{time.process_time():.0f} CPU s", file=sys.stderr, flush=True)
    print(f"{data.labels}\n\n| Model | Test SRCC by seed | Mean | RMSE |\n" + "| --- " * 4 + "|")
    for name, runs in pd.DataFrame(rows).groupby("name", sort=False):
        by_seed = ", ".join(f"{value:.2f}" for value in runs.srcc)
        print(f"| {name} | {by_seed} | {runs.srcc.mean():.2f} | {runs.rmse.mean():.1f} |")
    print(f"| Ridge on the frozen features | | {ridge_on_features(model, data, loader):.2f} | |")
    for name, predictions in baselines.baselines(data).items():
        print(f"| {name} | | {srcc([predictions[e.name] for e in data.test], data.test):.2f} | |")


if __name__ == "__main__":
    main(*sys.argv[1:])

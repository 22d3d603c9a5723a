"""A paper's ablation table: one training run for each row and seed, tested on the same split."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from common.refusal import Refusal
from models_eval.core.training import registry
from models_eval.core.training.data import Dataset
from models_eval.core.training.folder import PREDICTIONS, ModelFolder, Record
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train

MODELS = ("hdr-q", "hdr-vlm")
COLUMNS = ("variant", "seed", "srcc", "plcc_raw", "rmse_raw", "malformed", "tokens", "entropy")
# Answers are described by the mean over this many of the last steps.
LAST_STEPS = 10


def variants(model: str, names: Sequence[str] = ()) -> dict[str, tuple[str, ...]]:
    """Each row's settings: those named, in any letter case, or else all."""
    table = import_module(f"{registry.MODELS[model].package}.config").ABLATIONS
    known = {name.casefold(): name for name in table}
    if unknown := [name for name in names if name.casefold() not in known]:
        raise Refusal(f"{model} has no variant “{unknown[0]}”. Choose from: {'; '.join(table)}.")
    return {known[name.casefold()]: table[known[name.casefold()]] for name in names or table}


def ablate(
    request: Request,
    seeds: Sequence[int],
    names: Sequence[str] = (),
    report: Callable[[Record], None] = lambda record: None,
) -> Iterator[dict[str, object]]:
    """A row of `COLUMNS` as each run ends. Runs go in `request.out`, and finished ones are kept."""
    rows, [data, *_] = variants(request.model, names), request.datasets()
    if sum(example.score is not None for example in data.test) < 2:
        raise Refusal(f"“{data.name}” has no test scores. Use a release that includes them.")
    for seed in seeds:
        for name, settings in rows.items():
            run = replace(
                request,
                out=request.out / f"{re.sub(r'[^a-z0-9]+', '-', name.lower())}-{seed}",
                settings=(*request.settings, *settings),
                seed=seed,
                cache=request.cache or request.out / "cache",
            )
            yield {"variant": name, "seed": seed} | _figures(train(run, report), data)


def _figures(folder: ModelFolder, data: Dataset) -> dict[str, float]:
    import pandas as pd

    # Predictions are in the order of the test split.
    predictions = pd.read_csv(folder.path / PREDICTIONS)["prediction"]
    labels = pd.Series([example.score for example in data.test], dtype=float)
    if folder.manifest["model"] == "hdr-q":
        labels = (labels - data.scale[0]) * 100 / (data.scale[1] - data.scale[0])
    steps = [record["train"] for record in folder.history if "reward" in record.get("train", ())]
    last = pd.DataFrame(steps[-LAST_STEPS:], columns=["answer_tokens", "entropy"], dtype=float)
    with np.errstate(invalid="ignore", divide="ignore"):
        plcc = predictions.corr(labels, min_periods=2)
    return {
        "srcc": folder.results["srcc"],
        "plcc_raw": plcc,
        "rmse_raw": ((predictions - labels) ** 2).mean() ** 0.5,
        "malformed": int(predictions.isna().sum()),
        "tokens": last["answer_tokens"].mean(),
        "entropy": last["entropy"].mean(),
    }

"""Train a model into a folder. Repeating a request resumes it from its last checkpoint."""

import fcntl
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from common.refusal import Refusal
from common.tables import write_csv
from models_eval.core.training import registry
from models_eval.core.training.agreement import agreement_on
from models_eval.core.training.card import model_card
from models_eval.core.training.data import Dataset
from models_eval.core.training.folder import (
    CARD,
    FORMAT,
    MANIFEST,
    PREDICTIONS,
    SOURCES,
    WORK,
    ModelFolder,
    Record,
)
from models_eval.core.training.processes import train_in_processes
from models_eval.core.training.request import Request

PLAN = "plan.json"


def train(
    request: Request,
    report: Callable[[Record], None] = lambda record: None,
    warn: Callable[[str], None] = lambda line: None,
) -> ModelFolder:
    """`report` gets each record of the history as it is made. It may raise to stop the run."""
    registry.require_extra()
    config, datasets = request.config, request.datasets(warn)
    plan = _plan(request, config, datasets)
    if request.start_from:
        ModelFolder(request.start_from).check_unseen(datasets[0])
    folder = ModelFolder(request.out)
    # Under `accelerate launch`, every process comes this way.
    if int(os.environ.get("RANK", 0)):
        if not folder.is_finished:
            train_here(request, datasets, report)
        return folder
    with _claimed(folder, plan):
        if folder.is_finished:
            warn(f"{folder.path} already holds this run, finished.")
        elif request.processes > 1 and "RANK" not in os.environ:
            train_in_processes(request, report)
        else:
            train_here(request, datasets, report)
        shutil.rmtree(folder.path / WORK, ignore_errors=True)
    return folder


def train_here(request: Request, datasets: list[Dataset], report: Callable[[Record], None]) -> None:
    """This process's part of a run, in a folder that `train` has claimed."""
    registry.code_of(request.model)
    import pandas as pd
    import torch
    from accelerate import Accelerator

    from models_eval.core.training import weights
    from models_eval.core.training.interface import Run
    from models_eval.core.training.loop import Loop
    from models_eval.core.training.video import VideoLoader

    accelerator = Accelerator(cpu=not torch.cuda.is_available())
    accelerator.wait_for_everyone()
    model = registry.build(request.model, request.config, request.seed).to(accelerator.device)
    loader = VideoLoader(request.cache or request.out / WORK / "frames")
    run = Run(model, datasets[0], datasets[1:], loader, request.seed, accelerator)
    loop = Loop(run, request, report)
    loop.train()
    test = run.data.test
    # One bad test clip must not cost a finished run its weights.
    assessments = run.predict(test, strict=False)
    scores = [assessment.score for assessment in assessments]
    for example, assessment in zip(test, assessments, strict=True):
        if error := assessment.explanation.get("error"):
            run.note(f"The test clip {example.name} has no score. {error}")
    if not accelerator.is_main_process:
        return
    folder = ModelFolder(request.out)
    weights.write(folder.weights, weights.of(model, set(loop.at.trained)))
    model.eval().write_extras(folder.path)
    _write_json(folder.path / SOURCES, sorted(_learned_sources(request, datasets)))
    if test:
        table = pd.DataFrame({"video": [example.name for example in test], "prediction": scores})
        write_csv(table, folder.path / PREDICTIONS)
    manifest = {"format": FORMAT} | _plan(request, request.config, datasets)
    manifest |= {
        "torch": str(torch.__version__),
        "device": accelerator.device.type,
        "precision": loop.precision,
        "seconds": round(loop.seconds, 1),
        "stages": [{"name": stage.name, "steps": stage.steps} for stage in loop.stages],
        "notes": run.notes,
        "results": agreement_on(run.data, test, scores),
    }
    if getattr(request.config, "onnx", False):
        manifest["readout"] = model.cpu().requires_grad_(False).write_graph(folder.graph)
    (folder.path / CARD).write_text(model_card(manifest, folder.history), encoding="utf-8")
    _write_json(folder.path / MANIFEST, manifest)


def _learned_sources(request: Request, datasets: list[Dataset]) -> set[str]:
    earlier = ModelFolder(request.start_from).learned_sources if request.start_from else set()
    return earlier.union(*(data.sources("train", "val") for data in datasets))


def _plan(request: Request, config: Any, datasets: list[Dataset]) -> dict[str, Any]:
    """What makes two runs the same run, as JSON gives it back."""
    earlier = ModelFolder(request.start_from).manifest if request.start_from else None
    plan = {
        "model": request.model,
        "preset": request.preset,
        "config": asdict(config),
        "seed": request.seed,
        "processes": int(os.environ.get("WORLD_SIZE", request.processes)),
        "data": [data.summary() for data in datasets],
        "earlier_data": [*earlier["data"], *earlier["earlier_data"]] if earlier else [],
    }
    return json.loads(json.dumps(plan))


@contextmanager
def _claimed(folder: ModelFolder, plan: dict[str, Any]) -> Iterator[None]:
    """Hold a folder that is empty or has this same run in it."""
    folder.path.mkdir(parents=True, exist_ok=True)
    work = folder.path / WORK
    lock = os.open(folder.path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(f"Another run is training into {folder.path}. Wait for it.") from None
        if folder.is_finished:
            _check_same(folder.path, folder.manifest, plan)
        elif not (work / PLAN).exists() and any(folder.path.iterdir()):
            raise Refusal(f"{folder.path} has other files in it. Choose an empty or new folder.")
        else:
            # Until there is a checkpoint, a new run has nothing to overwrite.
            if any(work.glob("*.safetensors")):
                _check_same(folder.path, json.loads((work / PLAN).read_bytes()), plan)
            work.mkdir(exist_ok=True)
            _write_json(work / PLAN, plan)
        yield
    finally:
        os.close(lock)


def _check_same(path: Path, stored: dict[str, Any], plan: dict[str, Any]) -> None:
    if other := next((key for key in plan if stored[key] != plan[key]), None):
        raise Refusal(f"{path} holds a run that differs in its {other}. Choose another folder.")


def _write_json(path: Path, value: Any) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
    draft.replace(path)

"""FluNet's training: quality pre-training, ranking of stutter, then fine-tuning on fluency."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from common.refusal import Refusal
from models_eval.core.flunet.assessment import spans_of
from models_eval.core.flunet.augment import mirrored, varied_scene, varied_span, with_grain
from models_eval.core.flunet.model import FluNet
from models_eval.core.training.agreement import agreement
from models_eval.core.training.data import Dataset, Example
from models_eval.core.training.examples import best_versions, sample
from models_eval.core.training.interface import Figures, Run, Stage, Step
from models_eval.core.training.optimiser import adamw, warm_cosine
from models_eval.core.training.schedule import Schedule
from transcode.core.stutter import LEVELS, frame_maps

# Each costs eight passes over the clip.
MOST_VALIDATION_ANCHORS = 32
MOST_CLIPS_FOR_SCALE = 64


def stages_of(model: FluNet, run: Run) -> list[Stage]:
    """Each stage runs if the data for it was given."""
    datasets, config = [run.data, *run.others], model.config
    if unused := [d for d in run.others if d.labelled and d.task not in ("quality", "fluency")]:
        raise Refusal(f"FluNet has no use for the scores of “{unused[0].name}”. Leave it out.")
    quality, fluency = (_only(task, datasets) for task in ("quality", "fluency"))
    unlabelled = next((data for data in datasets if not data.labelled), None)
    stages = [_regression("pretrain", config.pretrain, model, run, quality)] if quality else []
    stages.append(_ranking(model, run, unlabelled or fluency or run.data))
    if fluency:
        stages.append(_regression("finetune", config.finetune, model, run, fluency))
    elif stages[-1].steps:
        run.note(
            "No fluency scores were given. The model learned to rank synthetic stutter: a higher "
            "score is more fluent, and scores are on no rating scale."
        )
    return stages


def margin_ranking_loss(scores: Tensor, levels: Tensor, margin: float) -> Tensor:
    """Scores of rising stutter levels should fall by `margin` for each level."""
    return (scores.diff() + margin * levels.diff()).relu().mean()


def _only(task: str, datasets: list[Dataset]) -> Dataset | None:
    found = [data for data in datasets if data.task == task and data.labelled]
    if len(found) > 1:
        raise Refusal(f"FluNet takes one {task} release, as scales differ. Leave out the others.")
    return found[0] if found else None


def _ranking(model: FluNet, run: Run, data: Dataset) -> Stage:
    # Added stutter should be all the stutter there is.
    config, anchors = model.config, best_versions(data.train)

    def step(step: Step) -> Figures:
        total = 0.0
        for anchor in step.batch(anchors, config.rank.batch):
            video = model.video(anchor.clip, run.loader)
            if len(video) < config.least_frames:
                continue
            length = spans_of(len(video), config).shape[1]
            span = varied_span(len(video), length, step.random, vary=config.vary_scenes)
            rgb = mirrored(model.pixels(video, span), step.random)
            rgb = varied_scene(rgb, step.random) if config.vary_scenes else rgb
            levels = np.sort(step.random.choice(LEVELS + 1, config.levels, replace=False))
            maps = frame_maps(length, int(step.random.integers(2**32)))[levels]
            rgb = with_grain(rgb[torch.from_numpy(maps)], step.random, config.noise)
            scores = model(rgb).mean(1)
            loss = margin_ranking_loss(scores, scores.new_tensor(levels), config.margin)
            step.backward(loss / config.rank.batch)
            total += loss.item() / config.rank.batch
        return {"loss": total}

    def order_of_levels(anchor: Example) -> float | None:
        video = model.video(anchor.clip, run.loader)
        if len(video) < config.least_frames:
            return None
        maps = frame_maps(len(video), run.seed)
        scores = [model.assessor.curve(video, shown).mean() for shown in maps]
        return agreement(scores, range(0, -len(scores), -1))["srcc"]

    def validate() -> Figures:
        orders = run.share(order_of_levels, best_versions(data.val)[:MOST_VALIDATION_ANCHORS])
        known = [order for order in orders if order is not None]
        return {"stutter_srcc": float(np.mean(known))} if known else {}

    def prepare() -> None:
        model.label_scale.copy_(torch.tensor([0, 1]))
        lengths = run.share(lambda anchor: len(model.video(anchor.clip, run.loader)), anchors)
        if (short := sum(length < config.least_frames for length in lengths)) == len(anchors):
            raise Refusal(f"No clip has {config.least_frames} frames. Give longer clips.")
        if short:
            run.note(f"Clips too short to rank, and left out: {short}.")

    steps = config.rank.length(len(anchors), run.accelerator.num_processes)
    return _stage("rank", steps, config.rank, model, step, validate=validate, prepare=prepare)


def _regression(name: str, schedule: Schedule, model: FluNet, run: Run, data: Dataset) -> Stage:
    config, examples = model.config, data.train
    labels = np.array([example.score for example in examples], float)
    mean, deviation = labels.mean(), labels.std() or 1.0

    def fit_scale() -> None:
        """An earlier stage leaves scores at any offset and spread. Match them to the labels'."""
        model.label_scale.copy_(torch.tensor([0, 1]))
        some = sample(examples, MOST_CLIPS_FOR_SCALE, run.seed)
        scores = np.array([assessment.score for assessment in run.predict(some)], float)
        slope = deviation / max(scores.std(), 1)
        model.label_scale.copy_(torch.tensor([mean - slope * scores.mean(), slope]))

    def step(step: Step) -> Figures:
        if step.index == 0:
            fit_scale()
        offset, slope = model.label_scale.tolist()
        total = 0.0
        for example in step.batch(examples, schedule.batch):
            video = model.video(example.clip, run.loader)
            if len(video) < config.least_frames:
                raise Refusal(f"{example.clip} has under {config.least_frames} frames. Remove it.")
            spans = step.random.permutation(spans_of(len(video), config))[: config.spans]
            score = model(mirrored(model.pixels(video, spans), step.random)).mean()
            loss = (offset + slope * score - example.score).abs() / deviation / schedule.batch
            step.backward(loss)
            total += loss.item()
        return {"loss": total}

    return _stage(
        name,
        schedule.length(len(examples), run.accelerator.num_processes),
        schedule,
        model,
        step,
        validate=partial(run.validate, data),
    )


def _stage(
    name: str,
    steps: int,
    schedule: Schedule,
    model: FluNet,
    step: Callable[[Step], Figures],
    **more: Any,
) -> Stage:
    config = model.config

    named = dict(model.network.named_parameters())
    head = list(model.network.head.parameters())
    backbone = [weight for name, weight in named.items() if not name.startswith("head.")]
    optimiser = adamw(
        (backbone, schedule.rate * config.backbone_rate_share),
        (head, schedule.rate),
        decay=config.weight_decay,
        exempt=[weight for name, weight in named.items() if name.endswith("position_bias")],
    )
    every = -(-steps // config.validations)
    weights = list(model.parameters())
    return Stage(
        name, steps, weights, optimiser, step, warm_cosine(steps), validate_every=every, **more
    )

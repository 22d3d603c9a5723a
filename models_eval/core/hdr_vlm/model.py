"""HDR-VLM: a backbone that compares a grade with its SDR anchor, both encoded as HLG."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ingest.core.colour import to_rgb
from ingest.core.picture import Picture
from models_eval.core.hdr_vlm import rewards
from models_eval.core.hdr_vlm.adaptation import Adaptation
from models_eval.core.hdr_vlm.config import Config, RewardSettings
from models_eval.core.hdr_vlm.corpus import Pair
from models_eval.core.hdr_vlm.sources import Source, anchors, training_sources
from models_eval.core.training.assessment import Assessment
from models_eval.core.training.data import Dataset
from models_eval.core.training.examples import best_versions, sample
from models_eval.core.training.interface import Figures, Run, Stage, Step, ending_with
from models_eval.core.training.optimiser import adamw, warm_cosine
from models_eval.core.training.video import VideoLoader, View
from models_eval.core.vlm.answers import Scale
from models_eval.core.vlm.backbone import Backbone, Prompt, as_pixels
from models_eval.core.vlm.calibration import Calibration
from models_eval.core.vlm.policy import policy_step
from models_eval.core.vlm.precision import trainable
from models_eval.core.vlm.projector import RANGE_CLIPS, Projector
from models_eval.core.vlm.rater import Rater, only_release

SCALE = Scale(-6, 10)


class HdrVlm(Rater):
    pretrained = ("backbone.",)

    def __init__(self, config: Config) -> None:
        backbone = Backbone(config.backbone, config.adaptation.tower_layers)
        super().__init__(backbone, config.answers, SCALE)
        self.config = config
        self.adapter = Projector(backbone.width, backbone.width) if config.adapter else None
        projector = list((self.adapter or backbone.family.projector).parameters())
        self._parts = [backbone.family.tower_weights(), projector, backbone.decoder_weights()]
        if config.adaptation.steps:
            # Here and not in `stages`, so that saved weights load unrounded.
            self._parts = [trainable(weights) for weights in self._parts]
        self.lone_calibration = Calibration()
        size = config.backbone.frame_size
        self.view = View("hlg", (size, size), frames=config.frames)
        # For the clips of the release in training. Any other clip is scored alone.
        self.anchors: dict[Path, Path] = {}

    def see(self, clip: Path, loader: VideoLoader) -> Tensor:
        @torch.no_grad()
        def see() -> Tensor:
            return self.look(as_pixels(loader.load(clip, self.view).rgb()), loader)

        return self.remembered(clip, see)

    def prompt(self, a: Tensor | None, b: Tensor, question: str) -> Prompt:
        if self.adapter:
            # What sets one scene apart from another dwarfs a grade, and cancels in a difference.
            a, b = None, self.adapter(b if a is None else b - a + self.adapter.mean)
        return self.backbone.prompt(*([] if a is None else ["A", a]), "B", b, question)

    def prompt_for(self, clip: Path, loader: VideoLoader, anchor: Path | None = None) -> Prompt:
        anchor = anchor or self.anchors.get(clip)
        a = self.see(anchor, loader) if anchor else None
        return self.prompt(a, self.see(clip, loader), self.config.answers.question)

    def calibration_for(self, clip: Path) -> Calibration:
        return self.calibration if clip in self.anchors else self.lone_calibration

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        return self.judge(
            self.prompt_for(clip, loader), self.calibration_for(clip), anchored=clip in self.anchors
        )

    def assess_against(self, clip: Path, anchor: Path, loader: VideoLoader) -> Assessment:
        return self.judge(self.prompt_for(clip, loader, anchor), self.calibration, anchored=True)

    def anchors_in(self, data: Dataset) -> dict[Path, Path]:
        return anchors(data)

    def stages(self, run: Run) -> list[Stage]:
        config, sources = self.config, training_sources(only_release(run))
        self.anchors = anchors(run.data)
        masters = best_versions([version for source in sources for version in source.versions])
        prompt = partial(self._pair_prompt, run.loader)
        adaptation = Adaptation(self.backbone, config.adaptation, run, masters, prompt)
        groups = [(self.backbone.lora, config.rate)]
        groups += [(self._parts[1], config.adapter_rate)] if self.adapter else []
        preference = Stage(
            "preference",
            config.steps,
            [weight for weights, _ in groups for weight in weights],
            adamw(*groups),
            partial(self._step, run.loader, sources),
            rate=warm_cosine(config.steps),
            validate=partial(self.validate, run, config.versions),
            validate_every=config.validate_every,
            prepare=partial(self._prepare, run, towers_settled=True),
        )
        stages = [*adaptation.stages(self._parts, partial(self._prepare, run)), preference]
        return ending_with(partial(self._calibrate, run), stages)

    def _prepare(self, run: Run, towers_settled: bool = False) -> None:
        if towers_settled:
            self.remember_clips()
        if self.adapter and not self.adapter.has_ranges:
            examples = sample(run.data.train, RANGE_CLIPS)
            tokens = torch.cat([self.see(e.clip, run.loader) for e in examples]).flatten(0, -2)
            self.adapter.fit_ranges(tokens, tokens)

    def _calibrate(self, run: Run) -> None:
        def alone(clip: Path) -> Prompt:
            return self.prompt(None, self.see(clip, run.loader), self.config.answers.question)

        labels = [example.score or 0 for example in run.data.train]
        self.calibrate(self.calibration, run, labels, partial(self.prompt_for, loader=run.loader))
        self.calibrate(self.lone_calibration, run, labels, alone)

    def _pair_prompt(self, loader: VideoLoader, pair: Pair, random: np.random.Generator) -> Prompt:
        def look(picture: Picture) -> Tensor:
            return self.look(as_pixels(to_rgb(picture)[None]), loader)

        a = None if random.random() < self.config.anchor_dropout else look(pair.a)
        return self.prompt(a, look(pair.b), self.config.adaptation.question)

    def _step(self, loader: VideoLoader, sources: list[Source], step: Step) -> Figures:
        config, policy = self.config, self.config.policy
        [source] = step.batch(sources, 1)
        order = step.random.permutation(len(source.versions))[: config.versions]
        versions = [source.versions[index] for index in order]
        labels = np.clip([version.score or 0 for version in versions], SCALE.low, SCALE.high)
        hidden = step.random.random() < config.anchor_dropout
        a = None if hidden else self.see(source.anchor, loader)
        prompts = [
            partial(self.prompt, a, self.see(version.clip, loader), config.answers.question)
            for version in versions
        ]
        if config.rewards.beta_schedule:
            schedule = policy.beta, config.rewards.peak_beta, config.rewards.warm_up
            policy = replace(policy, beta=rewards.kl_weight(*schedule, step.fraction))
        calibrating = step.index >= round(step.steps * (1 - config.calibration_share))
        reward = partial(curriculum_reward, config.rewards, labels, calibrating)
        figures = policy_step(self.writer, prompts, reward, policy, step)
        return figures | {"beta": policy.beta, "calibrating": calibrating}


def curriculum_reward(
    settings: RewardSettings, labels: np.ndarray, calibrating: bool, scores: np.ndarray
) -> np.ndarray:
    """First the order of the tiers and the sign; then the order on the true scale, and distance."""
    if calibrating:
        total = rewards.distance_reward(scores, labels, settings.reach)
    else:
        total = rewards.sign_reward(scores, labels)
    if settings.rank:
        tiers = rewards.tiers(labels, settings.most_tiers, settings.tier_penalty)
        total = total + rewards.rank_reward(scores, tiers, labels if calibrating else scores)
    return rewards.penalise_malformed(total, scores)


def build(config: Config) -> HdrVlm:
    return HdrVlm(config)

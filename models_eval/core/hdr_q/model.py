"""HDR-Q: a decoder that reads a clip's SDR tokens, its HDR tokens and a question."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from common.refusal import Refusal
from models_eval.core.hdr_q import frames, hapo, rewards
from models_eval.core.hdr_q.captions import write_captions
from models_eval.core.hdr_q.config import Config
from models_eval.core.hdr_q.encoder import HdrEncoder
from models_eval.core.hdr_q.encoder_stage import EncoderTraining
from models_eval.core.training.assessment import Assessment
from models_eval.core.training.data import Dataset
from models_eval.core.training.examples import sample
from models_eval.core.training.interface import Figures, Run, Stage, Step, ending_with
from models_eval.core.training.optimiser import adamw, warm_cosine
from models_eval.core.training.video import VideoLoader, View
from models_eval.core.vlm.answers import Scale
from models_eval.core.vlm.backbone import Backbone, Prompt
from models_eval.core.vlm.policy import policy_step
from models_eval.core.vlm.projector import RANGE_CLIPS, Projector
from models_eval.core.vlm.rater import Rater, only_release

SCALE = Scale(0, 100, digits=2)


class Sight(NamedTuple):
    sdr: Tensor  # tokens from the backbone's own tower
    hdr: Tensor | None  # the HDR encoder's features, before the projector


class HdrQ(Rater):
    pretrained = ("backbone.", "encoder.")

    def __init__(self, config: Config) -> None:
        super().__init__(Backbone(config.backbone), config.answers, SCALE)
        self.config = config
        size = config.backbone.frame_size
        self.view = View(size=(size, size), frames=config.frames)
        if config.fragments:
            fragments = config.fragments, size // config.fragments
            self.view = View(
                short_side=config.display_side, fragments=fragments, frames=config.frames
            )
        if config.encoder.enabled:
            self.encoder = HdrEncoder(config.encoder, self.backbone.dtype)
            self.projector = Projector(self.encoder.width, self.backbone.width)
        self._encoder_training: EncoderTraining | None = None

    def see(self, clip: Path, loader: VideoLoader) -> Sight:
        @torch.no_grad()
        def see() -> Sight:
            video = loader.load(clip, self.view)
            pictures = [video.picture(index) for index in range(len(video))]
            sdr = self.look(frames.signal_pixels(frames.sdr_twins(pictures)), loader)
            if not self.config.encoder.enabled:
                return Sight(sdr, None)
            pixels = frames.encoder_pixels(pictures, self.config.encoder.input)
            return Sight(sdr, self.encoder.pictures(pixels, self.features_folder(loader)))

        return self.remembered(clip, see)

    def prompt(self, sight: Sight) -> Prompt:
        hdr = [] if sight.hdr is None else [self.projector(sight.hdr)]
        return self.backbone.prompt(sight.sdr, *hdr, self.config.answers.question)

    def prompt_for(self, clip: Path, loader: VideoLoader) -> Prompt:
        return self.prompt(self.see(clip, loader))

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        return self.judge(self.prompt_for(clip, loader), self.calibration)

    def stages(self, run: Run) -> list[Stage]:
        config, labels = self.config, _labels(only_release(run))
        lora, aligning, stages = (self.backbone.lora, config.rate), 0, []
        if config.encoder.enabled:
            size, cache = config.backbone.frame_size, self.features_folder(run.loader)
            self._encoder_training = EncoderTraining(self.encoder, run, size, cache)
            stages.append(self._encoder_training.stage())
            projector = (list(self.projector.parameters()), config.projector_rate)
            aligning = config.alignment_steps
            plans = [
                ("alignment", aligning, [projector]),
                ("full", config.steps, [projector, lora]),
            ]
        else:
            # With no projector to align, the decoder has those steps.
            plans = [("full", config.alignment_steps + config.steps, [lora])]
        bands = rewards.score_bands(labels.tolist(), config.rewards.bands)
        for name, steps, groups in plans:
            stages.append(
                Stage(
                    name,
                    steps,
                    [weight for weights, _ in groups for weight in weights],
                    adamw(*groups),
                    partial(self._step, run, labels, bands, name == "alignment"),
                    rate=warm_cosine(steps) if name == "full" else None,
                    validate=partial(self.validate, run, config.prompts),
                    validate_every=config.validate_every,
                    prepare=partial(self._prepare, run),
                )
            )
        prompt = partial(self.prompt_for, loader=run.loader)
        calibrate = partial(self.calibrate, self.calibration, run, labels.tolist(), prompt)
        return ending_with(calibrate, stages)

    def write_extras(self, folder: Path) -> None:
        if self._encoder_training and self.config.encoder.steps:
            write_captions(folder, self.config.encoder.captioner, self._encoder_training.records())

    def _prepare(self, run: Run) -> None:
        if self._seen is None:
            self.remember_clips()
        if self.config.encoder.enabled and not self.projector.has_ranges:
            examples = sample(run.data.train, RANGE_CLIPS)
            sights = [self.see(example.clip, run.loader) for example in examples]
            sdr, hdr = (torch.cat(part).flatten(0, -2) for part in zip(*sights, strict=True))
            self.projector.fit_ranges(hdr, sdr)

    def _step(
        self, run: Run, labels: np.ndarray, bands: list[np.ndarray], aligning: bool, step: Step
    ) -> Figures:
        config, examples = self.config, run.data.train
        chosen = rewards.draw_evenly(bands, config.prompts, step.random)
        sights = [self.see(examples[index].clip, run.loader) for index in chosen]
        contrasts = None
        if config.encoder.enabled and (config.hapo.contrastive_kl or config.hapo.dual_entropy):
            contrasts = [self.prompt(sight._replace(hdr=None)) for sight in sights]
        gamma = config.hapo.alignment_gamma if aligning else config.hapo.gamma
        return policy_step(
            self.writer,
            [partial(self.prompt, sight) for sight in sights],
            partial(hapo.reward, config.rewards, labels[chosen], 0 if aligning else step.fraction),
            config.policy,
            step,
            partial(hapo.extension, config.hapo, gamma),
            contrasts,
        )


def _labels(data: Dataset) -> np.ndarray:
    """The training scores, moved from the release's scale to 0..100."""
    if not (data.labelled and isinstance(data.scale, list) and len(data.scale) == 2):
        raise Refusal(
            f"HDR-Q needs scores on a bounded scale, and “{data.name}” has none. "
            "Give a release of MOS with --release."
        )
    return np.interp([example.score or 0 for example in data.train], data.scale, (0, 100))


def build(config: Config) -> HdrQ:
    return HdrQ(config)

"""Stage 1: supervised fine-tuning on the corpus, unfreezing one part after another."""

from collections.abc import Callable

import numpy as np
import torch

from ingest.core.picture import Picture
from models_eval.core.hdr_vlm.config import AdaptationSettings
from models_eval.core.hdr_vlm.corpus import Pair, make_pair
from models_eval.core.training.data import Example
from models_eval.core.training.interface import Figures, Run, Stage, Step
from models_eval.core.training.optimiser import adamw
from models_eval.core.training.video import View
from models_eval.core.vlm.backbone import Backbone, Prompt
from models_eval.core.vlm.supervised import likelihood_loss

FRAMES_OF_A_SOURCE = 8
Weights = list[torch.nn.Parameter]


class Adaptation:
    def __init__(
        self,
        backbone: Backbone,
        settings: AdaptationSettings,
        run: Run,
        masters: list[Example],
        prompt: Callable[[Pair, np.random.Generator], Prompt],
    ) -> None:
        """`masters` are the clips whose frames are regraded."""
        self.backbone, self.settings, self.run = backbone, settings, run
        self.masters, self.prompt = masters, prompt

    def stages(self, parts: list[Weights], prepare: Callable[[], None]) -> list[Stage]:
        """`parts` are the weights of the tower, the projector and the decoder."""
        settings = self.settings
        rates = settings.tower_rate, settings.projector_rate, settings.rate
        groups = list(zip(parts, rates, strict=True))
        plan = [
            ("tower", settings.tower_steps, groups[:1]),
            ("projector", settings.projector_steps, groups[:2]),
            ("all", settings.all_steps, groups),
        ]
        if not settings.progressive:
            plan = [("all", settings.steps, groups)]
        return [
            Stage(
                name,
                steps,
                [weight for weights, _ in unfrozen for weight in weights],
                adamw(*unfrozen),
                self._step,
                validate=dict,
                prepare=prepare,
            )
            for name, steps, unfrozen in plan
        ]

    def _frame(self, random: np.random.Generator) -> Picture:
        size = self.backbone.settings.frame_size
        view = View("hlg", (size, size), frames=FRAMES_OF_A_SOURCE)
        video = self.run.loader.load(self.masters[random.integers(len(self.masters))].clip, view)
        return video.picture(int(random.integers(len(video))))

    def _step(self, step: Step) -> Figures:
        settings, total = self.settings, 0.0
        numbers = step.batch(range(settings.pairs), settings.batch)
        for start in range(0, len(numbers), settings.micro_batch):
            pairs = [
                make_pair(n, self._frame) for n in numbers[start : start + settings.micro_batch]
            ]
            texts = [
                p.summary if settings.brief else f"{p.summary} {p.measurements}" for p in pairs
            ]
            prompts = [self.prompt(pair, step.random) for pair in pairs]
            loss = likelihood_loss(self.backbone, prompts, "<think>", texts)
            loss = loss * len(pairs) / len(numbers)
            step.backward(loss)
            total += loss.item()
        return {"loss": total}

"""What HDR-Q and HDR-VLM have in common as models of the shared trainer."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from common.refusal import Refusal
from models_eval.core.training.agreement import agreement_on
from models_eval.core.training.assessment import Assessment
from models_eval.core.training.data import Dataset, Example
from models_eval.core.training.examples import sample
from models_eval.core.training.interface import Figures, Model, Run
from models_eval.core.training.video import VideoLoader
from models_eval.core.vlm.answers import Scale, Verdict
from models_eval.core.vlm.backbone import Backbone, Prompt
from models_eval.core.vlm.calibration import Calibration
from models_eval.core.vlm.features import cached
from models_eval.core.vlm.settings import AnswerSettings
from models_eval.core.vlm.writer import Writer

CALIBRATION_CLIPS, CALIBRATION_BATCH = 48, 12


class Rater(Model):
    def __init__(self, backbone: Backbone, answers: AnswerSettings, scale: Scale) -> None:
        super().__init__()
        self.backbone = backbone
        self.writer = Writer(backbone, answers, scale)
        self.calibration = Calibration()
        self._seen: dict[Path, Any] | None = None

    def features_folder(self, loader: VideoLoader) -> Path | None:
        return loader.cache if self.backbone.settings.cache_features else None

    def look(self, pixels: Tensor, loader: VideoLoader) -> Tensor:
        backbone = self.backbone
        trunk = cached(self.features_folder(loader), backbone.identity, backbone.trunk, pixels)
        return backbone.look(trunk)

    def remember_clips(self) -> None:
        """Call once the vision towers have stopped changing."""
        self._seen = {} if self.backbone.settings.cache_features else None

    def remembered(self, clip: Path, see: Callable[[], Any]) -> Any:
        if self._seen is None:
            return see()
        if clip not in self._seen:
            self._seen[clip] = see()
        return self._seen[clip]

    def prompt_for(self, clip: Path, loader: VideoLoader) -> Prompt:
        raise NotImplementedError

    def calibration_for(self, clip: Path) -> Calibration:
        return self.calibration

    @torch.no_grad()
    def calibrate(
        self,
        calibration: Calibration,
        run: Run,
        labels: Sequence[float],
        prompt: Callable[[Path], Prompt],
    ) -> None:
        """Fit it to a sample of the training clips, whose labels are on the model's scale."""
        if not self.writer.settings.guided:
            return
        train = run.data.train
        chosen = sample(range(len(train)), CALIBRATION_CLIPS)
        scores = [
            verdict.score or 0
            for batch in np.array_split(chosen, -(-len(chosen) // CALIBRATION_BATCH))
            for verdict in self.writer.judge([prompt(train[index].clip) for index in batch])
        ]
        calibration.fit(scores, [labels[index] for index in chosen])

    def verdicts(self, examples: Sequence[Example], loader: VideoLoader) -> list[Verdict]:
        """Writing one answer takes nearly as long as writing several."""
        return self.writer.judge(
            [self.prompt_for(example.clip, loader) for example in examples],
            self.calibration_for(examples[0].clip),
        )

    def validate(self, run: Run, batch: int) -> Figures:
        examples = run.data.val
        batches = [examples[start : start + batch] for start in range(0, len(examples), batch)]
        verdicts = chain(*run.share(lambda some: self.verdicts(some, run.loader), batches))
        return agreement_on(run.data, examples, [verdict.score for verdict in verdicts])

    def judge(self, prompt: Prompt, calibration: Calibration, **facts: Any) -> Assessment:
        [verdict] = self.writer.judge([prompt], calibration)
        explanation = {"reasoning": verdict.reasoning, "answer": verdict.text}
        return Assessment(verdict.score, explanation | {"malformed": verdict.score is None} | facts)


def only_release(run: Run) -> Dataset:
    """A model card must not list data that the model never saw."""
    if run.others:
        raise Refusal(f"This model trains on one release. Leave out “{run.others[0].name}”.")
    return run.data

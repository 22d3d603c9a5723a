"""Score clips with a finished model folder. One with an ONNX graph does not load torch."""

import math
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.refusal import Refusal
from models_eval.core.training.assessment import NO_ANCHOR
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.registry import MODELS

if TYPE_CHECKING:
    from models_eval.core.training.data import Dataset


class Scorer:
    def __init__(self, folder: ModelFolder) -> None:
        self.model = None if "readout" in folder.manifest else folder.load()
        package = MODELS[folder.manifest["model"]].package
        self.assessor = self.model or import_module(f"{package}.exported").assessor_of(folder)

    def anchors_in(self, data: "Dataset") -> dict[Path, Path]:
        return self.model.anchors_in(data) if self.model else {}

    def __call__(self, clip: Path, anchor: Path | None = None) -> dict[str, Any]:
        """`score` and the model's explanation. The score is None if the answer is malformed."""
        from models_eval.core.training.video import VideoLoader

        # A loader for each clip, so that its frames leave the disk when it is scored.
        loader = VideoLoader()
        if not anchor:
            assessment = self.assessor.assess(clip, loader)
        elif self.model:
            assessment = self.model.assess_against(clip, anchor, loader)
        else:
            raise Refusal(NO_ANCHOR)
        answered = assessment.score is not None and math.isfinite(assessment.score)
        return {"score": assessment.score if answered else None} | assessment.explanation

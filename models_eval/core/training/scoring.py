"""Score clips with a finished model folder."""

import math
from pathlib import Path
from typing import Any

from models_eval.core.training.folder import ModelFolder


class Scorer:
    def __init__(self, folder: ModelFolder) -> None:
        self.model = folder.load()

    def __call__(self, clip: Path, anchor: Path | None = None) -> dict[str, Any]:
        """`score` and the model's explanation. The score is None if the answer is malformed."""
        import torch

        from models_eval.core.training.video import VideoLoader

        # A loader for each clip, so that its frames leave the disk when it is scored.
        loader = VideoLoader()
        with torch.no_grad():
            if anchor:
                assessment = self.model.assess_against(clip, anchor, loader)
            else:
                assessment = self.model.assess(clip, loader)
        answered = assessment.score is not None and math.isfinite(assessment.score)
        return {"score": assessment.score if answered else None} | assessment.explanation

"""Score clips with a finished model folder. An exported one does not load torch."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.registry import MODELS


class Scorer:
    def __init__(self, folder: ModelFolder) -> None:
        if "export" in folder.manifest:
            package = MODELS[folder.manifest["model"]].package
            self.model = import_module(f"{package}.exported").Exported(folder)
            self.without_gradients: Callable[[], AbstractContextManager] = nullcontext
        else:
            self.model = folder.load()
            self.without_gradients = import_module("torch").no_grad

    def __call__(self, clip: Path, anchor: Path | None = None) -> dict[str, Any]:
        """`score` and the model's explanation. The score is None if the answer is malformed."""
        from models_eval.core.training.video import VideoLoader

        # A loader for each clip, so that its frames leave the disk when it is scored.
        loader = VideoLoader()
        with self.without_gradients():
            if anchor:
                assessment = self.model.assess_against(clip, anchor, loader)
            else:
                assessment = self.model.assess(clip, loader)
        answered = assessment.score is not None and math.isfinite(assessment.score)
        return {"score": assessment.score if answered else None} | assessment.explanation

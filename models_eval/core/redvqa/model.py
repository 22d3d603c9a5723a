"""RedVQA as the trainer sees it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models_eval.core.redvqa.assessment import Assessor, Heads, Readout
from models_eval.core.redvqa.config import Config
from models_eval.core.redvqa.detail import CHANNELS
from models_eval.core.redvqa.linear import ENCODING, ENCODING_TERMS, SUMMARY
from models_eval.core.redvqa.moments import Inputs
from models_eval.core.redvqa.network import Network, Outputs
from models_eval.core.redvqa.pruning import pruned
from models_eval.core.training.assessment import Assessment
from models_eval.core.training.graph import trace
from models_eval.core.training.interface import Model, Run, Stage
from models_eval.core.training.video import VideoLoader

MOST_RELEASES = 16
PICTURE_AXES = {0: "batch", 1: "moments", 2: "rows", 3: "columns"}
AXES = {
    "frames": PICTURE_AXES | {2: "height", 3: "width"},
    "detail": PICTURE_AXES,
    "half": {0: "batch"},
    "score": {0: "batch"},
    "types": {0: "batch"},
    "map": PICTURE_AXES,
    "curve": {0: "batch", 1: "moments"},
    "features": {0: "batch"},
}


class RedVQA(Model):
    """The backbone is downloaded when training starts and saved whole, so scoring needs no hub."""

    # A folder that a run starts from may have no student yet.
    pretrained = ("student.",)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.network = Network(config)
        self.student = pruned(self.network, config.student) if config.has_student else None
        # For each release after the first: a log gain and an offset from the common scale to its.
        self.alignment = torch.nn.Parameter(torch.zeros(MOST_RELEASES, 2))
        self.register_buffer("label_range", torch.tensor([0.0, 1.0]))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        self.register_buffer("linear_shares", torch.zeros(2))
        self.register_buffer("detail_weights", torch.zeros(SUMMARY + 1))
        self.register_buffer("encoding_weights", torch.zeros(ENCODING_TERMS + 1))
        self.register_buffer("encoding_bounds", torch.zeros(2, ENCODING))

    def stages(self, run: Run) -> list[Stage]:
        from models_eval.core.redvqa.stages import Training

        return Training(self, run).stages()

    @property
    def scoring_network(self) -> Network:
        return self.student if self.student is not None and self.student.is_ready else self.network

    @property
    def readout(self) -> Readout:
        numbers = torch.cat([self.label_range, self.calibration, self.linear_shares]).tolist()
        tables = self.detail_weights, self.encoding_weights, self.encoding_bounds
        return Readout(*numbers, *(table.tolist() for table in tables))

    @property
    def assessor(self) -> Assessor:
        return Assessor(self.config, self.readout, self.heads)

    def batch(self, samples: Sequence[Sequence[np.ndarray]]) -> list[Tensor]:
        columns = zip(*samples, strict=True)
        return [torch.from_numpy(np.stack(column)).to(self.device) for column in columns]

    @torch.no_grad()
    def heads(self, inputs: Inputs) -> Heads:
        outputs = self.scoring_network(*self.batch([inputs]))
        return Heads(*(getattr(outputs, name)[0].cpu().numpy() for name in Heads._fields))

    def aligned(self, scores: Tensor, release: int) -> Tensor:
        """Raters use a scale differently in each study. The first release's use is the standard."""
        if release == 0:
            return scores
        log_gain, offset = self.alignment[release]
        return (scores - 0.5) * log_gain.exp() + 0.5 + offset

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        return self.assessor.assess(clip, loader)

    def write_graph(self, path: Path) -> dict[str, Any]:
        cell = self.config.cell
        example = {
            "frames": torch.rand(2, 3, 4 * cell, 5 * cell, 3),
            "detail": torch.rand(2, 3, 4, 5, CHANNELS),
            "half": torch.ones(2),
        }
        names = list(Outputs._fields)
        trace(self.scoring_network, example, path, output_names=names, dynamic_axes=AXES)
        return asdict(self.readout)


def build(config: Config) -> RedVQA:
    return RedVQA(config)

"""RedVQA as the trainer sees it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from models_eval.core.redvqa.assessment import Assessor, Heads, Readout
from models_eval.core.redvqa.config import Config
from models_eval.core.redvqa.linear import ENCODING, ENCODING_TERMS, SUMMARY
from models_eval.core.redvqa.moments import Inputs
from models_eval.core.redvqa.network import Network
from models_eval.core.redvqa.pruning import pruned
from models_eval.core.training.interface import Assessment, Model, Run, Stage
from models_eval.core.training.video import VideoLoader

MOST_RELEASES = 16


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
        return Assessment(*self.assessor.assess(clip, loader))


def build(config: Config) -> RedVQA:
    return RedVQA(config)

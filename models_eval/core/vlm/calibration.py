"""A line from expected scores to the labels' scale.

A short run learns the order of clips long before their range: its scores crowd into a few points.
"""

from collections.abc import Sequence

import torch
from torch import nn

from models_eval.core.training.calibration import rising_line


class Calibration(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("line", torch.tensor([1.0, 0.0]))

    def fit(self, scores: Sequence[float], labels: Sequence[float]) -> None:
        self.line.copy_(torch.tensor(rising_line(scores, labels)))

    def forward(self, score: float) -> float:
        slope, offset = self.line.tolist()
        return slope * score + offset

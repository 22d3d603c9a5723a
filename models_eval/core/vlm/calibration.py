"""A line from expected scores to the labels' scale.

A short run learns the order of clips long before their range: its scores crowd into a few points.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn


class Calibration(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("line", torch.tensor([1.0, 0.0]))

    def fit(self, scores: Sequence[float], labels: Sequence[float]) -> None:
        """By least squares. Scores that do not rise with the labels are left as they are."""
        (spread, joint), _ = np.cov(scores, labels, bias=True)
        slope = joint / spread if joint > 1e-9 else 1
        offset = np.mean(labels) - slope * np.mean(scores) if joint > 1e-9 else 0
        self.line.copy_(torch.tensor([float(slope), float(offset)]))

    def forward(self, score: float) -> float:
        slope, offset = self.line.tolist()
        return slope * score + offset

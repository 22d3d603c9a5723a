"""A linear map from standardised features to the range of a backbone's visual tokens.

Features share a large mean, which would swamp the gradient of a few hundred examples.
"""

import torch
from torch import Tensor, nn

# How many clips the ranges are measured on.
RANGE_CLIPS = 160


class Projector(nn.Module):
    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, width)
        # The tokens start close to an average picture's, which leaves the decoder undisturbed.
        self.linear.weight.data *= 0.1
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.register_buffer("token_mean", torch.zeros(width))
        self.register_buffer("token_deviation", torch.ones(()))

    @property
    def has_ranges(self) -> bool:
        return bool(self.token_mean.any())

    def fit_ranges(self, features: Tensor, tokens: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        self.deviation.copy_(features.std(0, correction=0) + 1e-4)
        self.token_mean.copy_(tokens.mean(0))
        self.token_deviation.copy_((tokens - self.token_mean).std())

    def forward(self, features: Tensor) -> Tensor:
        projected = self.linear((features - self.mean) / self.deviation)
        return self.token_mean + self.token_deviation * projected

"""Patch embedding, the stages of T-PSA blocks, and the pointwise head."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad
from torch.utils.checkpoint import checkpoint

from models_eval.core.flunet.attention import WindowAttention, shape_of
from models_eval.core.flunet.config import Config


class Block(nn.Module):
    def __init__(self, attention: WindowAttention, channels: int, drop_path: float) -> None:
        super().__init__()
        self.drop_path = drop_path
        self.attention = nn.Sequential(nn.LayerNorm(channels), attention)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 4 * channels),
            nn.GELU(),
            nn.Linear(4 * channels, channels),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        for branch in (self.attention, self.feed_forward):
            change = branch(tokens)
            if self.training and self.drop_path:
                change = change * dropout(change.new_ones(len(change), 1, 1, 1, 1), self.drop_path)
            tokens = tokens + change
        return tokens


class Merge(nn.Module):
    """Halves height and width, and doubles the channels. Time is kept."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.reduce = nn.Sequential(
            nn.LayerNorm(4 * channels), nn.Linear(4 * channels, 2 * channels, bias=False)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        height, width = shape_of(tokens)[2:4]
        return self.reduce(patches(pad(tokens, (0, 0, 0, width % 2, 0, height % 2)), (1, 2, 2)))


class Network(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.patch, self.recompute = config.patch, config.recompute
        inputs = (3 + config.motion_channel) * config.patch[0] * config.patch[1] * config.patch[2]
        channels = config.width
        # A convolution whose stride is its size is a linear layer on patches.
        self.embedding = nn.Sequential(nn.Linear(inputs, channels), nn.LayerNorm(channels))
        drop_paths = iter(np.linspace(0, config.drop_path, sum(config.depths)).tolist())
        self.layers = nn.ModuleList()
        for stage, (depth, heads) in enumerate(zip(config.depths, config.heads, strict=True), 1):
            if stage > 1:
                self.layers.append(Merge(channels))
                channels *= 2
            compression = config.compression if stage in config.tpsa_stages else 1
            for number in range(depth):
                attention = WindowAttention(
                    channels, heads, config.window, compression, shifted=number % 2 == 1
                )
                self.layers.append(Block(attention, channels, next(drop_paths)))
        self.norm = nn.LayerNorm(channels)
        self.head = nn.Sequential(
            nn.Linear(channels, config.head_width), nn.GELU(), nn.Linear(config.head_width, 1)
        )
        for layer in self.layers.modules():
            if isinstance(layer, nn.Linear):
                nn.init.trunc_normal_(layer.weight, std=0.02)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, frames, height, width, channels) to a score for each patch's span of time."""
        tokens = self.embedding(patches(pixels, self.patch))
        for layer in self.layers:
            if self.recompute and torch.is_grad_enabled():
                tokens = checkpoint(layer, tokens, use_reentrant=False)
            else:
                tokens = layer(tokens)
        return self.head(self.norm(tokens)).float().mean((2, 3, 4))


def patches(values: Tensor, patch: tuple[int, int, int]) -> Tensor:
    """Fold each patch of (batch, time, height, width, channels) into the channels."""
    sizes = zip(shape_of(values)[1:4], patch, strict=True)
    cuts = [number for size, side in sizes for number in (size // side, side)]
    return values.reshape(len(values), *cuts, -1).permute(0, 1, 3, 5, 2, 4, 6, 7).flatten(4)

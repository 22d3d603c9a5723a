"""MobileNetV3 on each frame, a transformer over cells and moments, and four heads."""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from common.refusal import Refusal
from models_eval.core.redvqa.config import Config
from models_eval.core.redvqa.detail import CELL_FLOOR, CHANNELS
from models_eval.core.redvqa.distortions import DISTORTIONS

HUB_TAG = "lamb_in1k"
# The stride after each of the backbone's stages. Tokens read the last two stages kept.
STRIDES, TAPS = (4, 8, 16, 16, 32, 32), 2


class Outputs(NamedTuple):
    """`types` are logits. The score, `map` (moments, rows, columns) and `curve` are about 0..1."""

    score: Tensor
    types: Tensor
    map: Tensor
    curve: Tensor
    features: Tensor


class Backbone(nn.Module):
    def __init__(self, config: Config, *, pretrained: bool = False) -> None:
        super().__init__()
        name = f"{config.backbone}.{HUB_TAG}"
        try:
            whole = timm.create_model(name, pretrained=pretrained)
        except Exception as error:  # The hub's client raises errors of several libraries.
            raise Refusal(
                f"timm/{name} could not be downloaded ({type(error).__name__}). "
                "Check the connection to Hugging Face, or use --set pretrained=false."
            ) from error
        self.stem = nn.Sequential(whole.conv_stem, whole.bn1)
        self.stages = whole.blocks[: config.stages]
        self.pools = [config.cell // stride for stride in STRIDES[: config.stages]]
        self.channels = sum(
            [m for m in stage.modules() if isinstance(m, nn.BatchNorm2d)][-1].num_features
            for stage in self.stages[-TAPS:]
        )
        for key in ("mean", "std"):
            by_channel = torch.tensor(whole.pretrained_cfg[key])[:, None, None]
            self.register_buffer(key, by_channel, persistent=False)

    def train(self, mode: bool = True) -> "Backbone":
        """Batch statistics would normalise away the very contrast and noise being judged."""
        return super().train(False)

    def forward(self, frames: Tensor) -> Tensor:
        """(frames, rows, columns, channels) of (frames, height, width, 3)."""
        # ONNX Runtime is many times slower at broadcasting along a last axis of 3.
        maps = self.stem((frames.permute(0, 3, 1, 2) - self.mean) / self.std)
        taps = []
        for number, (stage, pool) in enumerate(zip(self.stages, self.pools, strict=True)):
            maps = stage(maps)
            if number >= len(self.pools) - TAPS:
                taps.append(functional.avg_pool2d(maps, pool))
        return torch.cat(taps, 1).permute(0, 2, 3, 1)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.norm = nn.LayerNorm(width)
        self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        """Attend along the third of (batch, groups, length, width)."""
        projected = self.project(self.norm(tokens))
        split = projected.reshape(-1, tokens.shape[2], 3, self.heads, self.size)
        attended = functional.scaled_dot_product_attention(*split.permute(2, 0, 3, 1, 4).unbind(0))
        return self.mix(attended.transpose(1, 2).reshape(tokens.shape))


class Layer(nn.Module):
    """Space, then time. With no position code, it takes pictures and clips of any size."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.width
        self.space, self.time = Attention(width, config.heads), Attention(width, config.heads)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(config.dropout)
        self.expand, self.contract = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.space(tokens)
        tokens = tokens + self.time(tokens.transpose(1, 2)).transpose(1, 2)
        return tokens + self.dropout(self.contract(functional.gelu(self.expand(self.norm(tokens)))))


class Network(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, kinds = config.width, len(DISTORTIONS)
        self.backbone = Backbone(config)
        channels = self.backbone.channels
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.register_buffer("detail_centre", torch.zeros(CHANNELS))
        self.register_buffer("detail_whitening", torch.eye(CHANNELS))
        self.register_buffer("is_ready", torch.tensor(False))
        self.dropout = nn.Dropout(config.dropout)
        self.embed = nn.Linear(channels + CHANNELS, width)
        self.half_scale = nn.Parameter(torch.zeros(width))
        self.layers = nn.Sequential(*(Layer(config) for _ in range(config.layers)))
        self.norm = nn.LayerNorm(width)
        self.types_head, self.map_head = nn.Linear(width, kinds), nn.Linear(width, 1)
        self.curve_head = nn.Linear(width, 1)
        self.score_head = nn.Linear(width + kinds + 2, 1)
        nn.init.normal_(self.score_head.weight, std=0.01)
        nn.init.constant_(self.score_head.bias, 0.5)

    @torch.no_grad()
    def standardise(self, frames: Tensor, detail: Tensor) -> None:
        """Fit the tokens' input to a sample. Detail is whitened: what matters is in its ratios."""
        cells = self.backbone(frames.flatten(0, 1)).flatten(0, 2)
        self.centre.copy_(cells.mean(0))
        self.spread.copy_(cells.std(0) + 0.01 * cells.std(0).mean() + 1e-12)
        logs = (detail + CELL_FLOOR).log().flatten(0, 3)
        variances, axes = torch.linalg.eigh(logs.T.cov())
        self.detail_centre.copy_(logs.mean(0))
        self.detail_whitening.copy_(axes * (variances + 0.01).rsqrt() @ axes.T)
        self.is_ready.fill_(True)

    def forward(self, frames: Tensor, detail: Tensor, half: Tensor) -> Outputs:
        """A batch of `moments.Inputs`."""
        cells = (self.backbone(frames.flatten(0, 1)) - self.centre) / self.spread
        cells = cells.reshape(detail.shape[0], detail.shape[1], -1, self.backbone.channels)
        logs = (detail + CELL_FLOOR).log().flatten(2, 3) - self.detail_centre
        tokens = self.embed(torch.cat([self.dropout(cells), logs @ self.detail_whitening], -1))
        tokens = self.norm(self.layers(tokens + half.reshape(-1, 1, 1, 1) * self.half_scale))
        moments = tokens.mean(2)
        features = moments.mean(1)
        types = self.types_head(features)
        quality_map = self.map_head(tokens).sigmoid()
        curve = self.curve_head(moments).sigmoid()
        evidence = features, types.sigmoid(), quality_map.mean((1, 2)), curve.mean(1)
        score = self.score_head(torch.cat(evidence, -1))
        quality_map = quality_map.reshape(detail.shape[:4])
        outputs = score[:, 0], types, quality_map, curve[:, :, 0], features
        return Outputs(*(output.float() for output in outputs))

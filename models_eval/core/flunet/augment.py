"""Changes to training clips that keep the order of their stutter levels."""

import math

import numpy as np
import torch
from torch import Tensor

from models_eval.core.flunet.model import CODES

FASTEST = 3
CONTRASTS = (0.05, 3)


def mirrored(rgb: Tensor, random: np.random.Generator) -> Tensor:
    return rgb.flip(-2) if random.random() < 0.5 else rgb


def varied_span(frames: int, length: int, random: np.random.Generator, *, vary: bool) -> np.ndarray:
    """`length` frame numbers in turn. With `vary`, they may skip evenly, or run backwards."""
    speed = random.integers(1, min(FASTEST, frames // length) + 1) if vary else 1
    span = random.integers(frames - speed * (length - 1)) + speed * np.arange(length)
    return span[::-1] if vary and random.random() < 0.5 else span


def varied_scene(rgb: Tensor, random: np.random.Generator) -> Tensor:
    """Other colours and contrast, and often motion in only a part of (frames, height, width, 3).

    From a few clips, a network otherwise learns their look and their usual amount of motion.
    """
    contrast = math.exp(random.uniform(*np.log(CONTRASTS))) * random.choice((-1, 1))
    rgb = rgb[..., random.permutation(3).tolist()]
    rgb = ((rgb - rgb.mean()) * contrast + random.uniform(0.1, 0.7)).clamp_(0, 1)
    if random.random() < 0.5:
        return rgb
    moving = torch.zeros_like(rgb[0, ..., :1], dtype=torch.bool)
    sides = [max(round(side * random.uniform(0.3, 1)), 1) for side in moving.shape[:2]]
    top, left = (random.integers(moving.shape[axis] - sides[axis] + 1) for axis in (0, 1))
    moving[top : top + sides[0], left : left + sides[1]] = True
    return torch.where(moving, rgb, rgb[0])


def with_grain(rgb: Tensor, random: np.random.Generator, most_codes: float) -> Tensor:
    """Grain stands for an encoder's noise: a repeated frame is not always an exact copy."""
    if not most_codes or random.random() < 0.5:
        return rgb
    grain = torch.randn(*rgb.shape[-4:-1], 1, device=rgb.device)
    return rgb + grain * (most_codes * random.random() ** 2 / CODES)

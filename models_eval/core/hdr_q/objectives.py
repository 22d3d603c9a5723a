"""The HDR encoder's losses, and what HDR-aware policy optimisation (HAPO) adds to GRPO."""

import torch
from torch import Tensor
from torch.nn import functional

from models_eval.core.vlm.objectives import answer_mean


def sigmoid_loss(
    images: Tensor, captions: Tensor, matches: Tensor, scale: Tensor | float, bias: Tensor | float
) -> Tensor:
    """SigLIP's loss. `matches[i, j]` says whether caption j describes image i."""
    similarity = functional.normalize(images, dim=-1) @ functional.normalize(captions, dim=-1).T
    signs = torch.where(matches, 1.0, -1.0)
    return -functional.logsigmoid(signs * (scale * similarity + bias)).sum(-1).mean()


def contrast_hinge(hdr: Tensor, sdr: Tensor, captions: Tensor, margin: float) -> Tensor:
    """Zero once each HDR frame is nearer its caption than its SDR twin is, by `margin`."""
    hdr_distance = 1 - functional.cosine_similarity(hdr, captions, dim=-1)
    sdr_distance = 1 - functional.cosine_similarity(sdr, captions, dim=-1)
    return functional.relu(margin + hdr_distance - sdr_distance).mean()


def contrastive_kl(hdr: Tensor, sdr: Tensor, cap: float) -> Tensor:
    """KL(with HDR tokens || without), from log-probabilities.

    Training raises it, so it is capped, and it cannot rise by spoiling the SDR path.
    """
    return (hdr.exp() * (hdr - sdr.detach())).sum(-1).clamp(max=cap)


def entropy_weights(
    entropies: Tensor, mask: Tensor, strength: float, low: float = 0.5, high: float = 2.0
) -> Tensor:
    """More weight on an answer's uncertain tokens. As published it is never below 1."""
    entropies = entropies.detach()
    relative = entropies / answer_mean(entropies, mask)[:, None].clamp(min=1e-8)
    return torch.where(mask, (1 + strength * relative).clamp(low, high), 0)

"""The terms of group relative policy optimisation (GRPO). Tokens are (answers, longest)."""

import torch
from torch import Tensor


def group_advantages(rewards: Tensor) -> Tensor:
    """(prompts, group) rewards, standardised in each group. A group that agrees gives 0."""
    centred = rewards - rewards.mean(-1, keepdim=True)
    return centred / (rewards.std(-1, correction=0, keepdim=True) + 1e-4)


def answer_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean over each answer's own tokens, so that a long answer weighs no more."""
    return torch.where(mask, values, 0).sum(-1) / mask.sum(-1).clamp(min=1)


def clipped_surrogate(log_probs: Tensor, old: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratio = (log_probs - old).exp()
    return torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


def reference_kl(log_probs: Tensor, reference: Tensor) -> Tensor:
    """GRPO's estimate of KL(policy || reference) from the chosen tokens. It is never negative."""
    gap = (reference - log_probs).clamp(max=10)  # One rare token must not overflow the step.
    return gap.exp() - gap - 1


def entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(-1)

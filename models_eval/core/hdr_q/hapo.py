"""HAPO's terms and rewards, as the shared policy-gradient step takes them."""

import numpy as np

from models_eval.core.hdr_q import objectives, rewards
from models_eval.core.hdr_q.config import HapoSettings, RewardSettings
from models_eval.core.vlm.choices import Choices, Distributions
from models_eval.core.vlm.objectives import entropy
from models_eval.core.vlm.policy import Extension


def extension(
    settings: HapoSettings,
    gamma: float,
    choices: Choices,
    hdr: Distributions,
    sdr: Distributions | None,
) -> Extension:
    """`sdr` is the policy on the same answers, without the HDR tokens."""
    added = Extension()
    entropies = added.figures["entropy"] = choices.measure(entropy, hdr)
    if settings.entropy_weighting:
        strength = settings.weighting_strength
        added.weights = objectives.entropy_weights(entropies, choices.mask, strength)
    if settings.dual_entropy:
        added.bonus = added.bonus - settings.hdr_entropy * entropies
        if sdr is not None:
            added.bonus = added.bonus - settings.sdr_entropy * choices.measure(entropy, sdr)
    if settings.contrastive_kl and sdr is not None:
        kl = added.figures["contrastive_kl"] = choices.measure(
            lambda p, q: objectives.contrastive_kl(p, q, settings.kl_cap), hdr, sdr
        )
        added.bonus = added.bonus + gamma * kl
    return added


def reward(
    settings: RewardSettings, labels: np.ndarray, fraction: float, scores: np.ndarray
) -> np.ndarray:
    sigma = rewards.annealed_sigma(settings.first_sigma, settings.last_sigma, fraction)
    return (
        settings.format_weight * rewards.format_reward(scores)
        + settings.score_weight * rewards.score_reward(scores, labels, sigma)
        + settings.self_weight * rewards.self_reward(scores, settings.self_tolerance)
    )

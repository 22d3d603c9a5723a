"""The one group policy-gradient step: sample, reward, then update within a clipped ratio."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from models_eval.core.vlm import objectives
from models_eval.core.vlm.backbone import Prompt
from models_eval.core.vlm.choices import Choices, Distributions
from models_eval.core.vlm.settings import PolicySettings
from models_eval.core.vlm.tree import Tree
from models_eval.core.vlm.writer import Writer


class Updates(Protocol):
    def backward(self, loss: Tensor) -> None: ...

    def update(self) -> None: ...


@dataclass
class Extension:
    """What a method adds to GRPO, for each token."""

    weights: Tensor | float = 1.0  # of the advantages
    bonus: Tensor | float = 0.0  # added to the objective
    figures: dict[str, Tensor] = field(default_factory=dict)


# From the choices, the policy's distributions, and those for the contrasting prompts if any.
Extend = Callable[[Choices, Distributions, Distributions | None], Extension]
# Scores as (prompts, group), NaN where an answer is malformed, to rewards of the same shape.
Reward = Callable[[np.ndarray], np.ndarray]


def policy_step(
    writer: Writer,
    prompts: Sequence[Callable[[], Prompt]],
    reward: Reward,
    settings: PolicySettings,
    updates: Updates,
    extend: Extend | None = None,
    contrasts: Sequence[Prompt] | None = None,
) -> dict[str, float]:
    """Leaves the last update's gradients for the caller to apply, and returns figures to log.

    A prompt is built again for each pass if it depends on trainable weights. `contrasts` are other
    prompts, under which the same answers are scored for `extend`.
    """
    backbone = writer.backbone
    copies = 1 if settings.share_prompt else settings.group
    builders = [build for build in prompts for _ in range(copies)]
    prompts_train = prompts[0]().embeddings.requires_grad
    with torch.no_grad():
        tree, answers = writer.sample([build() for build in prompts], settings.group, copies)
    tree.release()
    scores = np.array([writer.read(answer).score for answer in answers], float)
    rewards = reward(scores.reshape(len(prompts), settings.group))
    advantages = objectives.group_advantages(torch.from_numpy(rewards)).flatten()
    advantages = advantages.float().to(backbone.device)

    size = settings.micro_batch * settings.group
    starts = range(0, len(answers), size)
    batches = [Choices(writer, answers[start : start + size]) for start in starts]
    other = None
    if contrasts is not None:
        other = Tree(backbone, [prompt for prompt in contrasts for _ in range(copies)])
        for choices in batches:
            choices.plant(other)
        other.advance(upper=False)
        other.release()
    references: list[Tensor | None] = [None] * len(batches)
    if settings.beta and backbone.lora[0].requires_grad:
        with backbone.as_reference():
            references = [c.chosen(c.distributions(tree, tree.replay(c.rows))) for c in batches]

    sampled: dict[int, Tensor] = {}
    figures: dict[str, float] = defaultdict(float)
    for update in range(settings.updates):
        if update:
            updates.update()
        for start, choices, reference in zip(starts, batches, references, strict=True):
            fresh = [builders[row]() for row in choices.rows] if prompts_train else None
            policy = choices.distributions(tree, tree.replay(choices.rows, fresh))
            log_probs = choices.chosen(policy)
            old = sampled.setdefault(start, log_probs.detach())
            contrast = choices.distributions(other, other.replay(choices.rows)) if other else None
            extension = extend(choices, policy, contrast) if extend else Extension()
            weighted = extension.weights * advantages[start : start + size, None]
            kl = objectives.reference_kl(log_probs, log_probs if reference is None else reference)
            gain = objectives.clipped_surrogate(log_probs, old, weighted, settings.clip)
            loss = settings.beta * kl - gain - extension.bonus
            terms = {"loss": loss, "reference_kl": kl, "entropy": -old} | extension.figures
            means = {
                name: objectives.answer_mean(values, choices.mask).sum() / len(answers)
                for name, values in terms.items()
            }
            updates.backward(means["loss"])
            for name, mean in means.items():
                figures[name] += mean.item() / settings.updates
    return figures | {
        "reward": float(rewards.mean()),
        "malformed": float(np.isnan(scores).mean()),
        "answer_tokens": float(np.mean([len(answer.choices) for answer in answers])),
    }

"""The losses. Scores and labels are on the common scale, 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional

from models_eval.core.redvqa.assessment import GRADES
from models_eval.core.redvqa.network import Outputs

RANK_SOFTNESS = 0.05
MARGIN = 1.0
LIGHTEST, HEAVIEST = 0.5, 2.0


def plcc_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """1 less Pearson's correlation. Equal labels give it no gradient."""
    scores, labels = scores - scores.mean(), labels - labels.mean()
    return 1 - scores @ labels / (scores.square().sum() * labels.square().sum() + 1e-8).sqrt()


def rank_loss(scores: Tensor, labels: Tensor, softness: float = RANK_SOFTNESS) -> Tensor:
    """1 less Spearman's correlation, with the scores' ranks made smooth to have a gradient."""
    soft_ranks = ((scores[:, None] - scores) / softness).sigmoid().sum(1)
    return plcc_loss(soft_ranks, (labels[:, None] - labels).sign().sum(1))


def group_contrastive_loss(features: Tensor, labels: Tensor) -> Tensor:
    """Draws clips of one grade together and pushes grades apart. The source says the reverse."""
    grades = (labels * len(GRADES)).floor().clamp(0, len(GRADES) - 1)
    first, second = torch.triu_indices(len(labels), len(labels), 1, device=labels.device)
    units = functional.normalize(features)
    distance = functional.pairwise_distance(units[first], units[second])
    same = grades[first] == grades[second]
    return torch.where(same, distance, (MARGIN - distance).relu()).square().mean()


def hard_example_weights(errors: Tensor, chosen: Tensor, hardness: float) -> Tensor:
    """By each clip's running error, which is NaN until it has been seen. They average 1.

    They are bounded, because a clip that stays wrong may have a wrong label.
    """
    relative = (errors[chosen] / errors.nanmean()).nan_to_num(1)
    weights = relative.pow(hardness).clamp(LIGHTEST, HEAVIEST)
    return weights / weights.mean()


def auxiliary_losses(outputs: Outputs, types: Tensor, quality: Tensor) -> dict[str, Tensor]:
    return {
        "types": functional.binary_cross_entropy_with_logits(outputs.types, types),
        "map": (outputs.map - quality).square().mean().add(1e-8).sqrt(),
        "curve": (outputs.curve - quality.mean((2, 3))).square().mean().add(1e-8).sqrt(),
    }


def distillation_loss(student: Outputs, teacher: Outputs) -> Tensor:
    """The student copies every head, and the features under them."""
    return (
        functional.l1_loss(student.score, teacher.score)
        + functional.l1_loss(student.types.sigmoid(), teacher.types.sigmoid())
        + functional.l1_loss(student.map, teacher.map)
        + functional.l1_loss(student.curve, teacher.curve)
        + functional.mse_loss(student.features, teacher.features)
    )

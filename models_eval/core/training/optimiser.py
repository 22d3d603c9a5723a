"""The optimiser that every model uses, and its rate over a stage."""

import math
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

WARM_SHARE = 0.1


def adamw(
    *parts: tuple[Sequence[Tensor], float], decay: float = 0, exempt: Iterable[Tensor] = ()
) -> Callable[[], torch.optim.Optimizer]:
    """Each part is weights and their rate. Biases, gains and the `exempt` do not decay."""
    spared = set(exempt)
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for weights, rate in parts:
        for weight in weights:
            decays = weight.ndim > 1 and weight not in spared
            groups.setdefault((rate, decay * decays), []).append(weight)
    return lambda: torch.optim.AdamW(
        [{"params": ws, "lr": lr, "weight_decay": wd} for (lr, wd), ws in groups.items()],
        fused=True,
    )


def warm_cosine(steps: int) -> Callable[[int], float]:
    """A `Stage.rate` that rises in a line and then falls along a cosine."""
    warm = max(round(steps * WARM_SHARE), 1)

    def rate(index: int) -> float:
        if index < warm:
            return (index + 1) / warm
        return (1 + math.cos(math.pi * (index - warm) / max(steps - warm, 1))) / 2

    return rate

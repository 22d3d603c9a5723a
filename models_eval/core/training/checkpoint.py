"""Where a run stands. Random numbers come from the step's seed, so none need saving."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import torch

from models_eval.core.training import weights
from models_eval.core.training.weights import Tensors

TENSOR_GROUPS = ("model", "optimiser", "state")


@dataclass
class Checkpoint:
    """`step` steps of stage number `stage` are done, with their validation."""

    stage: int = 0
    step: int = 0
    seconds: float = 0
    history_bytes: int = 0
    trained: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    model: Tensors = field(default_factory=dict)
    optimiser: Tensors = field(default_factory=dict)
    state: Tensors = field(default_factory=dict)

    def write(self, path: Path) -> None:
        facts = {field.name: getattr(self, field.name) for field in fields(self)}
        tensors = {
            f"{group}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
            for group in TENSOR_GROUPS
            for name, tensor in facts.pop(group).items()
        }
        weights.write(path, tensors, facts)

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors, facts = weights.read(path)
        checkpoint = cls(**facts)
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            getattr(checkpoint, group)[name] = tensor
        return checkpoint


def optimiser_tensors(optimiser: torch.optim.Optimizer) -> Tensors:
    return {
        f"{number}/{name}": value
        for number, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
        if value is not None
    }


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: Tensors) -> None:
    states: dict[int, dict[str, Any]] = {}
    for key, tensor in tensors.items():
        number, _, name = key.partition("/")
        states.setdefault(int(number), {})[name] = tensor
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})

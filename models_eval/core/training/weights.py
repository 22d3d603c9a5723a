"""A model's own tensors, to and from safetensors. Nothing is ever unpickled."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from common.refusal import Refusal
from models_eval.core.training.interface import Model

Tensors = dict[str, torch.Tensor]


def of(model: Model, trained: Collection[str]) -> Tensors:
    """A copy of every buffer and parameter but the untrained ones that a hub supplies."""
    parameters = {name for name, _ in model.named_parameters(remove_duplicate=False)}
    return {
        name: tensor.detach().to("cpu", copy=True).contiguous()
        for name, tensor in model.state_dict().items()
        if name in trained or name not in parameters or not name.startswith(model.pretrained)
    }


def load(model: Model, tensors: Tensors) -> None:
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    misfits = [name for name, tensor in tensors.items() if shapes.get(name) != tensor.shape]
    misfits += [n for n in shapes if n not in tensors and not n.startswith(model.pretrained)]
    if misfits:
        raise Refusal(
            f"The saved weights do not fit the model at {misfits[0]}. "
            "Use the model and the sizes that they were trained with."
        )
    model.load_state_dict(tensors, strict=False)


def write(path: Path, tensors: Tensors, facts: Any = None) -> None:
    """The file appears whole or not at all."""
    draft = path.with_suffix(".draft")
    save_file(tensors, draft, {"facts": json.dumps(facts)})
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    draft.replace(path)


def read(path: Path) -> tuple[Tensors, Any]:
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return tensors, json.loads((file.metadata() or {}).get("facts", "null"))
    except (SafetensorError, FileNotFoundError) as error:
        raise Refusal(f"{path} is missing or damaged. Copy the model folder again.") from error

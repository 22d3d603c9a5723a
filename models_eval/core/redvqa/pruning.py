"""Structured pruning: whole channels and layers go, so the smaller network is also faster."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from models_eval.core.redvqa.config import Student
from models_eval.core.redvqa.network import Network

# Kernels are fastest on channels in multiples of this.
MULTIPLE = 8


@torch.no_grad()
def pruned(teacher: Network, size: Student) -> Network:
    """A copy with the first layers, and the hidden channels that have the most effect."""
    student = deepcopy(teacher)
    student.layers = student.layers[: size.layers]
    for layer in student.layers:
        effect = layer.expand.weight.norm(dim=1) * layer.contract.weight.norm(dim=0)
        kept = _strongest(effect, size.keep)
        _keep_outputs(layer.expand, kept)
        _keep_inputs(layer.contract, kept)
    for stage in student.backbone.stages:
        for block in stage:
            if hasattr(block, "conv_pwl"):
                _prune_expansion(block, size.keep)
    return student


def _prune_expansion(block: nn.Module, keep: float) -> None:
    """The wide middle of an inverted residual block."""
    kept = _strongest(block.bn2.weight.abs() * block.conv_pwl.weight.flatten(1).norm(dim=0), keep)
    for module in (block.conv_pw, block.bn1, block.conv_dw, block.bn2):
        _keep_outputs(module, kept)
    block.conv_dw.groups = len(kept)
    if hasattr(block.se, "conv_reduce"):
        _keep_inputs(block.se.conv_reduce, kept)
        _keep_outputs(block.se.conv_expand, kept)
    _keep_inputs(block.conv_pwl, kept)


def _strongest(effect: Tensor, keep: float) -> Tensor:
    count = max(round(len(effect) * keep / MULTIPLE), 1) * MULTIPLE
    return effect.topk(len(effect) if keep == 1 else min(count, len(effect))).indices.sort().values


def _keep_outputs(module: nn.Module, kept: Tensor) -> None:
    for name, tensor in module.state_dict(keep_vars=True).items():
        if tensor.ndim:
            is_weight = isinstance(tensor, nn.Parameter)
            setattr(module, name, nn.Parameter(tensor[kept]) if is_weight else tensor[kept])


def _keep_inputs(module: nn.Module, kept: Tensor) -> None:
    module.weight = nn.Parameter(module.weight[:, kept])


@torch.no_grad()
def restore_statistics(student: Network, teacher: Network, frames: Tensor) -> None:
    """Pruning shifts what each block puts out. Refit its last normalisation to the teacher's."""

    def last_norms(network: Network) -> list[nn.Module]:
        return [block.bn3 for s in network.backbone.stages for block in s if hasattr(block, "bn3")]

    wanted: list[tuple[Tensor, Tensor]] = []

    def note(module: nn.Module, inputs: object, output: Tensor) -> None:
        wanted.append(torch.std_mean(output, (0, 2, 3)))

    def refit(module: nn.Module, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        weight, bias = wanted.pop(0)
        module.running_mean.copy_(mean)
        module.running_var.copy_(variance)
        module.weight.copy_(weight * module.weight.sign())
        module.bias.copy_(bias)

    hooks = [norm.register_forward_hook(note) for norm in last_norms(teacher)]
    hooks += [norm.register_forward_pre_hook(refit) for norm in last_norms(student)]
    teacher.backbone(frames)
    student.backbone(frames)
    for hook in hooks:
        hook.remove()

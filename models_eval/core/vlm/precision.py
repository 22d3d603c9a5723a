"""Compute in bf16 without losing the input's ten bits or an update's small steps."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor, nn

_CPU_BF16 = ("avx512_bf16", "amx_bf16", "bf16")


def compute_type(precision: str) -> torch.dtype:
    if precision == "auto":
        if torch.cuda.is_available():
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = any(torch.cpu.get_capabilities().get(flag) for flag in _CPU_BF16)
        precision = "bf16" if native else "fp32"
    return torch.bfloat16 if precision == "bf16" else torch.float32


def computing(device: torch.device, dtype: torch.dtype) -> AbstractContextManager:
    return torch.autocast(
        device.type, torch.bfloat16, enabled=dtype == torch.bfloat16, cache_enabled=False
    )


def keep_input_exact(model: nn.Module) -> None:
    """Hold norms and patch embeddings in float32: bf16 keeps only eight bits of a pixel."""
    for module in model.modules():
        if not isinstance(module, nn.Linear | nn.Embedding):
            for weight in module.parameters(recurse=False):
                weight.data = weight.data.float()
        if isinstance(module, nn.Conv2d | nn.Conv3d):
            _leave_out_of_autocast(module)


def _leave_out_of_autocast(convolution: nn.Module) -> None:
    forward = convolution.forward

    def exact(pixels: Tensor) -> Tensor:
        with torch.autocast(pixels.device.type, enabled=False):
            return forward(pixels)

    convolution.forward = exact


def trainable(weights: list[nn.Parameter]) -> list[nn.Parameter]:
    """Widen weights to float32, in which an update of 1e-5 is not rounded away."""
    for weight in weights:
        weight.data = weight.data.float()
    return weights

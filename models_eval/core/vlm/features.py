"""Outputs of frozen layers, computed once and kept on disk for later runs."""

import hashlib
import uuid
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor


def cached(
    folder: Path | None, identity: str, compute: Callable[[Tensor], Tensor], pixels: Tensor
) -> Tensor:
    """`compute(pixels)`, filed under the pixels and under `identity`, which names the layers."""
    if folder is None:
        return compute(pixels)
    digest = hashlib.sha256(f"{identity} {tuple(pixels.shape)}".encode())
    digest.update(pixels.contiguous().numpy().data)
    path = folder / "vlm-features" / f"{digest.hexdigest()}.safetensors"
    if path.exists():
        return load_file(path)["features"]
    with torch.no_grad():
        features = compute(pixels).cpu().contiguous()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Other processes may be writing the same file.
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    save_file({"features": features}, partial)
    partial.replace(path)
    return features

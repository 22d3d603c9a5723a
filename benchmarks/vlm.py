"""A policy-gradient step on the real SmolVLM-256M, with and without sharing the prompt.

`benchmarks.vlm_learning` trains the `cpu` presets.
"""

import time
from types import SimpleNamespace

import numpy as np
import torch

from models_eval.core.vlm.answers import Scale
from models_eval.core.vlm.backbone import Backbone
from models_eval.core.vlm.policy import policy_step
from models_eval.core.vlm.settings import SMOLVLM, AnswerSettings, BackboneSettings, PolicySettings
from models_eval.core.vlm.writer import Writer

ANSWERS = AnswerSettings("Rate the quality from 00 to 99.", True, "The picture is", tokens=8)
# Frames, the side that each is pooled to, and the decoder layers that train.
CASES = {
    "16 pooled frames, top 8 layers": (16, 1, 8),
    "8 frames of 256 px, all layers": (8, 0, None),
}


def step(writer: Writer, seen: torch.Tensor, share: bool) -> tuple[float, torch.Tensor]:
    """CPU seconds to sample eight answers and learn from them, and the gradient."""
    backbone = writer.backbone
    backbone.zero_grad()
    torch.manual_seed(0)
    start = time.process_time()
    policy_step(
        writer,
        [lambda: backbone.prompt(seen, ANSWERS.question)],
        lambda scores: -np.abs(scores - 60),
        PolicySettings(share_prompt=share),
        SimpleNamespace(backward=torch.Tensor.backward),
    )
    seconds = time.process_time() - start
    return seconds, torch.cat([weight.grad.flatten() for weight in backbone.lora])


def main() -> None:
    torch.set_num_threads(1)
    print("| Prompt | Type | Shared | Not shared | Ratio (target 2) | Gradients differ by |")
    print("| --- " * 6 + "|")
    for name, (frames, pooled, layers) in CASES.items():
        for precision in ("fp32", "bf16"):
            size = 128 if pooled else 256
            backbone = Backbone(BackboneSettings(SMOLVLM, precision, size, pooled, layers=layers))
            for weight in backbone.requires_grad_(False).lora:
                weight.requires_grad_().data.normal_(0, 0.01)
            seen = backbone.look(backbone.trunk(torch.rand(frames, 3, size, size)))
            writer = Writer(backbone, ANSWERS, Scale(0, 100, digits=2))
            writer.judge([backbone.prompt("Warm up.")])
            (shared, ours), (apart, theirs) = step(writer, seen, True), step(writer, seen, False)
            # In bf16, rounding can tip a draw, and then the two learn from different answers.
            gap = f"{(ours - theirs).norm() / theirs.norm():.0e}" if precision == "fp32" else ""
            cells = f"{shared:.2f} s | {apart:.2f} s | {apart / shared:.1f} | {gap}"
            print(f"| {name} | {precision} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

"""FluNet's settings and presets."""

import math
from dataclasses import dataclass, field
from functools import partial

from models_eval.core.training.schedule import Schedule
from models_eval.core.training.settings import needs
from transcode.core.stutter import LEVELS, MIN_FRAMES

_require = partial(needs, "FluNet")


@dataclass(frozen=True)
class Config:
    """Sizes are (time, height, width). The defaults are the `paper` preset."""

    frames: int = 128
    # The picture is `grid` x `grid` unscaled fragments, or with a grid of 0 the whole, scaled down.
    side: int = 224
    grid: int = 7
    motion_channel: bool = False

    patch: tuple[int, int, int] = (2, 4, 4)
    width: int = 96
    depths: tuple[int, ...] = (2, 2, 6, 2)
    heads: tuple[int, ...] = (3, 6, 12, 24)
    window: tuple[int, int, int] = (32, 7, 7)
    compression: int = 2
    tpsa_stages: tuple[int, ...] = (1, 2, 3, 4)
    head_width: int = 64
    drop_path: float = 0.1
    recompute: bool = True

    pretrain: Schedule = field(default_factory=lambda: Schedule(epochs=30, batch=16))
    rank: Schedule = field(default_factory=lambda: Schedule(epochs=30, batch=2))
    finetune: Schedule = field(default_factory=lambda: Schedule(epochs=60, batch=16))
    margin: float = 0.4
    levels: int = LEVELS + 1
    noise: float = 0
    vary_scenes: bool = False
    spans: int = 1
    backbone_rate_share: float = 0.1
    weight_decay: float = 0.05
    validations: int = 10
    # Also save the network as ONNX, so that scoring need not load torch.
    onnx: bool = False

    @property
    def frame_multiple(self) -> int:
        return self.patch[0] * self.compression

    @property
    def least_frames(self) -> int:
        return -(-MIN_FRAMES // self.frame_multiple) * self.frame_multiple

    def __post_init__(self) -> None:
        sizes = [self.frames, self.side, self.width, self.compression, self.head_width, self.spans]
        sizes += [*self.patch, *self.depths, *self.heads, *self.window, self.validations]
        _require(min(sizes) > 0 and bool(self.depths), "sizes and counts above 0")
        _require(len(self.depths) == len(self.heads), "as many heads as depths")
        _require(
            self.frames >= MIN_FRAMES and self.frames % self.frame_multiple == 0,
            f"{MIN_FRAMES} frames or more, in a multiple of {self.frame_multiple}",
        )
        _require(
            self.side % math.lcm(2 * max(self.grid, 1), *self.patch[1:]) == 0 and self.grid >= 0,
            "a side that is a multiple of the patch, and of twice the grid",
        )
        _require(
            self.window[0] % (2 * self.compression) == 0,
            "a window whose length is a multiple of twice the compression",
        )
        _require(
            all(
                self.width * 2**stage % (heads * self.compression) == 0
                for stage, heads in enumerate(self.heads)
            ),
            "each stage's width to be a multiple of its heads times the compression",
        )
        _require(
            all(1 <= stage <= len(self.depths) for stage in self.tpsa_stages),
            f"tpsa_stages from 1 to {len(self.depths)}",
        )
        _require(2 <= self.levels <= LEVELS + 1, f"2 to {LEVELS + 1} levels")
        _require(0 <= self.drop_path < 1, "a drop_path from 0 to below 1")
        _require(
            min(self.noise, self.weight_decay, self.backbone_rate_share) >= 0,
            "no negative noise, weight_decay or backbone_rate_share",
        )


PRESETS = {
    "tiny": Config(
        frames=16,
        side=16,
        grid=0,
        motion_channel=True,
        patch=(2, 8, 8),
        width=16,
        depths=(2, 1),
        heads=(2, 2),
        window=(4, 2, 2),
        tpsa_stages=(1, 2),
        head_width=16,
        drop_path=0,
        recompute=False,
        pretrain=Schedule(steps=10, batch=4, rate=3e-3),
        rank=Schedule(steps=40, rate=5e-3),
        finetune=Schedule(steps=40, batch=4, rate=2e-3),
        backbone_rate_share=1,
        validations=2,
        onnx=True,
    ),
    "cpu": Config(
        frames=32,
        side=64,
        grid=0,
        motion_channel=True,
        patch=(2, 8, 8),
        width=16,
        heads=(1, 2, 4, 8),
        window=(8, 4, 4),
        head_width=32,
        drop_path=0,
        recompute=False,
        pretrain=Schedule(steps=200, batch=4),
        rank=Schedule(steps=600),
        finetune=Schedule(steps=200, batch=4, rate=3e-4),
        noise=0.5,
        vary_scenes=True,
        spans=4,
        backbone_rate_share=1,
        onnx=True,
    ),
    "paper": Config(),
}

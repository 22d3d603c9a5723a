"""RedVQA's settings and presets."""

from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from models_eval.core.training.schedule import Schedule
from models_eval.core.training.settings import needs

BACKBONE_STAGES = 6
CELLS = (16, 32)


_require = partial(needs, "RedVQA")


@dataclass(frozen=True)
class Losses:
    """The weight of each loss. `theory` is for the assumed scores of synthetic distortions."""

    l1: float = 1
    plcc: float = 0.3
    rank: float = 0.3
    contrastive: float = 0.05
    types: float = 0.5
    map: float = 0.3
    curve: float = 0.3
    theory: float = 0.1

    def __post_init__(self) -> None:
        _require(min(vars(self).values()) >= 0, "no negative weight for a loss")


@dataclass(frozen=True)
class Student:
    """What pruning leaves: a share of the hidden channels, and so many transformer layers."""

    keep: float = 0.5
    layers: int = 1

    def __post_init__(self) -> None:
        _require(0 < self.keep <= 1, "a student that keeps a share above 0 and up to 1")


@dataclass(frozen=True)
class Config:
    """A moment is a frame and the one after it. The defaults are the `paper` preset."""

    transfer: Literal["pq", "hlg", "sdr"] | None = None
    short_side: int = 540
    # Moments a second, for a still picture and for fast motion.
    still_rate: float = 1
    moving_rate: float = 2
    least_moments: int = 4
    segment_seconds: float = 5
    worst_share: float = 0.3
    half_scale_share: float = 0.5
    detail_share: float = 0
    encoding_share: float = 0
    ridge_penalty: float = 3e-4

    backbone: Literal["mobilenetv3_small_100", "mobilenetv3_small_050"] = "mobilenetv3_small_100"
    pretrained: bool = True
    stages: int = BACKBONE_STAGES
    cell: int = 32
    width: int = 192
    heads: int = 6
    layers: int = 4
    dropout: float = 0.1

    # For each process: clips given synthetic distortions, and what is cut from every clip.
    synthetic_batch: int = 8
    moments: int = 10
    crop: int = 256
    frozen: Schedule = field(default_factory=lambda: Schedule(epochs=10, batch=16, rate=5e-4))
    unfrozen: Schedule = field(default_factory=lambda: Schedule(epochs=30, batch=16, rate=2e-4))
    distil: Schedule = field(default_factory=lambda: Schedule(batch=16, rate=1e-3))
    unfrozen_stages: int = 3
    backbone_rate_share: float = 0.1
    weight_decay: float = 0.05
    hardness: float = 1
    losses: Losses = Losses()
    student: Student = Student()
    validations: int = 10
    # Also save the network as ONNX, so that scoring need not load torch.
    onnx: bool = False

    @property
    def has_student(self) -> bool:
        return self.distil.length(1, 1) > 0

    def __post_init__(self) -> None:
        sizes = [self.least_moments, self.segment_seconds, self.width, self.heads, self.layers]
        sizes += [self.moments, self.crop, self.synthetic_batch, self.validations]
        _require(min(sizes) > 0, "sizes and counts above 0")
        batches = self.frozen.batch, self.unfrozen.batch, self.distil.batch
        _require(min(batches) >= 2, "a batch of 2 or more, to rank")
        _require(0 < self.still_rate <= self.moving_rate, "0 < still_rate <= moving_rate")
        shares = self.worst_share, self.half_scale_share, self.detail_share, self.dropout
        _require(all(0 <= share < 1 for share in shares), "shares and dropout from 0 to below 1")
        _require(0 <= self.encoding_share < 1 - self.detail_share, "linear shares that sum below 1")
        _require(2 <= self.stages <= BACKBONE_STAGES, f"2 to {BACKBONE_STAGES} stages")
        _require(0 <= self.unfrozen_stages <= self.stages, "unfrozen_stages from 0 to stages")
        _require(self.cell in CELLS[self.stages > 4 :], "a cell of 32, or of 16 with 2 to 4 stages")
        _require(self.crop % self.cell == 0, "a crop that is a multiple of the cell")
        _require(
            self.short_side % 2 == 0 and 2 * self.crop <= self.short_side <= 2160,
            "an even short_side, from twice the crop to 2160",
        )
        _require(self.width % self.heads == 0, "a width that is a multiple of the heads")
        _require(1 <= self.student.layers <= self.layers, f"a student of 1 to {self.layers} layers")
        _require(self.ridge_penalty > 0, "a ridge_penalty above 0")
        _require(
            min(self.backbone_rate_share, self.weight_decay, self.hardness) >= 0,
            "no negative backbone_rate_share, weight_decay or hardness",
        )


PRESETS = {
    "tiny": Config(
        short_side=64,
        least_moments=2,
        half_scale_share=0.25,
        backbone="mobilenetv3_small_050",
        pretrained=False,
        stages=2,
        cell=16,
        width=16,
        heads=2,
        layers=1,
        dropout=0,
        synthetic_batch=4,
        moments=2,
        crop=32,
        frozen=Schedule(steps=50, batch=8, rate=1e-2),
        unfrozen=Schedule(steps=15, batch=8, rate=2e-3),
        distil=Schedule(batch=8),
        unfrozen_stages=1,
        validations=1,
        onnx=True,
    ),
    "cpu": Config(
        short_side=360,
        moving_rate=3,
        half_scale_share=0.25,
        detail_share=0.45,
        encoding_share=0.35,
        stages=4,
        width=48,
        heads=2,
        layers=2,
        synthetic_batch=6,
        moments=2,
        crop=160,
        frozen=Schedule(steps=600, batch=12, rate=2e-3),
        unfrozen=Schedule(steps=200, batch=12, rate=5e-4),
        distil=Schedule(batch=12),
        unfrozen_stages=2,
        losses=Losses(theory=0),
        validations=1,
        onnx=True,
    ),
    "paper": Config(),
}

"""HDR-VLM's settings, presets and ablations. docs/models/hdr-vlm.md says which values are ours."""

from dataclasses import dataclass, field

from models_eval.core.training.settings import require, require_share
from models_eval.core.vlm.settings import (
    SMOLVLM,
    AnswerSettings,
    BackboneSettings,
    PolicySettings,
)


@dataclass(frozen=True)
class AdaptationSettings:
    pairs: int = 40_000
    question: str = "How does the grade of B differ from that of A?"
    brief: bool = False  # one sentence on the changed dimension, without the six measurements
    progressive: bool = True  # False unfreezes everything at once
    tower_layers: int | None = None  # how many top blocks train; None is the whole tower
    tower_steps: int = 400
    projector_steps: int = 400
    all_steps: int = 800
    batch: int = 8
    micro_batch: int = 1
    rate: float = 1e-5
    projector_rate: float = 1e-5
    tower_rate: float = 1e-5

    def __post_init__(self) -> None:
        require(self, 1, "pairs", "batch", "micro_batch")
        require(self, 0, "tower_steps", "projector_steps", "all_steps")
        require(self, 0, "rate", "projector_rate", "tower_rate")

    @property
    def steps(self) -> int:
        return self.tower_steps + self.projector_steps + self.all_steps


@dataclass(frozen=True)
class RewardSettings:
    rank: bool = True  # False leaves the sign and distance rewards
    most_tiers: int = 6
    tier_penalty: float = 0.03
    reach: float = 6.0  # the error at which the distance reward ends
    peak_beta: float = 0.04
    beta_schedule: bool = True
    warm_up: float = 0.1

    def __post_init__(self) -> None:
        require(self, 2, "most_tiers")
        require(self, 0, "tier_penalty", "peak_beta")
        require(self, 0, "reach", strictly=True)
        require_share(self, "warm_up")


@dataclass(frozen=True)
class Config:
    backbone: BackboneSettings = field(
        default_factory=lambda: BackboneSettings(lora_rank=16, lora_alpha=32, checkpointing=True)
    )
    answers: AnswerSettings = field(
        default_factory=lambda: AnswerSettings(
            "B is a colour grade of a video. A, if it is shown, is the SDR version, which scores "
            "0. Judge B's brightness, highlights, shadows, contrast and colour. Reason inside "
            "<think> and </think>, then give one number from -6 to 10 inside <answer> and "
            "</answer>.",
            temperature=0.6,
        )
    )
    policy: PolicySettings = field(default_factory=lambda: PolicySettings(group=5))
    adaptation: AdaptationSettings = field(default_factory=AdaptationSettings)
    rewards: RewardSettings = field(default_factory=RewardSettings)
    adapter: bool = False  # show B less A through a linear map, which trains as the projector
    adapter_rate: float = 6e-4  # in stage 2
    frames: int = 4
    versions: int = 14  # of one source, in a step
    anchor_dropout: float = 0.25  # the share of steps that hide A, to learn to score a lone clip
    steps: int = 2000
    calibration_share: float = 0.25  # of the steps, at their end
    rate: float = 1e-5
    validate_every: int = 250

    def __post_init__(self) -> None:
        require(self, 1, "frames")
        require(self, 2, "versions")
        require(self, 0, "steps", "rate", "adapter_rate", "validate_every")
        require_share(self, "anchor_dropout", "calibration_share")


PRESETS = {
    "tiny": Config(
        backbone=BackboneSettings(
            "random:smolvlm", "fp32", frame_size=32, pooled_side=1, cache_features=True
        ),
        answers=AnswerSettings("Rate.", guided=True, tokens=1),
        policy=PolicySettings(group=16, micro_batch=8),
        adaptation=AdaptationSettings(
            pairs=32,
            question="Compare.",
            brief=True,
            tower_layers=1,
            tower_steps=2,
            projector_steps=2,
            all_steps=2,
            batch=4,
            micro_batch=4,
            rate=1e-4,
            projector_rate=1e-4,
        ),
        adapter=True,
        adapter_rate=3e-3,
        frames=1,
        versions=8,
        steps=60,
        rate=3e-4,
        validate_every=0,
    ),
    "cpu": Config(
        backbone=BackboneSettings(
            SMOLVLM, frame_size=64, tower_depth=4, layers=4, cache_features=True
        ),
        answers=AnswerSettings(
            "Rate B.", guided=True, lead_in="B has", tokens=4, one_reasoning=True
        ),
        policy=PolicySettings(group=32, micro_batch=8),
        adaptation=AdaptationSettings(
            pairs=160,
            question="Describe B.",
            brief=True,
            tower_layers=1,
            tower_steps=2,
            projector_steps=3,
            all_steps=15,
            batch=8,
            micro_batch=8,
            rate=2e-4,
            projector_rate=2e-4,
            tower_rate=1e-5,
        ),
        adapter=True,
        frames=1,
        versions=7,
        steps=32,
        rate=5e-4,
        validate_every=0,
    ),
    "paper": Config(),
}

_NO_ADAPTATION = tuple(f"adaptation.{part}_steps=0" for part in ("tower", "projector", "all"))
# The rows of the paper's tables, after plain GRPO.
ABLATIONS = {
    "GRPO": (
        *_NO_ADAPTATION,
        "calibration_share=1",
        "rewards.rank=false",
        "rewards.beta_schedule=false",
    ),
    "Stage 1 alone": ("steps=0",),
    "Stage 2 alone": _NO_ADAPTATION,
    "Everything unfrozen at once": ("adaptation.progressive=false",),
    "Calibration rewards alone": ("calibration_share=1",),
    "Ranking rewards alone": ("calibration_share=0",),
    "HDR-VLM": (),
}

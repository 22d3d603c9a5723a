"""HDR-Q's settings, presets and ablations. docs/models/hdr-q.md says which values are ours."""

from dataclasses import dataclass, field
from typing import Literal

from common.refusal import Refusal
from models_eval.core.training.settings import require
from models_eval.core.vlm.settings import (
    SMOLVLM,
    AnswerSettings,
    BackboneSettings,
    PolicySettings,
)


@dataclass(frozen=True)
class EncoderSettings:
    enabled: bool = True
    name: str = "google/siglip2-so400m-patch16-384"
    input: Literal["pq", "exposures"] = "pq"
    layers: int | None = None  # how many top blocks train; None is the whole tower
    pooled_side: int = 0
    captioner: str = "Qwen/Qwen2.5-VL-72B-Instruct"
    caption_size: int = 448
    caption_tokens: int = 48
    caption_frames: int = 2  # of each source
    steps: int = 2000
    batch: int = 32
    rate: float = 1e-5
    margin: float = 0.1
    contrast_weight: float = 1.0

    def __post_init__(self) -> None:
        require(self, 1, "caption_size", "caption_tokens", "caption_frames", "batch")
        require(self, 0, "steps", "rate", "margin", "contrast_weight", "pooled_side")


@dataclass(frozen=True)
class HapoSettings:
    contrastive_kl: bool = True
    dual_entropy: bool = True
    entropy_weighting: bool = True
    alignment_gamma: float = 0.5
    gamma: float = 0.02
    kl_cap: float = 1.0  # nats a token
    hdr_entropy: float = 0.01
    sdr_entropy: float = 0.05
    weighting_strength: float = 0.3

    def __post_init__(self) -> None:
        require(self, 0, "alignment_gamma", "gamma", "kl_cap", "hdr_entropy", "sdr_entropy")
        require(self, 0, "weighting_strength")


@dataclass(frozen=True)
class RewardSettings:
    format_weight: float = 0.5
    score_weight: float = 1.0
    self_weight: float = 0.1
    self_tolerance: float = 3.0
    first_sigma: float = 20.0
    last_sigma: float = 3.0
    bands: int = 5

    def __post_init__(self) -> None:
        require(self, 0, "format_weight", "score_weight", "self_weight", "self_tolerance")
        require(self, 0, "first_sigma", "last_sigma", "bands", strictly=True)


@dataclass(frozen=True)
class Config:
    backbone: BackboneSettings = field(default_factory=lambda: BackboneSettings(checkpointing=True))
    answers: AnswerSettings = field(
        default_factory=lambda: AnswerSettings(
            "These are frames of one video. Judge its visual quality: compression, banding, "
            "clipped highlights, crushed shadows, flicker and colour. Reason inside <think> and "
            "</think>, then give one number from 0 (bad) to 100 (excellent) inside <answer> and "
            "</answer>."
        )
    )
    policy: PolicySettings = field(default_factory=lambda: PolicySettings(clip=0.1))
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    hapo: HapoSettings = field(default_factory=HapoSettings)
    rewards: RewardSettings = field(default_factory=RewardSettings)
    frames: int = 8
    display_side: int = 1080  # the short side that frames are scaled to before they are sampled
    fragments: int = 0  # a grid of so many unscaled squares a side; 0 scales the whole frame
    prompts: int = 8
    alignment_steps: int = 200
    steps: int = 4000
    rate: float = 1e-5
    projector_rate: float = 1e-5
    validate_every: int = 500

    def __post_init__(self) -> None:
        require(self, 1, "frames", "display_side", "prompts")
        require(self, 0, "alignment_steps", "steps", "rate", "projector_rate", "validate_every")
        require(self, 0, "fragments")
        if self.fragments and self.backbone.frame_size % (2 * self.fragments):
            raise Refusal(
                f"{self.fragments} fragments do not tile {self.backbone.frame_size} pixels. "
                "Choose a number that leaves each fragment an even side."
            )


PRESETS = {
    "tiny": Config(
        backbone=BackboneSettings(
            "random:smolvlm", "fp32", frame_size=32, pooled_side=1, cache_features=True
        ),
        answers=AnswerSettings("Rate.", guided=True, tokens=1),
        policy=PolicySettings(group=16, clip=0.1, micro_batch=8),
        encoder=EncoderSettings(
            name="random:siglip",
            layers=1,
            pooled_side=1,
            captioner="random:smolvlm",
            caption_size=32,
            caption_tokens=6,
            steps=4,
            batch=8,
            rate=1e-4,
        ),
        rewards=RewardSettings(first_sigma=25, last_sigma=12),
        display_side=72,
        fragments=1,
        alignment_steps=5,
        steps=40,
        rate=1e-3,
        projector_rate=1e-2,
        validate_every=0,
    ),
    "cpu": Config(
        backbone=BackboneSettings(
            SMOLVLM, frame_size=128, pooled_side=1, layers=4, cache_features=True
        ),
        answers=AnswerSettings(
            "Rate the quality.", guided=True, lead_in="It looks", tokens=2, one_reasoning=True
        ),
        policy=PolicySettings(group=32, clip=0.1, micro_batch=5),
        encoder=EncoderSettings(
            name="google/siglip2-base-patch16-224",
            layers=1,
            pooled_side=1,
            captioner=SMOLVLM,
            caption_size=256,
            caption_tokens=16,
            caption_frames=1,
            steps=10,
            batch=8,
        ),
        rewards=RewardSettings(first_sigma=25, last_sigma=10),
        display_side=360,
        fragments=1,
        prompts=5,
        alignment_steps=10,
        steps=50,
        rate=5e-4,
        projector_rate=3e-4,
        validate_every=0,
    ),
    "paper": Config(),
}

_GRPO = (
    "hapo.contrastive_kl=false",
    "hapo.dual_entropy=false",
    "hapo.entropy_weighting=false",
    "rewards.self_weight=0",
)
# The rows of the paper's table.
ABLATIONS = {
    "GRPO": (*_GRPO, "encoder.enabled=false"),
    "GRPO with the HDR encoder": _GRPO,
    "HAPO without the HDR-SDR KL": ("hapo.contrastive_kl=false",),
    "HAPO without dual entropy": ("hapo.dual_entropy=false",),
    "HAPO without entropy weighting": ("hapo.entropy_weighting=false",),
    "HAPO without the self-reward": ("rewards.self_weight=0",),
    "HDR-Q": (),
}

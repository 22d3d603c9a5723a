"""Settings that both vision-language models have. Importing them needs no torch."""

from dataclasses import dataclass
from typing import Literal

from models_eval.core.training.settings import require

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
QWEN = "Qwen/Qwen2.5-VL-7B-Instruct"


@dataclass(frozen=True)
class BackboneSettings:
    name: str = QWEN  # a Hugging Face name, a folder, or random:<family>
    precision: Literal["auto", "bf16", "fp32"] = "auto"  # bf16 where the hardware computes in it
    frame_size: int = 448
    pooled_side: int = 0  # pool each frame to this many tokens a side; 0 keeps them all
    tower_depth: int | None = None  # keep only so many of a SmolVLM tower's first blocks
    layers: int | None = None  # how many of the decoder's top layers train; None is all
    lora_rank: int = 4
    lora_alpha: float = 8.0
    checkpointing: bool = False
    cache_features: bool = False

    def __post_init__(self) -> None:
        require(self, 1, "frame_size", "lora_rank")
        require(self, 0, "pooled_side", "lora_alpha")
        require(self, 1, "layers", "tower_depth")


@dataclass(frozen=True)
class AnswerSettings:
    question: str
    guided: bool = False  # write the tags for the model, and hold its score to the scale
    lead_in: str = ""  # the first words of guided reasoning
    tokens: int = 800  # the longest answer, or if guided the longest reasoning
    temperature: float = 1.0
    one_reasoning: bool = False  # a guided group shares its reasoning, and differs in its scores

    def __post_init__(self) -> None:
        require(self, 0 if self.guided else 1, "tokens")
        require(self, 0, "temperature", strictly=True)


@dataclass(frozen=True)
class PolicySettings:
    group: int = 8  # answers to each prompt
    clip: float = 0.2
    beta: float = 0.02  # weight of the KL from the reference
    updates: int = 1  # on each batch of answers
    micro_batch: int = 1  # prompts in one backward pass
    share_prompt: bool = True

    def __post_init__(self) -> None:
        require(self, 2, "group")
        require(self, 1, "updates", "micro_batch")
        require(self, 0, "clip", "beta")

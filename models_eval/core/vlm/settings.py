"""Settings that both vision-language models have. Importing them needs no torch."""

from dataclasses import dataclass
from typing import Any

from common.refusal import Refusal

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
QWEN = "Qwen/Qwen2.5-VL-7B-Instruct"


def require(settings: Any, least: float, *names: str, strictly: bool = False) -> None:
    """Refuse a named setting that is below `least`, or with `strictly` equal to it."""
    for name in names:
        value = getattr(settings, name)
        if value is not None and not (value > least if strictly else value >= least):
            bound = f"more than {least}" if strictly else f"at least {least}"
            raise Refusal(f"The setting {name} is {value}. Make it {bound}.")


def require_share(settings: Any, *names: str) -> None:
    for name in names:
        if not 0 <= (value := getattr(settings, name)) <= 1:
            raise Refusal(f"The setting {name} is {value}. Make it a share from 0 to 1.")


def require_one_of(settings: Any, name: str, *choices: str) -> None:
    if (value := getattr(settings, name)) not in choices:
        raise Refusal(f"The setting {name} is {value!r}. Choose from {', '.join(choices)}.")


@dataclass(frozen=True)
class BackboneSettings:
    name: str = QWEN  # a Hugging Face name, a folder, or random:<family>
    precision: str = "auto"  # bf16 where the hardware computes in it, else fp32
    frame_size: int = 448
    pooled_side: int = 0  # pool each frame to this many tokens a side; 0 keeps them all
    tower_depth: int | None = None  # keep only so many of a SmolVLM tower's first blocks
    layers: int | None = None  # how many of the decoder's top layers train; None is all
    lora_rank: int = 4
    lora_alpha: float = 8.0
    checkpointing: bool = False
    cache_features: bool = False

    def __post_init__(self) -> None:
        require_one_of(self, "precision", "auto", "bf16", "fp32")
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
